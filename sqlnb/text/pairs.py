"""The tokenizers `pairs` and version 1 of `masked`. The result is part of the stored format."""

import re
from itertools import pairwise

from sqlnb.text.kinds import START
from sqlnb.text.words import is_unspaced, words

PAIRED_WORDS = 64  # pairing all of a long text triples the rows for little accuracy


def pairs(text: str) -> list[str]:
    """Words, the pairs among the first of them, and every pair of unspaced characters."""
    return _with_pairs(words(text), text)


def masked(text: str) -> list[str]:
    """`pairs`, with each word that holds a digit replaced by "0"."""
    has_digit = re.compile(r"\d").search
    return _with_pairs(["0" if has_digit(word) else word for word in words(text)], text)


def _with_pairs(found: list[str], text: str) -> list[str]:
    paired = list(map(" ".join, pairwise([START, *found[:PAIRED_WORDS]])))
    if len(found) > PAIRED_WORDS and not text.isascii():
        unspaced = set(filter(is_unspaced, set(found)))
        rest = pairwise(found[PAIRED_WORDS - 1 :])
        paired += [f"{a} {b}" for a, b in rest if a in unspaced and b in unspaced]
    return found + paired
