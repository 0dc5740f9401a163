WRONG = [
    ("node_margins", "own - others.amax(dim=1)", "others.amax(dim=1) - own", "sign"),
    ("node_margins", "others.amax(dim=1)", "scores.amax(dim=1)", "own class"),
    ("node_margins", "-torch.inf", "0", "negative"),
    ("node_margins", "scores.clone()", "scores", "changed `scores`"),
    ("cw_loss", "max=kappa", "min=kappa", "ceiling"),
    ("cw_loss", "(-margin)", "margin", "minus"),
    ("cw_loss", "max=kappa", "max=0", "past the boundary"),
    ("slope_and_jump", "pull / (size + 1)", "pull / size", "one more"),
    ("slope_and_jump", "new - sum(heard) / size", "new", "denominator"),
    ("best_partners", "own, start + own", "own, own", "own partner"),
    ("best_partners", "-torch.inf", "0", "negative"),
    ("best_partners", "argmax", "argmin", "largest"),
    (
        "best_partners",
        "left[start : start + rows] @ right.T",
        "(left @ right.T)[start:][:rows]",
        "at once",
    ),
    ("jaccard", "(a | b).sum()", "(a.sum() + b.sum())", "twice"),
    ("jaccard", ".clamp(min=1)", "", "no features"),
    ("jaccard", "x[u] != 0, x[v] != 0", "x[u] == 1, x[v] == 1", "not zero"),
    ("accuracy_bounds", "(correct & certified)", "certified", "wrong answer"),
    ("accuracy_bounds", ".mean(axis=1).min()", ".all(axis=0).mean()", "one budget"),
    ("accuracy_bounds", "attacked.mean", "(attacked & correct).mean", "wrong answer right"),
    ("accuracy_bounds", ".min()", ".mean()", "strongest"),
]
QUICK = {"repeats": 1, "steps": 2, "epochs": 10}
RERUNS = [{"dataset": "cora", "seed": 1, "budget": 0.02, "repeats": 1, "steps": 3, "epochs": 19}]
