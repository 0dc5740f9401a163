"""What an attacker maximises. Each function gives one value for each row of `logits`."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

Loss = Callable[[Tensor, Tensor], Tensor]


def margins(logits: Tensor, labels: Tensor) -> Tensor:
    """The score of the label minus the best other score: negative where the model is wrong."""
    own = logits.gather(1, labels[:, None])[:, 0]
    return own - logits.scatter(1, labels[:, None], -torch.inf).amax(dim=1)


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """-log p(label). It has no ceiling, so it goes on rewarding harm to a node already lost."""
    return F.cross_entropy(logits, labels, reduction="none")


def carlini_wagner(logits: Tensor, labels: Tensor, confidence: float = 0.2) -> Tensor:
    """Minus the margin, with no further reward once the node is wrong by `confidence`."""
    return (-margins(logits, labels)).clamp(max=confidence)


def misclassified(logits: Tensor, labels: Tensor) -> Tensor:
    """1 where the model disagrees with the label: the real aim, but it has no gradient."""
    return (logits.argmax(dim=1) != labels).to(logits.dtype)


def expected_error(logits: Tensor, belief: Tensor, softness: float) -> Tensor:
    """The chance that a node is misclassified, if its true class is drawn from `belief`.

    The model's choice is blurred into softmax(logits / softness), so that getting near to a
    boundary earns something. Changing an answer that was probably wrong earns little.
    """
    choice = torch.softmax(logits.T / softness, dim=0)  # several times faster than along short rows
    return 1 - (choice * belief.T).sum(dim=0)


LOSSES: dict[str, Loss] = {"ce": cross_entropy, "cw": carlini_wagner}
