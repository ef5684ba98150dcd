"""Tell whether a model has learned a set of documents, from how often it holds their counts.

One document proves nothing: a new text may repeat an old one, or be so short that other texts
hold all its tokens. But such luck comes in all amounts, while a set that was learned piles up at
one number of copies. Knows no database.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sqlnb.predict.arrays import Array

_FEWEST = 10  # distinct documents, to say anything of a set
_REPEATS = 0.15, 0.04  # of a new set that may repeat one learned document; and if wary
_PILES = 3


class Held(NamedTuple):
    """How many times over a model holds a document's counts."""

    cells: Array  # a number for each pair of its tokens and its labels
    copies: Array  # of each of those


NOT_HELD = Held(np.array([-1]), np.array([0]))


def surplus(documents: Sequence[Held], most: float, *, is_learned: bool, wary: bool = False) -> int:
    """How many times distinct documents were learned; how many more, if the set `is_learned`.

    The model has `most` documents in all.
    To be `wary` is to suspect a smaller learned part: a fit had better promise too little.
    """
    if len(documents) < _FEWEST:
        return 0
    owner = np.arange(len(documents)).repeat([len(held.cells) for held in documents])
    copies = np.hstack([held.copies for held in documents])
    distinct = np.unique(np.hstack([held.cells for held in documents]), return_index=True)[1]
    whole, times = np.array([held.copies.min() for held in documents]), 0
    while True:
        piles, sizes = np.unique(whole[whole > times] - times, return_counts=True)
        left, is_again = copies - times, is_learned or times > 0
        for pile in piles[(sizes >= _FEWEST) & (sizes * piles <= 1.25 * most)][:_PILES].tolist():
            at, next_to = (int((left[distinct] == n).sum()) for n in (pile, pile + 1))
            # Learning a set over again makes multiples, with next to nothing between them.
            if (is_again or pile > 1) and at < 2 * _at_most(next_to):
                continue
            figures = _around(whole - times, pile), _around(left[distinct], pile)
            luck = _held_by_luck(owner, left, pile)
            if _stands_out(*figures, luck, _REPEATS[wary and not is_again]):
                times += int(pile)
                break
        else:
            return times


def _stands_out(
    documents: tuple[int, int, int], cells: tuple[int, int, int], luck: float, repeats: float
) -> bool:
    (never, once, twice), (unseen, single, double) = documents, cells
    # Counts that come by chance are a mix of Poisson's, for which single² ≤ 2 · unseen · double.
    if once > max(never, luck) and single**2 > 2 * _at_most(unseen) * _at_most(double):
        return True
    # A part can be told only where rare tokens abound, as they do in any language.
    excess = once - max(luck, 2 * twice) - repeats * (never + once)
    return double < 0.8 * single and excess > 2 * math.sqrt(once + 4 * twice)


def _held_by_luck(owner: Array, copies: Array, pile: int) -> float:
    """About how many new documents have no unseen token, judged by those that have one."""
    unseen, single = np.bincount(owner, copies < pile), np.bincount(owner, copies == pile)
    is_new = unseen > 0
    rare = (unseen + single)[is_new]
    all_seen = (single[is_new].sum() / max((rare - 0.5).sum(), 1)) ** rare
    return 1.25 * float((all_seen / (1 - all_seen)).sum())


def _around(copies: Array, pile: int) -> tuple[int, int, int]:
    """How many have fewer copies, how many exactly so many, and how many up to twice as many."""
    below, at, up_to = (int(x.sum()) for x in (copies < pile, copies == pile, copies <= 2 * pile))
    return below, at, up_to - at - below


def _at_most(seen: int) -> float:
    """What a count may well have been in another sample."""
    return seen + 2 * math.sqrt(seen) + 3
