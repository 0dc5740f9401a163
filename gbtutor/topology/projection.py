"""Getting back within the budget: two projections, and the rounding to whole flips."""

from itertools import chain

from torch import Tensor

from gbtutor.runtime import Seed, generator, progress
from gbtutor.topology.gradient import loss_after
from gbtutor.topology.objectives import misclassified
from gbtutor.topology.result import Posterior
from gbtutor.topology.threat import Threat


def budget_shift(values: Tensor, budget: float) -> float:
    """The least mu >= 0 for which clip(values - mu, 0, 1) sums to at most `budget`."""
    if values.clamp(0, 1).sum() <= budget:
        return 0.0
    low, high = 0.0, values.max().item()
    for _ in range(40):  # the sum falls as mu grows, so bisect; `high` is always within budget
        middle = (low + high) / 2
        if (values - middle).clamp(0, 1).sum() > budget:
            low = middle
        else:
            high = middle
    return high


def project(values: Tensor, budget: float) -> Tensor:
    """The nearest point with entries from 0 to 1 and a sum within `budget`. Most become 0."""
    return (values - budget_shift(values, budget)).clamp(0, 1)


def rescale(probability: Tensor, budget: float) -> Tensor:
    """Eq. 6 of Liu et al.: shrink all by one factor until the sum is within `budget`."""
    total = probability.sum()
    return probability if total <= budget else probability * budget / total


def round_flips(threat: Threat, posterior: Posterior, draws: int, seed: Seed) -> Tensor:
    """Of the likeliest flips and of `draws` samples, those that mislead the most attacked nodes.

    It counts against the attacker's labels. Every option is within the budget.
    """
    rng = generator(seed, "rounding")
    samples = (posterior.sample(rng) for _ in progress(range(draws), "rounding"))
    options = chain([posterior.likeliest()], samples)
    return max(options, key=lambda flips: loss_after(threat, misclassified, flips))
