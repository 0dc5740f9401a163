import networkx as nx

import gbtutor as gb


def random_graphs(count, seed=0, sizes=(4, 12), classes=2):
    """Small graphs, denser in the higher classes."""
    low, high = sizes
    return [
        gb.from_networkx(
            nx.gnp_random_graph(
                low + i * 7 % (high - low + 1), 0.2 + 0.25 * (i % classes), 1000 * seed + i
            ),
            i % classes,
        )
        for i in range(count)
    ]


def edge_set(graph):
    return {(u, v) for u, v in graph.edge_index.T.tolist() if u < v}


def outline(graphs):
    return [(graph.num_nodes, graph.edge_index.tolist(), graph.y.tolist()) for graph in graphs]


def assert_simple(graph):
    edges = [tuple(edge) for edge in graph.edge_index.T.tolist()]
    assert len(edges) == len(set(edges))
    assert set(edges) == {(v, u) for u, v in edges}
    assert all(u != v and 0 <= u < graph.num_nodes for u, v in edges)
