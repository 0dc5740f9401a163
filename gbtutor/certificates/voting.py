"""Showing a classifier many samples of each graph, and counting its answers."""

from collections.abc import Iterator, Sequence

import numpy as np
from torch_geometric.data import Data

from gbtutor.certificates.samplers import Sampler, StarSampler
from gbtutor.models.batching import BATCH_WORK, in_batches, work
from gbtutor.models.gin import GIN
from gbtutor.models.inference import Classifier, class_scores
from gbtutor.models.masking import EdgeList, edge_list, masked
from gbtutor.runtime import generator, progress

# The position of a graph, the graph, some masks of it, and how many votes each mask is worth.
Piece = tuple[int, EdgeList, np.ndarray, np.ndarray]


def count_votes(
    model: Classifier, graphs: Sequence[Data], sampler: Sampler, samples: int | None, seed: int = 0
) -> np.ndarray:
    """A row of votes for each graph: of `samples` random masks or, given None, of every mask."""
    votes = np.zeros((0, 0), dtype=np.int64)
    stream = _pieces(graphs, sampler, samples, seed, blind_to_order=type(model) is GIN)
    for pieces in in_batches(stream, _work):
        scores = class_scores(model, masked((graph, keep) for _, graph, keep, _ in pieces))
        if not votes.size:
            votes = np.zeros((len(graphs), scores.shape[1]), dtype=np.int64)
        voters = np.concatenate([np.full(len(keep), i) for i, _, keep, _ in pieces])
        worth = np.concatenate([worth for *_, worth in pieces])
        np.add.at(votes, (voters, scores.argmax(axis=1)), worth)
    return votes


def _pieces(
    graphs: Sequence[Data], sampler: Sampler, samples: int | None, seed: int, blind_to_order: bool
) -> Iterator[Piece]:
    rng = generator(seed, "votes")
    for i, data in enumerate(progress(graphs, "voting")):
        graph = edge_list(data)
        rows = max(1, BATCH_WORK // work(graph.n, len(graph.low)))
        if blind_to_order and isinstance(sampler, StarSampler) and sampler.stars == 1:
            # Centres of equal degree give the same star but for its numbering: classify one.
            degree = np.bincount(np.append(graph.low, graph.high), minlength=graph.n)
            _, centres, worth = np.unique(degree, return_index=True, return_counts=True)
            if samples is not None:
                worth = rng.multinomial(samples, worth / graph.n)
            for start in range(0, len(centres), rows):
                flags = centres[start : start + rows, None] == np.arange(graph.n)
                yield i, graph, sampler.keep(graph, flags), worth[start : start + rows]
            continue
        masks = (
            sampler.listing(graph, rows)
            if samples is None
            else (sampler.draw(graph, min(rows, left), rng) for left in range(samples, 0, -rows))
        )
        for keep in masks:
            yield i, graph, keep, np.ones(len(keep), dtype=np.int64)


def _work(piece: Piece) -> int:
    _, graph, keep, _ = piece
    return len(keep) * work(graph.n, len(graph.low))
