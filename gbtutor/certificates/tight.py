"""Tighter bounds that tell added edges from deleted ones (the Neyman-Pearson lemma).

A sample shows a hidden pair as a non-edge. So a sample of the graph with an edge deleted is one
that the clean graph could have given anyway, and deleting harms less than Eq. 7 assumes.
"""

from collections.abc import Iterable
from fractions import Fraction
from math import comb

from gbtutor.arguments import require_int


def neyman_pearson(p: Fraction, regions: Iterable[tuple[Fraction, Fraction]]) -> Fraction:
    """The least probability after the attack of any event that had probability p before it.

    Each region is a set of samples with one ratio of (mass before, mass after). The worst
    classifier spends its p where the attack leaves least, and so first where it leaves nothing.
    """
    possible = [(before, after) for before, after in regions if before]
    least = Fraction(0)
    for before, after in sorted(possible, key=lambda region: region[1] / region[0]):
        spent = min(p, before)
        least, p = least + spent * after / before, p - spent
    return least


def edge_keeping_bound(p: Fraction, ratio: Fraction, added: int, deleted: int) -> Fraction:
    """The least top-class probability under `EdgeSampler`: max(0, p - 1 + q^b) q^(a - b)."""
    require_int("added", added)
    require_int("deleted", deleted)
    hidden = 1 - ratio  # q
    return neyman_pearson(p, [(1 - hidden**deleted, Fraction(0)), (hidden**deleted, hidden**added)])


def pair_sampling_bound(
    p: Fraction, pairs: int, kept: int, edges: int, added: int, deleted: int
) -> Fraction:
    """The same for a mask of exactly `kept` pairs, on a graph with `edges` edges.

    Region k holds the samples of k edges, all of which both graphs have.
    """
    require_int("edges", edges, 0, pairs)
    require_int("kept", kept, 0, pairs)
    require_int("added", added, 0, pairs - edges)
    require_int("deleted", deleted, 0, edges)

    def mass(k: int, non_edges: int) -> Fraction:
        return Fraction(comb(edges - deleted, k) * comb(non_edges, kept - k), comb(pairs, kept))

    before, after = pairs - edges, pairs - edges - added + deleted
    shared = [(mass(k, before), mass(k, after)) for k in range(min(kept, edges - deleted) + 1)]
    lost = 1 - sum((region[0] for region in shared), Fraction(0))
    return neyman_pearson(p, [(lost, Fraction(0)), *shared])
