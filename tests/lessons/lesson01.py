WRONG = [
    ("adjacency_matrix", "return matrix", "return matrix + matrix.T", "both directions"),
    ("adjacency_matrix", "torch.zeros(n, n)", "torch.eye(n)", "own neighbour"),
    ("adjacency_matrix", "(n, n)", "(2 * [int(edge_index.max()) + 1])", "no edges"),
    ("neighbour_sum", "torch.zeros_like(x)", "x", "own features"),
    ("neighbour_sum", "x[source]", "x[target]", "other end"),
    (
        "neighbour_sum",
        "index_add(0, target, x[source])",
        "index_put((target,), x[source])",
        "Only one message",
    ),
    ("normalised_adjacency", " + torch.eye(len(adjacency))", "", "self-loops are missing"),
    ("normalised_adjacency", "looped.sum", "adjacency.sum", "after adding"),
    ("normalised_adjacency", "** -0.5", "** -1", "square root"),
    ("gcn_layer", " + bias", "", "bias is missing"),
    ("gcn_layer", "h / degree[:, None]", "0 * h", "to itself"),
    ("gcn_layer", "len(x)) + 1", "len(x)) * 0 + 1", "not normalised"),
    ("receptive_field", "reached + adjacency", "adjacency", "Nearer nodes"),
    ("receptive_field", "range(layers)", "range(layers + 1)", "too far"),
    ("edge_homophily", "==", "!=", "different classes"),
    ("edge_homophily", ".mean()", ".sum()", "a count"),
]
QUICK = {"epochs": 5, "repeats": 1}
RERUNS = [{"dataset": "cora", "seed": 1, "epochs": 30, "repeats": 1, "hidden": 16}]
