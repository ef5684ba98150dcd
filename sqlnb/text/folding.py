"""Spell alike what readers take for the same word. The result is part of the stored format."""

import re
import unicodedata
from typing import NamedTuple

from sqlnb.text.lookalikes import LATIN, unmix
from sqlnb.text.words import (
    SPACING,
    blank_unassigned,
    is_assigned,
    is_unspaced,
    normalize,
    split_words,
)

# Unicode's property Default_Ignorable_Code_Point.
_INVISIBLE = (
    "[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    "\U000e0000-\U000e0fff]"
)
# Marks that writers often leave out: accents, and the vowel points of Hebrew and Arabic. Those of
# Indic scripts, Thai and kana tell words apart, and lie outside these ranges.
_OPTIONAL_MARKS = "[\u0300-\u077f\u08d3-\u08ff\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff]"
_SPELLINGS = {
    **{letter: letter for letter in "йїў"},  # letters of their own, though Unicode sees an accent
    **dict(zip("øłđðħŧıɑɡ", "olddhtiag", strict=True)),
    **{"æ": "ae", "œ": "oe", "þ": "th"},
    **{"\u0671": "\u0627", "\u0649": "\u064a", "\u06cc": "\u064a"},  # forms of alef and yeh
    **{"\u06a9": "\u0643", "\u0629": "\u0647", "\u0640": ""},  # kaf, teh marbuta, a stretch
    # Bengali and Malayalam letters that are also typed as a consonant, a virama and a joiner
    **dict(zip("ৎൺൻർൽൾൿ", ["ত্", "ണ്", "ന്", "ര്", "ല്", "ള്", "ക്"], strict=True)),
    **dict.fromkeys("‘’‚‛′´ʼʻ׳", "'"),
    **dict.fromkeys("“”„‟״", '"'),
    **dict.fromkeys("‐‒–—―−", "-"),
}
_HALFWIDTH_VOICED = "[\u3041-\u30ff\uff66-\uff9d][\uff9e\uff9f]"
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_UMLAUTS = frozenset("äöüøåÄÖÜØÅ")
# ASCII and most Thai, kana, Han and Hangul need no folding, and are passed over for speed.
_SETTLED = (
    "\0-\x7f\u0e01-\u0e32\u0e34-\u0e3a\u0e40-\u0e4e"
    "\u3041-\u3096\u30a1-\u30fa\u30fc\u4e00-\u9fff\uac00-\ud7a3"
)
_FOLDABLE = f"([^{_SETTLED}][^{_SETTLED}]*)"


class Folded(NamedTuple):
    text: str  # its ASCII is as it came; all else is folded, or is a space
    marks: list[str]  # the punctuation that became spaces
    spelled_out: list[str]  # "mueller" for "Müller", which the text has as "Muller"


def fold_spelling(text: str) -> Folded:
    text = blank_unassigned(re.sub(_INVISIBLE, "", text))
    # NFKC is slow, so characters are only joined here, and then each is folded alone.
    if "\uff9e" in text or "\uff9f" in text:
        text = re.sub(_HALFWIDTH_VOICED, lambda kana: normalize("NFKC", kana[0]), text)
    if not unicodedata.is_normalized("NFC", text):
        text = normalize("NFC", text)
    text = unmix(text)
    pieces = re.split(_FOLDABLE, text)
    if len(pieces) == 1:
        return Folded(text, [], [])
    foldable = "\0".join(pieces[1::2])
    pieces[1::2] = foldable.translate(_FOLDING).split("\0")
    characters = set(foldable)
    marks = sorted(filter(None, map(_MARKS.__getitem__, characters)))
    return Folded("".join(pieces), marks, _spell_out(text) if characters & _UMLAUTS else [])


def _spell_out(text: str) -> list[str]:
    words = dict.fromkeys(re.findall(f"[{LATIN}]+", text))
    marked = " ".join(word for word in words if not _UMLAUTS.isdisjoint(word))
    return split_words(marked.casefold().translate(_SPELLED_OUT).translate(_FOLDING).encode())


def _letters(character: str) -> str:
    """One character without its case, its width, its style and its optional marks."""
    if character in _SPELLINGS:
        return _SPELLINGS[character]
    if not is_assigned(ord(character)):
        return character  # a new emoji, say, which only some Pythons know
    plain = unicodedata.normalize("NFKC", character).casefold()
    if len(plain) > 1 and unicodedata.category(character)[0] in "SN":  # "Acme™" is not "acmetm"
        plain = f" {plain} "
    return "".join(map(_without_accent, plain))


def _without_accent(letter: str) -> str:
    parts = letter if letter in _SPELLINGS else unicodedata.normalize("NFD", letter)
    kept = (
        _SPELLINGS.get(part, str(unicodedata.decimal(part, part)))
        for part in parts
        if not (re.match(_OPTIONAL_MARKS, part) and unicodedata.category(part) in ("Mn", "Me"))
    )
    return unicodedata.normalize("NFC", "".join(kept))


class _Folding(dict[int, str]):
    """A table for `str.translate`, which works out each character when it first meets it."""

    def __missing__(self, code: int) -> str:
        self[code] = folded = "".join(map(_spaced, _letters(chr(code))))
        return folded


def _spaced(letter: str) -> str:
    if letter.isascii():
        return letter
    spaced = SPACING[ord(letter)]
    return letter if spaced != " " and is_unspaced(letter) else spaced


class _Marks(dict[str, str]):
    """The punctuation mark that a character is, or ""."""

    def __missing__(self, character: str) -> str:
        mark = _letters(character)
        is_blanked = len(mark) == 1 and _spaced(mark) == " "
        self[character] = mark if is_blanked and unicodedata.category(mark)[0] in "PS" else ""
        return self[character]


_FOLDING = _Folding()
_MARKS = _Marks()
