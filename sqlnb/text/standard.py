"""The tokenizers `standard` and `masked`. The result is part of the stored format.

This is the hot path of training and classifying, so whole texts go through `bytes.translate`,
and regular expressions that try every position see only the opening words.
"""

import re
import string
from itertools import pairwise

from sqlnb.text.folding import fold_spelling
from sqlnb.text.kinds import BEGINNING, ENDING, LENGTH, MARK, START, TRIPLE
from sqlnb.text.words import MAX_WORD, UNSPACED_ALPHABETS, UNSPACED_SCRIPTS

OPENING = 64  # words; pairs and stems of a whole long text triple the rows for little accuracy


def _blanking(characters: str) -> bytes:
    return bytes.maketrans(characters.encode(), b" " * len(characters))


_PUNCTUATION = string.punctuation.replace("$", "")  # a currency sign is a word
_MARK_TOKENS = [(mark, MARK + mark) for mark in _PUNCTUATION]
_NO_PUNCTUATION = _blanking(_PUNCTUATION + "".join(map(chr, [*range(32), 127])))
_NO_DIGITS = _blanking(string.digits)
_ONLY_DIGITS = bytes(code if 48 <= code < 58 else 32 for code in range(256))
_SHAPE = bytes(32 if code == 32 else 120 for code in range(256))
_DIGITS = re.compile("([0-9][0-9]*)")
# The punctuation that makes a word: the end of "c++" or "c#", and a face such as ":)" or ";-P".
_KEPT = re.compile(
    rb"([:;=+#](?:"
    rb"(?:(?<=[a-z]\+)\+|(?<=[a-z]#)(?<![a-z].#))(?![a-z+#])"
    rb"|(?<=[:;=])(?:[-']?[()]|(?<![!-~].)-?[dp/](?![!-~]))"
    rb"))"
)
_UNSPACED_RUN = re.compile(f"([{UNSPACED_SCRIPTS}][ {UNSPACED_SCRIPTS}]*)")
_UNSPACED_WORD = re.compile(f"[{UNSPACED_SCRIPTS}]|[0-9]+|[^ 0-9{UNSPACED_SCRIPTS}]+")
_NEIGHBOURS = re.compile("(?=(. .))..")
_TRIPLES = re.compile(f"(?=([{UNSPACED_ALPHABETS}]{{3}}))")


def standard(text: str, *, masks_digits: bool = False) -> list[str]:
    """Each token once: how often a text repeats a word says little about its label."""
    marks: list[str] = []
    spelled_out: list[str] = []
    if not text.isascii():
        text, marks, spelled_out = fold_spelling(text)
    if masks_digits:
        text = _DIGITS.sub("0", text)
    plain = text.encode().lower().replace(b"n't", b"nt")
    spaced = _spaced(plain)
    if not text.isascii() and len(pieces := _UNSPACED_RUN.split(spaced.decode())) > 1:
        opening, tokens = _read_unspaced(pieces)
    else:
        opening, tokens = _opening(spaced), _words(spaced)
    if not opening:
        return []
    tokens += [word[:MAX_WORD] for word in spelled_out]
    tokens += map(" ".join, pairwise([START, *opening]))
    tokens += [BEGINNING + word[:4] for word in opening if len(word) > 3]
    tokens += [ENDING + word[-4:] for word in opening if len(word) > 5]
    tokens += [token for mark, token in _MARK_TOKENS if mark in text]
    tokens += [MARK + mark for mark in marks]
    letters = len(spaced.translate(None, _UNCOUNTED))
    tokens.append(f"{LENGTH}{(letters * letters).bit_length() - 1}")
    return list(dict.fromkeys(tokens))


_UNCOUNTED = b" " + bytes(range(0x80, 0xC0))


def masked(text: str) -> list[str]:
    """`standard`, with each run of digits replaced by "0"."""
    return standard(text, masks_digits=True)


def _spaced(text: bytes) -> bytes:
    """The text's words with only spaces between, but digits and letters still joined."""
    pieces = _KEPT.split(text)
    if len(pieces) == 1:
        return text.translate(_NO_PUNCTUATION).replace(b"$", b" $ ")
    pieces[::2] = [piece.translate(_NO_PUNCTUATION) for piece in pieces[::2]]
    pieces[1::2] = [
        kept + b" " if kept[0] in b"+#" else b" %b " % kept.replace(b"-", b"")
        for kept in pieces[1::2]
    ]
    return b"".join(pieces).replace(b"$", b" $ ")


def _words(spaced: bytes) -> list[str]:
    """The runs of letters, and then the runs of digits."""
    apart = spaced.translate(_NO_DIGITS) + b" " + spaced.translate(_ONLY_DIGITS)
    words = apart.decode().split()
    if b"x" * (MAX_WORD + 1) in apart.translate(_SHAPE):
        return [word[:MAX_WORD] for word in words]
    return words


def _opening(spaced: bytes) -> list[str]:
    """The first words, in order."""
    head = b" ".join(spaced.split(None, OPENING)[:OPENING]).decode()
    words = " ".join(_DIGITS.split(head, OPENING)).split()[:OPENING]
    return [word[:MAX_WORD] for word in words] if max(map(len, words), default=0) > 64 else words


def _read_unspaced(pieces: list[str]) -> tuple[list[str], list[str]]:
    """The opening and the tokens of a text whose odd pieces are in a script without spaces."""
    found = zip(_UNSPACED_WORD.finditer("".join(pieces)), range(OPENING), strict=False)
    opening = [word[0][:MAX_WORD] for word, _ in found]
    runs = "\n".join(pieces[1::2]).replace(" ", "")
    return opening, [
        *opening,
        *_words(" ".join(pieces[::2]).encode()),
        *_NEIGHBOURS.findall(runs.replace("", " ")[1:]),
        *[TRIPLE + letters for letters in _TRIPLES.findall(runs, 0, 4 * OPENING)],
    ]
