"""The smoothed classifier, which answers with the majority over masks, and its certificate."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np
import pandas as pd
from torch_geometric.data import Data

from gbtutor.arguments import require_fraction, require_int
from gbtutor.certificates import bounds
from gbtutor.certificates.partitions import Partition
from gbtutor.certificates.samplers import Sampler
from gbtutor.certificates.voting import count_votes
from gbtutor.data.graphs import labels_of, require_graphs
from gbtutor.models.inference import Classifier


def certify(
    model: Classifier,
    graphs: Sequence[Data],
    sampler: Sampler,
    samples: int = 100,
    alpha: float = 0.001,
    seed: int = 0,
    exact: bool = False,
) -> pd.DataFrame:
    """One row a graph: label, prediction, lower_bound, trigger_size, nodes, votes and samples.

    The guarantee, for each graph on its own, fails with probability at most alpha: however the
    pairs among any `trigger_size` nodes are rewired, the class most probable over all masks is
    still `prediction`. Where the votes are too close to say, `trigger_size` is missing, and
    `lower_bound` promises nothing. The graphs must not depend on the masks, so keep `seed` secret
    from an attacker. The model must be deterministic and score each graph on its own, as a GIN
    does; a torch module is put in eval mode for the vote.

    With `exact=True`, and always for a partition, every mask votes once. Then the guarantee
    cannot fail, `lower_bound` is the winner's true share, and there is no abstention.

    Not covered: poisoning, changed features, edges that leave the trigger's nodes, added or
    removed nodes and, for a partition, renumbered nodes. Nor need the prediction be correct.
    """
    require_graphs(graphs)
    bounds.require_sampler(sampler)
    require_int("samples", samples, 1)
    require_fraction("alpha", alpha, one=False)
    labels, nodes = known_labels(graphs), [graph.num_nodes for graph in graphs]
    exact = exact or isinstance(sampler, Partition)
    for n in set(nodes) if exact else []:
        sampler.count(n)  # refuses at once if there are too many masks to list

    votes = count_votes(model, graphs, sampler, None if exact else samples, seed)
    top, total = votes.max(axis=1), votes.sum(axis=1)
    sizes: list[int | None]
    if exact:
        lower = list(top / total)
        margins = [bounds.vote_margin(row)[1] for row in votes]
        sizes = list(map(cache(partial(bounds.exact_trigger_size, sampler)), nodes, margins))
    else:
        # The class was picked by these same votes, which can double the error: so halve alpha.
        lower = [bounds.lower_bound(count, samples, alpha / 2) for count in top]
        sizes = list(map(cache(partial(bounds.certified_trigger_size, sampler)), nodes, lower))
    return pd.DataFrame(
        {
            "label": labels,
            "prediction": votes.argmax(axis=1),
            "lower_bound": lower,
            "trigger_size": pd.array(sizes, dtype="Int64"),
            "nodes": nodes,
            "votes": top,
            "samples": total,
        }
    )


def known_labels(graphs: Sequence[Data]) -> np.ndarray | pd.arrays.IntegerArray:
    """The labels, or a column of missing values if the graphs have none."""
    if all(graph.y is None for graph in graphs):
        return pd.array([None] * len(graphs), dtype="Int64")
    return labels_of(graphs)


def certified_by_class(table: pd.DataFrame, size: int) -> pd.Series:
    """For each class, the share of its graphs that are correct and certified against `size` nodes.

    Size 0 gives plain accuracy, in which an abstention counts by its most frequent vote.
    """
    require_int("size", size)
    if table["label"].isna().any():
        raise ValueError("accuracy needs labels, and these graphs have none")
    good = (table["prediction"] == table["label"]) & (table["trigger_size"].fillna(0) >= size)
    return good.astype(float).groupby(table["label"]).mean()


def certified_accuracy(table: pd.DataFrame, size: int) -> float:
    """`certified_by_class`, averaged over classes, so that a large class cannot carry it."""
    return float(certified_by_class(table, size).mean())
