"""What `gbtutor data` prints."""

import gbtutor as gb
from gbtutor.data.download import cache_folder, locate
from gbtutor.data.registry import GENERATED, KINDS, DataError, describe


def _status(name: str) -> str:
    if name in GENERATED:
        return "ready"
    try:
        return "verified" if locate(name) else "not downloaded"
    except DataError:
        return "DAMAGED"


def listing() -> str:
    """Every named data set, and whether it is at hand. Nothing is downloaded."""
    rows = [
        f"{name:<12} {kind:<8} {_status(name):<15} {describe(name)}" for name, kind in KINDS.items()
    ]
    advice = f"`gbtutor data NAME` downloads one into {cache_folder()}, verifies and describes it."
    return "\n".join([*rows, "", advice])


def summary(dataset: str) -> str:
    """Load a data set, and say what is in it."""
    if KINDS.get(dataset.lower()) == "network":
        network = gb.load_network(dataset)
        y, split = network.y, [int(network[f"{k}_mask"].sum()) for k in ("train", "val", "test")]
        facts = [
            f"{network.num_nodes:,} nodes with {network.num_features:,} features each",
            f"{network.num_edges // 2:,} edges",
            "{:,} training, {:,} validation and {:,} test nodes".format(*split),
        ]
    else:
        import torch

        graphs = gb.load_graphs(dataset)
        y, sizes = torch.cat([g.y for g in graphs]), [g.num_nodes for g in graphs]
        facts = [
            f"{len(graphs):,} graphs of {min(sizes):,} to {max(sizes):,} nodes, "
            f"{sum(sizes) / len(sizes):.2f} on average",
            f"{sum(g.num_edges for g in graphs) // 2:,} edges, without self-loops or repeats",
        ]
    facts.append("class sizes " + " / ".join(f"{count:,}" for count in y.bincount().tolist()))
    return "\n  ".join([f"{dataset}: {describe(dataset)}", *facts])
