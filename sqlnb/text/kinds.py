"""What kind a token is, read from the token itself, and how it is shown to a person.

A word has no space. A pair is two words with a space between. Every other token begins with a
sign that is never a word, and a space.
"""

from collections.abc import Iterable
from typing import NamedTuple


class Kind(NamedTuple):
    name: str
    weight: float = 1.0  # multiplies the token's frequency under `balanced` and `adaptive`
    is_word: bool = False  # counts towards `Prediction.known`
    is_evidence: bool = True  # a text needs one such known token to get an answer


FIELD = "= "

_WORD = Kind("word", is_word=True)
_PAIR = Kind("pair")
_FIELD = Kind("field")


def unweighted_kinds(tokens: Iterable[str]) -> list[Kind]:
    """The kinds of the tokenizers whose tokens all weigh the same."""
    return [_WORD if " " not in t else _FIELD if t[:2] == FIELD else _PAIR for t in tokens]


def show_plain(token: str) -> str:
    return token.removeprefix(FIELD)
