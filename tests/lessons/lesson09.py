WRONG = [
    ("attack_probability", " * (1 - p))", ")", "count too"),
    ("attack_probability", ".prod()", ".sum()", "multiply"),
    ("kl_from_prior", "(flip + keep)", "flip", "two outcomes"),
    ("kl_from_prior", ".sum()", ".mean()", "do not average"),
    ("soft_flips", "theta + noise", "theta + uniform", "logistic noise first"),
    ("soft_flips", "(theta + noise) / tau", "theta + noise / tau", "as well as"),
    ("soft_flips", "/ tau", "* tau", "colder is harder"),
    ("rescale_logits", "p.sum()).logit()", "p.sum())", "Return logits"),
    ("rescale_logits", "theta if p.sum() <= allowed else ", "", "nothing should change"),
    ("chance_over_budget", "allowed + 1 :", "allowed:", "exactly the budget"),
    ("chance_over_budget", "allowed + 1 :", ": allowed + 1", "staying within"),
]
QUICK = {"steps": 2, "epochs": 5, "repeats": 1, "budget": 0.005}
RERUNS = [
    {"dataset": "cora", "seed": 1, "steps": 3, "epochs": 20, "repeats": 2, "temperature": 0.3},
]
