"""Labelling graphs with a trained classifier, a bounded batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.data import Batch, Data

from gbtutor.data.graphs import labels_of, require_graphs
from gbtutor.models.batching import GraphBatch, in_batches, pack, work
from gbtutor.models.gin import GIN
from gbtutor.runtime import progress

# A GIN, or anything that maps a PyG Batch with no features to one row of class scores a graph.
Classifier = Callable[[Batch], Tensor]


@contextmanager
def evaluating(model: Classifier) -> Iterator[None]:
    """Turn off dropout, batch statistics and gradients, then put the model back as it was."""
    learning = [m for m in model.modules() if m.training] if isinstance(model, nn.Module) else []
    try:
        for module in learning:
            module.training = False
        with torch.no_grad():
            yield
    finally:
        for module in learning:
            module.training = True


def class_scores(model: Classifier, batch: GraphBatch) -> np.ndarray:
    """One row of scores for each graph of a batch that is not yet merged."""
    with evaluating(model):
        if isinstance(model, GIN):
            scores = model(batch.merged(len(model.layers)))
        else:
            weight = next(model.parameters(), None) if isinstance(model, nn.Module) else None
            device = "cpu" if weight is None else weight.device
            scores = torch.as_tensor(model(Batch.from_data_list(batch.unpack()).to(device)))
    if scores.ndim != 2 or len(scores) != len(batch) or scores.shape[1] < 2:
        raise ValueError(
            f"the model must give one row a graph and one score a class; for {len(batch)} graphs "
            f"it gave shape {tuple(scores.shape)}"
        )
    if scores.isnan().any():
        raise ValueError("the model's scores are not numbers (NaN); did its training diverge?")
    return scores.cpu().numpy()


def predict(model: Classifier, graphs: Sequence[Data]) -> np.ndarray:
    """The label that the model gives each graph."""
    require_graphs(graphs)
    batches = in_batches(
        progress(graphs, "classifying"), lambda g: work(g.num_nodes, g.num_edges // 2)
    )
    return np.concatenate([class_scores(model, pack(batch)).argmax(axis=1) for batch in batches])


def accuracy(model: Classifier, graphs: Sequence[Data]) -> float:
    """The share of graphs that the model labels correctly."""
    return float(np.mean(predict(model, graphs) == labels_of(graphs)))
