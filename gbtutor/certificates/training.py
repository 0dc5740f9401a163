"""Training a classifier whose votes agree, since agreement is what a certificate is made of."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.data import Data

from gbtutor.arguments import require_int
from gbtutor.certificates.bounds import require_sampler
from gbtutor.certificates.samplers import Sampler
from gbtutor.models.gin import GIN
from gbtutor.models.training import cross_entropy, train_gin


def shortfall(scores: Tensor, labels: Tensor, needed: Tensor) -> Tensor:
    """How far the true class's lead in a soft vote over the copies is below the lead needed."""
    shares = scores.softmax(dim=2).mean(dim=1)
    own = F.one_hot(labels, shares.shape[1]).bool()
    lead = shares[own] - shares.masked_fill(own, 0).amax(dim=1)
    return (needed - lead).relu()


def train_certifiable(
    graphs: Sequence[Data],
    sampler: Sampler,
    trigger_size: int,
    seed: int = 0,
    weight: float = 4.0,
    **options: Any,
) -> GIN:
    """`train_gin` on balanced classes, with a loss that asks for certificates of `trigger_size`.

    A trigger that reaches a share of the masks can close twice that much of the winner's lead.
    The loss is the cross-entropy plus `weight` times the `shortfall` from that lead.
    """
    require_sampler(sampler)
    require_int("trigger_size", trigger_size, 1)

    @cache
    def needed(n: int) -> float:
        return min(1.0, 2 * float(1 - sampler.miss(n, min(trigger_size, n))) + 0.1)

    def loss(scores: Tensor, labels: Tensor, sizes: Tensor) -> Tensor:
        leads = torch.tensor([needed(n) for n in sizes.tolist()], device=scores.device)
        return (
            cross_entropy(scores, labels, sizes) + weight * shortfall(scores, labels, leads).mean()
        )

    return train_gin(
        graphs, sampler, seed, **{"balanced": True, "copies": 8, "loss": loss, **options}
    )
