"""The tokenizers `standard` and `masked`. The result is part of the stored format.

This is the hot path of training and classifying. Each step is one call on the whole text, and each
pattern begins with a plain set of characters, which `re` finds several times sooner.
"""

import re
import string
from itertools import pairwise

from sqlnb.text.folding import fold_spelling
from sqlnb.text.kinds import BEGINNING, ENDING, LENGTH, MARK, START, TRIPLE
from sqlnb.text.words import MAX_WORD, UNSPACED_ALPHABETS, UNSPACED_SCRIPTS, split_words

OPENING = 64  # words; pairs and stems of a whole long text triple the rows for little accuracy

_PUNCTUATION = string.punctuation.replace("$", "")  # a currency sign is a word
_MARK_TOKENS = [(mark, MARK + mark) for mark in _PUNCTUATION]
_BLANKED = bytes([*_PUNCTUATION.encode(), *range(32), 127])
_BLANKING = bytes.maketrans(_BLANKED, b" " * len(_BLANKED))
_DIGITS = re.compile(b"([0-9][0-9]*)")
_PUNCTUATION_THAT_SPEAKS = re.compile(
    rb"""([:;=+\#] (?:
        (?: (?<=[a-z]\+) \+ | (?<=[a-z]\#) (?<![a-z].\#) ) (?![a-z+\#])    # c++  c#
      | (?<=[:;=]) [-']? [()] (?![a-z0-9"'])                               # :)  ;-(
      | (?<=[:;=]) (?<![!-~].) -? [dp/] (?![!-~])                          # :D  :-/  by themselves
    ))""",
    re.VERBOSE,
)
_UNSPACED_RUN = f"([{UNSPACED_SCRIPTS}][ {UNSPACED_SCRIPTS}]*)"
_NEIGHBOURS = "(?=(. .)).."
_TRIPLES = f"(?=([{UNSPACED_ALPHABETS}]{{3}}))"


def standard(text: str, *, masks_digits: bool = False) -> list[str]:
    """Each token once: how often a text repeats a word says little about its label."""
    marks: list[str] = []
    spelled_out: list[str] = []
    if not text.isascii():
        text, marks, spelled_out = fold_spelling(text)
    spaced = _space_words(text.encode().lower(), masks_digits)
    if not spaced.isascii() and re.search(_UNSPACED_RUN, spaced.decode()):
        opening, tokens, length = _read_unspaced(spaced.decode())
    else:
        tokens = split_words(spaced)
        opening, length = tokens[:OPENING], len(tokens)
    if not opening:
        return []
    tokens += spelled_out
    tokens += map(" ".join, pairwise([START, *opening]))
    tokens += [BEGINNING + word[:4] for word in opening if len(word) >= 4]
    tokens += [ENDING + word[-4:] for word in opening if len(word) >= 6]
    tokens += [token for mark, token in _MARK_TOKENS if mark in text]
    tokens += [MARK + mark for mark in marks]
    tokens.append(f"{LENGTH}{(length * length).bit_length() - 1}")  # floor(2 * log2(length))
    return list(dict.fromkeys(tokens))


def masked(text: str) -> list[str]:
    """`standard`, with each run of digits replaced by "0"."""
    return standard(text, masks_digits=True)


def _space_words(text: bytes, masks_digits: bool) -> bytes:
    """The text's words with nothing but spaces between."""
    pieces = _PUNCTUATION_THAT_SPEAKS.split(text.replace(b"n't", b"nt"))
    if len(pieces) == 1:
        spaced = pieces[0].translate(_BLANKING)
    else:
        pieces[::2] = [piece.translate(_BLANKING) for piece in pieces[::2]]
        pieces[1::2] = [
            kept + b" " if kept[0] in b"+#" else b" %b " % kept.replace(b"-", b"")
            for kept in pieces[1::2]
        ]
        spaced = b"".join(pieces)
    spaced = spaced.replace(b"$", b" $ ")
    return _DIGITS.sub(b" 0 ", spaced) if masks_digits else b" ".join(_DIGITS.split(spaced))


def _read_unspaced(spaced: str) -> tuple[list[str], list[str], int]:
    """The opening, the tokens and the number of words, where a character may be a word."""
    pieces = re.split(_UNSPACED_RUN, spaced)
    words = split_words(" ".join(pieces[::2]).encode())
    runs = "\n".join(pieces[1::2]).replace(" ", "")
    apart = runs.replace("", " ")
    pieces[1::2] = apart.split("\n")
    opening = [word[:MAX_WORD] for word in "".join(pieces).split(None, OPENING)[:OPENING]]
    # Past the opening, pairs of characters say all that single ones would.
    pairs = re.findall(_NEIGHBOURS, apart[1:])
    triples = [TRIPLE + letters for letters in re.findall(_TRIPLES, runs[: 2 * OPENING])]
    return opening, [*opening, *words, *pairs, *triples], len(words) + len(runs) - runs.count("\n")
