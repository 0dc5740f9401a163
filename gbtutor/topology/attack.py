"""One entrance to all the topology attacks."""

import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch_geometric.data import Data

from gbtutor.arguments import require_choice, require_int, suggest
from gbtutor.topology.baselines import dice_attack, greedy_attack, random_attack
from gbtutor.topology.bayesian import bayesian_attack
from gbtutor.topology.margin import margin_attack
from gbtutor.topology.pgd import pgd_attack
from gbtutor.topology.prbcd import prbcd_attack
from gbtutor.topology.result import TopologyAttack
from gbtutor.topology.threat import Nodes, make_threat

METHODS: dict[str, Callable[..., TopologyAttack]] = {
    "random": random_attack,
    "dice": dice_attack,
    "greedy": greedy_attack,
    "ce-pgd": pgd_attack,
    "bayesian-pgd": bayesian_attack,
    "margin": margin_attack,
    "prbcd": prbcd_attack,
}


def attack_topology(
    model: nn.Module,
    network: Data,
    method: str,
    budget: float = 0.05,
    nodes: Nodes | None = None,
    labels: str = "predicted",
    seed: int = 0,
    **options: Any,
) -> TopologyAttack:
    """Add and remove edges so that a trained model misclassifies `nodes` (the test nodes if None).

    `budget` is a share of the edges, or a whole number of flips. With `labels="predicted"` the
    attacker has the training labels and the model's own predictions; with "true" it has every
    label. `options` go to the method's function in `METHODS`.
    """
    require_choice("method", method, METHODS)
    require_int("seed", seed)
    accepted = list(inspect.signature(METHODS[method]).parameters)[2:]
    for option in options:
        if option not in accepted:
            raise TypeError(
                f"{method} has no option {option!r}; it has {', '.join(accepted) or 'none'}."
                f"{suggest(option, accepted)}"
            )
    with torch.inference_mode(False), torch.enable_grad():
        return METHODS[method](make_threat(model, network, budget, nodes, labels), seed, **options)
