"""The tokenizers, by name and version. What each produces is part of the stored format."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import islice
from typing import Any, TypeAlias

from sqlnb.errors import InputError, ModelError
from sqlnb.text import pairs, standard
from sqlnb.text.fields import field_tokens
from sqlnb.text.kinds import Kind, show_plain, show_standard, unweighted_kinds, weighted_kinds
from sqlnb.text.mecab import mecab
from sqlnb.text.record import Document, Record, check_mapping
from sqlnb.text.words import words
from sqlnb.values import MAX_DOCUMENT

Tokens: TypeAlias = list[str] | dict[str, int]

EMBEDDED_AT_ONCE = 512  # documents


@dataclass(frozen=True, eq=False, repr=False)
class Tokenizer:
    name: str
    version: str
    split: Callable[[str], list[str]]
    kinds: Callable[[Iterable[str]], list[Kind]] = unweighted_kinds
    show: Callable[[str], str] = show_plain  # how `explain` names a token; some share a name
    masks_fields: bool = False
    needs: tuple[str, ...] = ()  # the modules of an extra

    def tokens(self, document: Document) -> Tokens:
        """A text's tokens or a mapping's checked counts: `Counter.update` takes either."""
        if isinstance(document, str):
            return self.split(_within_limit(document))
        if isinstance(document, Record):
            fields = field_tokens(document.spelled, is_masked=self.masks_fields)
            return self.split(_within_limit(document.text)) + fields
        return check_mapping(document)

    def tokens_of_many(self, documents: Iterable[Document]) -> Iterator[Tokens]:
        """The `tokens` of each document in turn."""
        return map(self.tokens, documents)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tokenizer) and self.__reduce__() == other.__reduce__()

    def __hash__(self) -> int:
        return hash((self.name, self.version))

    def __reduce__(self) -> tuple[Any, ...]:
        return stored_tokenizer, (self.name, self.version)

    def __repr__(self) -> str:
        return f"Tokenizer({self.name!r}, {self.version!r})"


class _WithMeaning(Tokenizer):
    """Adds tokens for a text's meaning, which are found sooner for many texts at once."""

    def tokens(self, document: Document) -> Tokens:
        return next(self.tokens_of_many([document]))

    def tokens_of_many(self, documents: Iterable[Document]) -> Iterator[Tokens]:
        from sqlnb.text.meaning import meanings  # loads NumPy

        waiting = iter(documents)
        while batch := list(islice(waiting, EMBEDDED_AT_ONCE)):
            texts = [item.text if isinstance(item, Record) else item for item in batch]
            worded = list({text for text in texts if isinstance(text, str) and text.strip()})
            found = dict(zip(worded, meanings(worded), strict=True)) if worded else {}
            for document, text in zip(batch, texts, strict=True):
                tokens = super().tokens(document)  # a bad document fails in its turn
                if isinstance(text, str) and any(kind.is_word for kind in self.kinds(tokens)):
                    tokens = [*tokens, *found[text]]
                yield tokens


def _within_limit(text: str) -> str:
    if len(text) > MAX_DOCUMENT:
        raise InputError(f"A document has {len(text):,} characters; the limit is {MAX_DOCUMENT:,}.")
    return text


_OLDEST_FIRST = [
    Tokenizer("standard", "1", standard.standard, weighted_kinds, show_standard),
    Tokenizer("pairs", "1", pairs.pairs),
    Tokenizer("words", "1", words),
    Tokenizer("masked", "1", pairs.masked, masks_fields=True),
    Tokenizer("masked", "2", standard.masked, weighted_kinds, show_standard, masks_fields=True),
    Tokenizer("mecab", "1+unidic-lite-1.0.8", mecab, needs=("fugashi", "unidic_lite")),
    _WithMeaning(
        "semantic",
        "1+minilm-759c3cd2",  # the start of the model file's checksum
        standard.standard,
        weighted_kinds,
        show_standard,
        needs=("onnxruntime", "tokenizers", "huggingface_hub"),
    ),
]
_BY_VERSION = {(tokenizer.name, tokenizer.version): tokenizer for tokenizer in _OLDEST_FIRST}
TOKENIZERS = {tokenizer.name: tokenizer for tokenizer in _OLDEST_FIRST}
DEFAULT_TOKENIZER = TOKENIZERS["standard"]


def tokenizer_named(name: str) -> Tokenizer:
    """The newest version, which a new model gets. A stored model keeps its own."""
    if not isinstance(name, str) or name not in TOKENIZERS:
        raise InputError(f"There is no tokenizer {name!r}; choose from {', '.join(TOKENIZERS)}.")
    return TOKENIZERS[name]


def stored_tokenizer(name: str, version: str) -> Tokenizer:
    if (name, version) not in _BY_VERSION:
        raise ModelError(
            f"The model was made with tokenizer {name!r} version {version!r}, which this sqlnb "
            "does not have; install a newer sqlnb."
        )
    return _BY_VERSION[name, version]


def installed_tokenizers() -> list[Tokenizer]:
    """The newest version of each tokenizer whose extra, if it needs one, is installed."""
    return [tokenizer for tokenizer in TOKENIZERS.values() if all(map(find_spec, tokenizer.needs))]
