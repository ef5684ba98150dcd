"""The tokenizers, by name and version. What each produces is part of the stored format."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from importlib.util import find_spec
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


@dataclass(frozen=True)
class Tokenizer:
    name: str
    version: str
    split: Callable[[str], list[str]] = field(compare=False, repr=False)
    kinds: Callable[[Iterable[str]], list[Kind]] = field(
        default=unweighted_kinds, compare=False, repr=False
    )
    show: Callable[[str], str] = field(default=show_plain, compare=False, repr=False)
    masks_fields: bool = field(default=False, compare=False, repr=False)
    needs: tuple[str, ...] = field(default=(), compare=False, repr=False)  # an extra's modules

    def tokens(self, document: Document) -> Tokens:
        """A text's tokens or a mapping's checked counts: `Counter.update` takes either."""
        if isinstance(document, str):
            if len(document) > MAX_DOCUMENT:
                raise InputError(
                    f"A document has {len(document):,} characters; the limit is {MAX_DOCUMENT:,}."
                )
            return self.split(document)
        if isinstance(document, Record):
            fields = field_tokens(document.spelled, is_masked=self.masks_fields)
            return [*self.tokens(document.text), *fields]
        return check_mapping(document)

    def tokens_of_many(self, documents: Iterable[Document]) -> Iterator[Tokens]:
        """The `tokens` of each document in turn."""
        return map(self.tokens, documents)

    def __reduce__(self) -> tuple[Any, ...]:
        return stored_tokenizer, (self.name, self.version)


_OLDEST_FIRST = [
    Tokenizer("standard", "1", standard.standard, weighted_kinds, show_standard),
    Tokenizer("pairs", "1", pairs.pairs),
    Tokenizer("words", "1", words),
    Tokenizer("masked", "1", pairs.masked, masks_fields=True),
    Tokenizer("masked", "2", standard.masked, weighted_kinds, show_standard, masks_fields=True),
    Tokenizer("mecab", "1+unidic-lite-1.0.8", mecab, needs=("fugashi", "unidic_lite")),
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
