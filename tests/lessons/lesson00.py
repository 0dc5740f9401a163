WRONG = [
    ("success_rate", "np.mean", "np.sum", "the count"),
    ("success_rate", "== target", "!= target", "did not get"),
    ("success_rate", "== target", "== 0", "the answer is"),
    ("safe_votes", " - 1)", ")", "tie"),
    ("safe_votes", " // 2", "", "by two"),
    ("safe_votes", "// 2", "/ 2", "round down"),
]
QUICK = {"steps": 20}
RERUNS = [{"dataset": "mutag", "seed": 2, "steps": 40}]
