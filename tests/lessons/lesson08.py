WRONG = [
    ("flipped", "(1 - 2 * A)", "(-A)", "only removes"),
    ("flipped", "(1 - 2 * A)", "(1 - A)", "never removes"),
    ("flipped", ") * Z", ") @ Z", "entry by entry"),
    ("count_attacks", "range(allowed + 1)", "[allowed]", "fewer flips"),
    ("count_attacks", "range(allowed + 1)", "range(1, allowed + 1)", "does nothing"),
    ("count_attacks", "allowed + 1", "allowed", "whole budget"),
    ("flip_slopes", "(G + G.T)", "G", "two entries"),
    ("flip_slopes", "(1 - 2 * A) * ", "", "sign changes"),
    ("flip_slopes", ".fill_diagonal_(0)", "", "diagonal"),
    ("project_to_budget", "(a - high)", "a", "still over"),
    ("project_to_budget", "low, high = 0.0", "low, high = -9.0", "never negative"),
    ("trim_draw", "order[drawn[order]]", "order", "were drawn"),
    ("trim_draw", "descending=True", "descending=False", "most probable"),
]
QUICK = {"steps": 2, "epochs": 5, "repeats": 1, "budget": 0.005}
RERUNS = [{"dataset": "cora", "seed": 1, "steps": 5, "epochs": 20, "repeats": 1, "budget": 0.01}]
