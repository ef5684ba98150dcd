"""Tell whether a model has learned a set of documents, from how often it holds their counts.

One document proves nothing: a new text may repeat an old one, or be so short that other texts
hold all its tokens. But such luck comes in all amounts, while a set that was learned piles up at
one number of copies. Knows no database.
"""

import math
from collections import Counter

_FEWEST = 10  # distinct documents, to say anything of a set
_LUCK = 0.15, 0.04  # of a new set that may repeat exactly one learned document; and if wary
_PILES = 3


def surplus(
    documents: Counter[int], cells: Counter[int], *, is_learned: bool, wary: bool = False
) -> int:
    """How many times the set was learned, beyond what is known, if it `is_learned` at all.

    Both count by the number of copies that the model holds and nothing explains: of the distinct
    documents, and of their distinct pairs of a token and a label. To be `wary` is to suspect a
    smaller learned part, as befits a fit: it had better promise too little than too much.
    """
    for pile in sorted(n for n in documents if n and documents[n] >= _FEWEST)[:_PILES]:
        # Learning a set over again makes multiples, with next to nothing between them.
        if (is_learned or pile > 1) and cells[pile] < 2 * _at_most(cells[pile + 1]):
            continue
        if _stands_out(_around(documents, pile), _around(cells, pile), _LUCK[wary]):
            return pile + surplus(_less(documents, pile), _less(cells, pile), is_learned=True)
    return 0


def _stands_out(documents: tuple[int, int, int], cells: tuple[int, int, int], luck: float) -> bool:
    (never, once, twice), (unseen, single, double) = documents, cells
    # Counts that come by chance are a mix of Poisson's, for which single² ≤ 2 · unseen · double.
    is_most = once > never and single**2 > 2 * _at_most(unseen) * _at_most(double)
    # Where rare tokens abound, as in any language, few documents are held by luck alone.
    excess = once - 2 * twice - luck * (never + once)
    return is_most or (double < 0.8 * single and excess > 2 * math.sqrt(once + 4 * twice))


def _around(copies: Counter[int], pile: int) -> tuple[int, int, int]:
    """How many have fewer copies, how many exactly so many, and how many up to twice as many."""
    below = sum(number for n, number in copies.items() if n < pile)
    above = sum(number for n, number in copies.items() if pile < n <= 2 * pile)
    return below, copies[pile], above


def _less(copies: Counter[int], pile: int) -> Counter[int]:
    return Counter(max(0, n - pile) for n in copies.elements())


def _at_most(seen: int) -> float:
    """What a count may well have been in another sample."""
    return seen + 2 * math.sqrt(seen) + 3
