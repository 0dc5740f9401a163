WRONG = [
    ("graph_density", "(t * (t - 1))", "(t * (t - 1) / 2)", "twice"),
    ("graph_density", "(t * (t - 1))", "t**2", "diagonal"),
    ("er_trigger", "if upper.any():", "if True:", "no edges"),
    ("er_trigger", "upper + upper.T", "upper", "symmetric"),
    ("er_trigger", "< rho", "> rho", "mean density"),
    ("er_trigger", "k=1", "k=0", "diagonal"),
    ("ring_lattice", "np.minimum(gap, t - gap)", "gap", "must close"),
    ("ring_lattice", "<= k // 2", "<= k", "not k"),
    ("ring_lattice", "distance > 0", "distance >= 0", "own neighbour"),
    ("inject_matrix", "] = trigger", "] |= trigger", "lose its edge"),
    ("inject_matrix", "host.copy()", "host", "changed `host`"),
    ("inject_matrix", "np.ix_(nodes, nodes)", "np.ix_(sorted(nodes), sorted(nodes))", "order"),
    ("expected_flips", " + (comb(t, 2) - edges) * h", "", "removed too"),
    ("expected_flips", "return ", "h = 1 - h\n    return ", "stay as they were"),
]
QUICK = {}
RERUNS = [
    {"seed": 1, "method": "PA", "density": 0.4, "trigger_fraction": 0.3},
    {"dataset": "bitcoin"},
]
