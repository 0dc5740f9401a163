"""The formulas of Bayesian PGD, for independent flips with probabilities p = sigmoid(theta)."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from gbtutor.arguments import require_choice, require_number
from gbtutor.runtime import Seed, generator

NOISES = ["logistic", "gumbel"]


def relaxed_flips(
    theta: Tensor, temperature: float, seed: Seed = 0, noise: str = "logistic"
) -> Tensor:
    """One draw of Z, from 0 to 1 and differentiable in theta. It hardens as the temperature falls.

    Logistic noise is the difference of two Gumbel draws, one for flipping and one for keeping.
    "gumbel" is Eq. 5 as printed, which has only the first.
    """
    require_number("temperature", temperature, above=0)
    require_choice("noise", noise, NOISES)
    rng = generator(seed, "relaxation")
    if noise == "gumbel":
        score = F.logsigmoid(theta) + theta.new_tensor(rng.gumbel(size=theta.shape))
    else:
        score = theta + theta.new_tensor(rng.logistic(size=theta.shape))
    return torch.sigmoid(score / temperature)


def flip_chance(theta: Tensor, noise: str = "logistic") -> Tensor:
    """P(Z > 1/2), at any temperature: p, but only 1 - exp(-p) under the printed Eq. 5."""
    require_choice("noise", noise, NOISES)
    return -torch.expm1(-theta.sigmoid()) if noise == "gumbel" else theta.sigmoid()


def entropy(theta: Tensor) -> Tensor:
    """H(q), in nats."""
    p = theta.sigmoid()
    return -(p * F.logsigmoid(theta) + (1 - p) * F.logsigmoid(-theta)).sum()


def log_prior(theta: Tensor, prior: float) -> Tensor:
    """E_q log p(Z), if a priori each pair flips with probability `prior`."""
    p = theta.sigmoid()
    return (p * math.log(prior) + (1 - p) * math.log1p(-prior)).sum()


def kl_slope(theta: Tensor, prior: float) -> Tensor:
    """The gradient in p of KL(q || prior) = -entropy - log_prior."""
    return theta - math.log(prior / (1 - prior))


def along_budget(direction: Tensor, theta: Tensor) -> Tensor:
    """A direction for theta, lowered evenly so that to first order it does not raise sum(p).

    Rescaling shrinks the near-certain flips like all others. If every step overspent, no
    probability could stay near 1.
    """
    response = theta.sigmoid() * (-theta).sigmoid()  # dp / dtheta
    return direction - ((response * direction).sum() / response.sum()).clamp(min=0)
