import shutil
import zipfile
from pathlib import Path

import networkx as nx
import pytest
from helpers import assert_simple, edge_set, outline

import gbtutor as gb
from gbtutor.data import readers
from gbtutor.data.registry import DataError

EXAMPLES = Path(__file__).parents[1] / "data" / "examples"
TOY = (EXAMPLES / "toy.txt").read_text()


def load_text(tmp_path, text, encoding="utf-8"):
    (tmp_path / "graphs.txt").write_bytes(text.encode(encoding))
    return gb.load_graphs(tmp_path / "graphs.txt")


def test_both_formats_give_the_same_rings_and_stars(tmp_path):
    graphs = gb.load_graphs(EXAMPLES / "toy.txt")
    assert gb.labels_of(graphs).tolist() == [0, 1, 0, 1, 0, 1]
    assert nx.utils.graphs_equal(gb.to_networkx(graphs[2]), nx.cycle_graph(5))
    with zipfile.ZipFile(tmp_path / "toy.ZIP", "w") as archive:
        archive.writestr("__MACOSX/toy/._toy_A.txt", b"\0\xff")
        for file in (EXAMPLES / "toy_tu").iterdir():
            archive.writestr(f"toy//{file.name}", file.read_text())
    for path in (EXAMPLES / "toy_tu", str(tmp_path / "toy.ZIP")):
        assert outline(gb.load_graphs(path)) == outline(graphs)


def test_loops_repeats_directions_and_labels_are_cleaned(tmp_path):
    graphs = load_text(tmp_path, "2\n3 7\n0 3 0 1 1\n0 0\n0 1 1\n1 -1\n0 0\n")
    assert [edge_set(graph) for graph in graphs] == [{(0, 1), (1, 2)}, set()]
    assert gb.labels_of(graphs).tolist() == [1, 0]
    assert [graph.num_nodes for graph in graphs] == [3, 1]
    assert_simple(graphs[0])


def test_tu_nodes_need_not_be_grouped_by_graph():
    graphs = readers.parse_tu(("a", "1,3\n4,2\n4,5"), ("i", "2\n1\n2\n1\n1"), ("l", "5\n3"))
    assert [edge_set(graph) for graph in graphs] == [{(0, 1), (1, 2)}, {(0, 1)}]
    assert gb.labels_of(graphs).tolist() == [1, 0]


@pytest.mark.parametrize(
    "text",
    [TOY.replace("\n", "\r\n"), TOY.replace("\n", " \n\n"), "\ufeff" + TOY, TOY.strip()]
    + ["My graphs\n# saved 2020-01-01\n" + TOY, TOY.replace(" 0\n", ' "0.0"\n')]
    + [TOY.replace(" ", separator) for separator in ("\t", ",", "; ", "\xa0")],
)
def test_files_as_people_save_them(tmp_path, text):
    assert outline(load_text(tmp_path, text)) == outline(gb.load_graphs(EXAMPLES / "toy.txt"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "cut short"),
        ("about " + TOY, "line 1: expected whole numbers"),
        ("7" + TOY[1:], "cut short.*graph 7 of 7"),
        ("5" + TOY[1:], "goes on after its 5 graphs"),
        ("99999999999" + TOY[1:], "cut short"),
        ("1\n99999999999 0\n0 0\n", "cut short"),
        ("1\n2 0\n0 2 1\n0 1 0\n", "line 3: .*as many neighbours"),
        ("1\n2 0\n0 1 1\n0 1 2\n", "line 4: neighbour 2"),
        ("1\n2 0\n0 1 1.5\n0 1 0\n", "line 3: expected whole numbers"),
    ],
)
def test_bad_text_is_refused_by_file_and_line(tmp_path, text, message):
    with pytest.raises(DataError, match=f"graphs.txt.*{message}"):
        load_text(tmp_path, text)


@pytest.mark.parametrize(
    ("part", "extra", "message"),
    [
        ("A", "1, 99\n", "toy_A.txt, line 43: a node is not among"),
        ("A", "1, 5\n", "toy_A.txt, line 43: .*two different graphs"),
        ("A", "1\n", "toy_A.txt, line 43: expected 2 numbers"),
        ("graph_indicator", "7\n", "indicator.txt, line 25"),
        ("graph_labels", "0\n", "labels.txt, line 7: this graph has no node"),
    ],
)
def test_bad_tu_is_refused_by_file_and_line(tmp_path, part, extra, message):
    folder = shutil.copytree(EXAMPLES / "toy_tu", tmp_path / "toy")
    with (folder / f"toy_{part}.txt").open("a") as file:
        file.write(extra)
    with pytest.raises(DataError, match=message):
        gb.load_graphs(folder)


def test_other_refusals(tmp_path, monkeypatch):
    with pytest.raises(DataError, match="edges holds no numbers"):
        readers.parse_tu(("edges", ""), ("i", "1"), ("l", "0"))
    with pytest.raises(DataError, match="save it as UTF-8"):
        load_text(tmp_path, TOY, "utf-16")
    (tmp_path / "half.zip").write_bytes(b"PK\3\4 and no more")
    with pytest.raises(DataError, match="half.zip is damaged"):
        gb.load_graphs(tmp_path / "half.zip")
    with pytest.raises(DataError, match="give its folder"):
        gb.load_graphs(EXAMPLES / "toy_tu" / "toy_A.txt")
    monkeypatch.setattr(readers, "MAX_BYTES", 10)
    with pytest.raises(DataError, match="the limit is 10"):
        gb.load_graphs(EXAMPLES / "toy.txt")
