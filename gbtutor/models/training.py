"""Training a GIN, on whole graphs or on random samples of them."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.data import Data

from gbtutor.arguments import require_fraction, require_int
from gbtutor.data.graphs import labels_of
from gbtutor.models.batching import in_batches, pack, work
from gbtutor.models.gin import GIN
from gbtutor.models.masking import EdgeList, edge_list, masked
from gbtutor.runtime import generator, progress, seeded_torch, threads_for

# From scores (graphs x copies x classes), labels and each graph's number of nodes to one number.
Loss = Callable[[Tensor, Tensor, Tensor], Tensor]


class Samples(Protocol):
    def draw(self, graph: EdgeList, copies: int, rng: np.random.Generator) -> np.ndarray: ...


def cross_entropy(scores: Tensor, labels: Tensor, sizes: Tensor) -> Tensor:
    """Every copy of a graph should get that graph's label."""
    return F.cross_entropy(scores.flatten(0, 1), labels.repeat_interleave(scores.shape[1]))


def train_gin(
    graphs: Sequence[Data],
    sampler: Samples | None = None,
    seed: int = 0,
    *,
    steps: int | None = None,
    layers: int = 4,
    hidden: int = 64,
    pooling: str = "mean",
    batch_size: int = 32,
    learning_rate: float = 0.01,
    balanced: bool = False,
    classes: int | None = None,
    copies: int = 1,
    loss: Loss = cross_entropy,
    device: str = "cpu",
) -> GIN:
    """A GIN fitted by Adam with a cosine schedule, in eval mode, with its losses in `history`.

    With a `sampler`, each step sees `copies` fresh samples of each graph in place of the graph
    (Algorithm 1 of the backdoor paper). `balanced` draws every class equally often. `steps`
    defaults to about 100 passes over the graphs, from 200 to 3,000 steps. The last model is
    returned: no checkpoint is chosen.
    """
    labels = labels_of(graphs)
    steps = int(np.clip(100 * len(labels) // 32, 200, 3000)) if steps is None else steps
    for name, number in dict(
        steps=steps, layers=layers, batch_size=batch_size, copies=copies
    ).items():
        require_int(name, number, 1)
    require_fraction("learning_rate", learning_rate)
    if classes is None and len(np.unique(labels)) < 2:
        raise ValueError(
            f"training needs two classes or more; the labels are {set(labels.tolist())}"
        )
    classes = int(labels.max()) + 1 if classes is None else classes
    require_int("classes", classes, max(2, int(labels.max()) + 1))
    if sampler is not None and not hasattr(sampler, "draw"):
        raise TypeError(f"sampler must be a sampler such as gb.StarSampler(), not {sampler!r}")

    rng = generator(seed, "training")
    if sampler is None:
        source = pack(graphs).merged(layers)
        degrees, batch_size = source.degree, min(batch_size, len(graphs))
    else:
        lists = [edge_list(graph) for graph in graphs]
        groups = in_batches(lists, lambda g: work(g.n, len(g.low)))
        samples = (masked((g, sampler.draw(g, 1, rng)) for g in group) for group in groups)
        degrees = np.concatenate([sample.degree for sample in samples])

    with seeded_torch(seed, device):
        model = GIN(degrees, classes, layers, hidden, pooling).to(device)
    y = torch.from_numpy(labels).to(device)
    sizes = torch.tensor([graph.num_nodes for graph in graphs], device=device)
    optimiser = torch.optim.Adam(model.parameters(), lr=learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    order = _order(labels, steps * batch_size, balanced, rng).reshape(steps, batch_size)
    for chosen in progress(order, "training a GIN"):
        if sampler is None:
            batch = source.select(np.repeat(chosen, copies))
        else:
            batch = masked((lists[i], sampler.draw(lists[i], copies, rng)) for i in chosen)
            batch = batch.merged(layers)
        with threads_for(len(batch.count) * hidden):
            value = loss(model(batch).unflatten(0, (batch_size, copies)), y[chosen], sizes[chosen])
            optimiser.zero_grad()
            value.backward()
            optimiser.step()
        schedule.step()
        model.history.append(value.item())
    return model.eval()


def _order(labels: np.ndarray, length: int, balanced: bool, rng: np.random.Generator) -> np.ndarray:
    """Which graphs to train on, in turn: shuffled passes over all, or over each class."""

    def passes(members: np.ndarray) -> np.ndarray:
        rounds = np.tile(members, (length // len(members) + 1, 1))
        return rng.permuted(rounds, axis=1).ravel()[:length]

    if not balanced:
        return passes(np.arange(len(labels)))
    by_class = [passes(np.flatnonzero(labels == label)) for label in np.unique(labels)]
    return np.column_stack(by_class).ravel()[:length]
