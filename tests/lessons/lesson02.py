WRONG = [
    (
        "tells_apart",
        "wl_colours(nx.disjoint_union(first, second), rounds)",
        "wl_colours(first, rounds) + wl_colours(second, rounds)",
        "one palette",
    ),
    ("tells_apart", "sorted(", "set(", "Count each colour"),
    ("tells_apart", "sorted(", "list(", "renumbered"),
    ("tells_apart", "second), rounds)", "second), rounds + 1)", "exactly `rounds`"),
    ("degree_features", "sum(dim=1)", "sum(dim=1).add(1)", "self-loop"),
    ("degree_features", "eye(width)", "eye(int(degree.max()) + 1)", "`width` columns"),
    ("gin_layer", "(1 + epsilon)", "1", "not used"),
    ("gin_layer", "(1 + epsilon)", "0", "own vector"),
    ("gin_layer", "(1 + epsilon)", "epsilon", "not by epsilon"),
    ("batch_edges", "edges + start", "edges", "on top of each other"),
    ("batch_edges", "start += size", "start = size", "all the earlier"),
    ("batch_edges", "start += size", "start += int(edges.max()) + 1", "no edges"),
    ("mean_readout", "/ sizes[:, None]", "", "sum readout"),
    ("mean_readout", "sizes[:, None]", "len(h)", "own size"),
    ("confusion_matrix", "(labels, predictions), 1", "(predictions, labels), 1", "Rows are true"),
    (
        "confusion_matrix",
        "np.add.at(table, (labels, predictions), 1)",
        "table[labels, predictions] += 1",
        "only once",
    ),
]
QUICK = {"steps": 5, "repeats": 1}
RERUNS = [{"dataset": "mutag", "seed": 1, "steps": 50, "repeats": 2, "layers": 3, "hidden": 16}]
