"""Split text into words, alike on every Python.

The result is part of the stored format. Each Python knows a newer Unicode, so characters that
Unicode 14 (Python 3.11's) lacks are classed by their block alone, never by the interpreter.
"""

import re
import unicodedata
from bisect import bisect
from functools import cache, lru_cache, partial
from itertools import groupby
from pathlib import Path
from typing import Literal

MAX_WORD = 64

# Patterns for text beyond ASCII are left for `re` to compile when they are first used. Compiling
# them all would add a tenth to the time of a command that classifies one text.
UNSPACED_ALPHABETS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\ua9e0-\ua9ff\uaa60-\uaa7f"
UNSPACED_SCRIPTS = (
    f"{UNSPACED_ALPHABETS}"  # Thai, Lao, Myanmar and Khmer
    "\u1100-\u11ff\u3130-\u318f\ua960-\ua97f\uac00-\ud7ff"  # Hangul
    "\u3040-\u30ff\u31f0-\u31ff\U0001aff0-\U0001b16f"  # kana
    "\u3005-\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003fffd"  # Han
)
_SIGN = (
    "[!?\xa9\xae\u20a0-\u20cf\u2194-\u2199\u21a9\u21aa\u231a\u231b\u2328\u23cf\u23e9-\u23fa"
    "\u25aa\u25ab\u25b6\u25c0\u25fb-\u25fe\u2600-\u27bf\u2934\u2935\u2b05-\u2b07\u2b1b\u2b1c"
    "\u2b50\u2b55\u3030\u303d\U0001f000-\U0001faff\U0001fc00-\U0001fffd]"
)
# Soft hyphens, joiners and variation selectors change how a word looks, not which word it is.
_INVISIBLE = "[\xad\u200c\u200d\u2060\ufe00-\ufe0f\ufeff\U000e0100-\U000e01ef]"

# Every character that normalizing may move is one of these, though most of these never move.
_MOVABLE = r"[^\0-\u02ff\u3041-\u3096\u30a1-\ua66e\uac00-\ud7ff]"
_MOVABLE_RUN = f"{_MOVABLE}(?<!{_MOVABLE}.){_MOVABLE}{{255,}}"


def is_unspaced(word: str) -> bool:
    """Whether this is one character of a script that is read a character at a time."""
    return len(word) == 1 and word >= "\u0e00" and _is_of_unspaced_script(word)


@lru_cache(10_000)
def _is_of_unspaced_script(character: str) -> bool:
    return bool(re.match(f"[{UNSPACED_SCRIPTS}]", character))


class _Spacing(dict[int, str]):
    """A table for `str.translate` that leaves white space between words and nothing else."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character) if is_assigned(code) else "Cn"
        is_alone = is_unspaced(character) and (category[0] in "LMN" or category == "Cn")
        if re.match(_INVISIBLE, character):
            spaced = ""
        elif is_alone or category == "Sc" or re.match(_SIGN, character):
            spaced = f" {character} "
        else:
            spaced = character if category[0] in "LMN" else " "
        self[code] = spaced
        return spaced


SPACING = _Spacing()
_ASCII_SPACING = bytes(
    ord(c.lower() if c.isalnum() or c in "!$?" else " ") for c in map(chr, range(128))
).ljust(256)
_SHAPE = b"x" * 32 + b" " + b"x" * 223


def words(text: str) -> list[str]:
    """Case-folded runs of letters, marks and digits; each sign or unspaced character alone."""
    if text.isascii():  # the same words, several times sooner
        spaced = text.encode().translate(_ASCII_SPACING)
        spaced = spaced.replace(b"!", b" ! ").replace(b"?", b" ? ").replace(b"$", b" $ ")
        return split_words(spaced)
    return split_words(fold(text).translate(SPACING).encode())


def split_words(spaced: bytes) -> list[str]:
    """The words between the spaces of UTF-8, cut to `MAX_WORD` characters."""
    found = spaced.decode().split()
    may_be_too_long = b"x" * (MAX_WORD + 1) in spaced.translate(_SHAPE)
    return [word[:MAX_WORD] for word in found] if may_be_too_long else found


def fold(text: str) -> str:
    """Normalize and case-fold, once the characters that Pythons disagree on are blanked."""
    return normalize("NFKC", blank_unassigned(text)).casefold()


def normalize(form: Literal["NFC", "NFKC"], text: str) -> str:
    """`unicodedata.normalize`, in linear time."""
    decompose = partial(unicodedata.normalize, "NFD" if form == "NFC" else "NFKD")
    text = re.sub(_MOVABLE_RUN, lambda run: _sort_marks("".join(map(decompose, run[0]))), text)
    return unicodedata.normalize(form, text)


def _sort_marks(decomposed: str) -> str:
    """Put marks in the order that normalizing would, which it does in quadratic time."""
    groups = groupby(decomposed, lambda character: unicodedata.combining(character) > 0)
    return "".join("".join(sorted(group, key=unicodedata.combining)) for _, group in groups)


def blank_unassigned(text: str) -> str:
    return _maybe_unassigned().sub(_blank, text)


def _blank(match: re.Match[str]) -> str:
    character = match[0]
    return character if is_assigned(ord(character)) else SPACING[ord(character)]


def is_assigned(code: int) -> bool:
    """Whether Unicode 14 has this character."""
    return bisect(_assigned_runs(), code) % 2 == 1


@cache
def _assigned_runs() -> list[int]:
    _comment, bounds = Path(__file__).with_name("unicode14.txt").read_text().split("\n", 1)
    return [int(bound, 16) for bound in bounds.split()]


@cache
def _maybe_unassigned() -> re.Pattern[str]:
    # `re` tests ranges above U+FFFF one by one, so those planes are matched whole.
    bounds = [bound for bound in _assigned_runs() if bound <= 0x10000]
    gaps = zip(bounds[1::2], bounds[2::2], strict=True)
    ranges = "".join(f"{chr(first)}-{chr(after - 1)}" for first, after in gaps)
    return re.compile(f"[{ranges}\U00010000-\U0010ffff]")
