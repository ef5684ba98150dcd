"""What kind a token is, read from the token itself, and how it is shown to a person.

A word has no space. A pair is two words with a space between. Every other token begins with a
sign that is never a word, and a space.
"""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from sqlnb.text.words import is_unspaced


class Kind(NamedTuple):
    name: str
    weight: float = 1.0  # multiplies the token's frequency under `balanced` and `adaptive`
    is_word: bool = False  # counts towards `Prediction.known`
    is_evidence: bool = True  # a text needs one such known token to get an answer


START = "^"  # never a word, so "^ hello" can only mean a text that begins with "hello"
BEGINNING = "< "
ENDING = "> "
TRIPLE = "* "
MARK = ". "
LENGTH = "# "
FIELD = "= "
MEANING = "~ "

_WORD = Kind("word", is_word=True)
_PLAIN_PAIR = Kind("pair")
_PLAIN_FIELD = Kind("field")

# Tokens that repeat what others say weigh less, or one remembered opening would outvote the word
# that matters. These weights are part of the stored format.
_PAIR = Kind("pair", 0.4)
_CHARACTER = Kind("character", 0.5, is_word=True)
_BY_SIGN = {
    BEGINNING: Kind("stem"),
    ENDING: Kind("stem", 0.7),
    TRIPLE: Kind("stem", 0.3),
    MARK: Kind("shape", 0.5, is_evidence=False),
    LENGTH: Kind("shape", 0.5, is_evidence=False),
    FIELD: Kind("field"),
    MEANING: Kind("meaning", 0.5),
}


def unweighted_kinds(tokens: Iterable[str]) -> list[Kind]:
    """The kinds of the tokenizers whose tokens all weigh the same."""
    return [
        _WORD if " " not in token else _PLAIN_FIELD if token[:2] == FIELD else _PLAIN_PAIR
        for token in tokens
    ]


def weighted_kinds(tokens: Iterable[str]) -> list[Kind]:
    """The kinds of `standard` and the tokenizers built on it."""
    return [
        (_CHARACTER if len(token) == 1 and is_unspaced(token) else _WORD)
        if " " not in token
        else _BY_SIGN.get(token[:2], _PAIR)
        for token in tokens
    ]


def show_plain(token: str) -> str:
    return token.removeprefix(FIELD)


def show_standard(token: str) -> str:
    sign, rest = token[:2], token[2:]
    if sign == LENGTH and re.fullmatch("[0-9]{1,2}", rest):
        return _show_length(int(rest))
    if len(token) == 3 and token[1] == " " and all(map(is_unspaced, token[::2])):
        return token[::2]
    shown = {BEGINNING: f"{rest}…", ENDING: f"…{rest}", MEANING: "(meaning)"}
    return shown.get(sign, rest if sign in _BY_SIGN else token)


def _show_length(step: int) -> str:
    least, most = math.isqrt(2**step - 1) + 1, math.isqrt(2 ** (step + 1) - 1)
    if least < most:
        return f"({least:,} to {most:,} words)"
    return "(1 word)" if most == 1 else f"({most} words)"
