"""Turn a document into tokens. What each tokenizer produces is part of the stored format."""

import re
import threading
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import NamedTuple

from sqlnb.errors import InputError, ModelError
from sqlnb.text.record import Document
from sqlnb.text.words import MAX_WORD, fold, unspaced, words
from sqlnb.values import MAX_DOCUMENT, check_counts

PAIRED_WORDS = 64  # pairing all of a long text triples the rows for little accuracy
START = "^"  # never a word, so "^ hello" can only mean a text that begins with "hello"


def pairs(text: str) -> list[str]:
    """Words, the pairs among the first of them, and every pair of unspaced characters."""
    return _with_pairs(words(text), text)


def masked(text: str) -> list[str]:
    """`pairs`, with each word that holds a digit replaced by "0"."""
    has_digit = re.compile(r"\d").search
    return _with_pairs(["0" if has_digit(word) else word for word in words(text)], text)


def _with_pairs(found: list[str], text: str) -> list[str]:
    paired = list(map(" ".join, pairwise([START, *found[:PAIRED_WORDS]])))
    if not text.isascii() and not unspaced.isdisjoint(found):
        rest = pairwise(found[PAIRED_WORDS - 1 :])
        paired += [f"{a} {b}" for a, b in rest if a in unspaced and b in unspaced]
    return found + paired


_thread = threading.local()  # a MeCab tagger is not thread-safe
_MECAB_PIECE = re.compile(r"[^\0\ud800-\udfff\n。]{1,4000}")  # MeCab crashes on long input


def mecab(text: str) -> list[str]:
    """Japanese morphemes, by MeCab with the unidic-lite dictionary."""
    if not hasattr(_thread, "tagger"):
        try:
            import fugashi
            import unidic_lite
        except ImportError as error:
            raise InputError(
                'The mecab tokenizer needs the "ja" extra: pip install ".[ja]" in sqlnb\'s folder.'
            ) from error
        folder = unidic_lite.DICDIR
        _thread.tagger = fugashi.GenericTagger(f'-Owakati -r "{folder}/mecabrc" -d "{folder}"')
    parsed = " ".join(map(_thread.tagger.parse, _MECAB_PIECE.findall(fold(text))))
    return ["".join(parts)[:MAX_WORD] for morpheme in parsed.split() if (parts := words(morpheme))]


class Tokenizer(NamedTuple):
    name: str
    version: str
    split: Callable[[str], list[str]]

    def tokens(self, document: Document) -> list[str] | dict[str, int]:
        """A text's tokens or a mapping's checked counts: `Counter.update` takes either."""
        if isinstance(document, str):
            if len(document) > MAX_DOCUMENT:
                raise InputError(
                    f"A document has {len(document):,} characters; the limit is {MAX_DOCUMENT:,}."
                )
            return self.split(document)
        if not isinstance(document, Mapping):
            raise InputError(
                "A document must be a string or a mapping of token to count, "
                f"not {type(document).__name__}."
            )
        return check_counts(document)


TOKENIZERS = {
    tokenizer.name: tokenizer
    for tokenizer in [
        Tokenizer("pairs", "1", pairs),
        Tokenizer("words", "1", words),
        Tokenizer("masked", "1", masked),
        Tokenizer("mecab", "1+unidic-lite-1.0.8", mecab),
    ]
}
DEFAULT_TOKENIZER = TOKENIZERS["pairs"]


def tokenizer_named(name: str) -> Tokenizer:
    if name not in TOKENIZERS:
        raise InputError(f"There is no tokenizer {name!r}; choose from {', '.join(TOKENIZERS)}.")
    return TOKENIZERS[name]


def stored_tokenizer(name: str, version: str) -> Tokenizer:
    tokenizer = TOKENIZERS.get(name)
    if tokenizer is None or tokenizer.version != version:
        raise ModelError(
            f"The model was made with tokenizer {name!r} version {version!r}, which this sqlnb "
            "does not have; install a newer sqlnb."
        )
    return tokenizer
