"""What an attack hands back."""

from dataclasses import dataclass, field

import torch
from torch import Tensor

from gbtutor.runtime import Seed, generator
from gbtutor.topology.flips import among, apply_flips, distinct
from gbtutor.topology.threat import Threat


@dataclass(frozen=True, eq=False)
class Posterior:
    """A distribution over attacks: each of `pairs` flips independently with its `probability`."""

    pairs: Tensor
    probability: Tensor
    budget: int

    def draw(self, seed: Seed = 0) -> Tensor:
        """Whether each pair flips in one draw. The budget holds only on average."""
        chance = generator(seed, "posterior").random(len(self.probability))
        return torch.from_numpy(chance) < self.probability

    def likeliest(self, chosen: Tensor | None = None) -> Tensor:
        """The most probable flips that fit the budget, out of all or of a mask of `chosen` ones."""
        (index,) = torch.where(self.probability > 0 if chosen is None else chosen)
        best = self.probability[index].topk(min(self.budget, len(index))).indices
        return self.pairs[:, index[best]]

    def sample(self, seed: Seed = 0) -> Tensor:
        """The flips of one draw. A draw over the budget loses its least probable flips."""
        return self.likeliest(self.draw(seed))


@dataclass(frozen=True, eq=False)
class TopologyAttack:
    """An attacked graph, which is simple, undirected and at most `budget` flips from the clean."""

    edge_index: Tensor  # every edge of the attacked graph, in both directions
    flips: Tensor  # 2 x k: each flipped pair once
    added: Tensor  # the flips that made an edge
    removed: Tensor  # the flips that took one away
    budget: int
    history: list[float]  # the attack's own objective at each step, averaged over its nodes
    posterior: Posterior | None = None  # the probabilities that a PGD attack ended with
    terms: dict[str, list[float]] = field(default_factory=dict)  # of Eq. 3, for Bayesian PGD


def finish(
    threat: Threat, flips: Tensor, history: list[float], posterior: Posterior | None = None
) -> TopologyAttack:
    """Apply the flips that an attack has settled on."""
    n = threat.num_nodes
    flips = distinct(flips, n)
    was_edge = among(flips, threat.original, n)
    added, removed = flips[:, ~was_edge], flips[:, was_edge]
    edge_index = apply_flips(threat.original, flips, n)
    return TopologyAttack(edge_index, flips, added, removed, threat.budget, history, posterior)
