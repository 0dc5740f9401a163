"""Keeping parsed graphs on disk, so that a large text file is parsed only once."""

import os
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from torch_geometric.data import Data

from gbtutor.data.download import cache_folder
from gbtutor.data.graphs import labels_of, make_graph


def cached(checksum: str, parse: Callable[[], list[Data]]) -> list[Data]:
    """The graphs parsed before from the file with this checksum, or else `parse()`.

    The cache only saves time: one that is damaged, or cannot be written, costs a new parse.
    """
    path = cache_folder() / "parsed" / f"{checksum}-1.npz"
    with suppress(OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
        return _read(path)
    graphs = parse()
    with suppress(OSError):
        _write(path, graphs)
    return graphs


def _read(path: Path) -> list[Data]:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
        pieces = np.split(stored["edges"], stored["ends"][:-1], axis=1)
        return [
            make_graph(edges.astype(np.int64), size, label)
            for edges, size, label in zip(pieces, stored["sizes"], stored["labels"], strict=True)
        ]


def _write(path: Path, graphs: list[Data]) -> None:
    sizes = [graph.num_nodes for graph in graphs]
    edges = [graph.edge_index.numpy().astype(np.min_scalar_type(max(sizes))) for graph in graphs]
    ends = np.cumsum([piece.shape[1] for piece in edges])
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{os.getpid()}.npz")
    np.savez(partial, edges=np.hstack(edges), ends=ends, sizes=sizes, labels=labels_of(graphs))
    partial.replace(path)
