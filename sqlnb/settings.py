"""What a model is set to, and what a caller asks of it. Knows no database."""

from dataclasses import dataclass
from typing import NamedTuple

from sqlnb.errors import InputError, ModelError
from sqlnb.methods import DEFAULT_METHOD, check_method, formula_of
from sqlnb.text.record import Document, Record
from sqlnb.text.tokenizers import DEFAULT_TOKENIZER, Tokenizer, tokenizer_named
from sqlnb.values import check_name


class Settings(NamedTuple):
    """What is stored with a model."""

    tokenizer: Tokenizer = DEFAULT_TOKENIZER
    method: str = DEFAULT_METHOD
    multilabel: bool = False
    fields: tuple[str, ...] = ()
    """The names of the fields that it has learned from."""
    base: str | None = None

    def counts_like(self, other: "Settings") -> bool:
        """Whether documents that were counted under one can be written under the other."""
        return self[:3] == other[:3]

    def check_fields(self, document: Document) -> None:
        given = document.fields if isinstance(document, Record) else ()
        missing = [name for name in self.fields if name not in given]
        if missing and isinstance(document, str | Record):
            raise InputError(
                f"The model has learned from the field {missing[0]!r}, which this document lacks. "
                f"Give it as Record(text, {missing[0]}=...) or --field {missing[0]}=..., "
                "with None or nothing if its value is not known."
            )


@dataclass(frozen=True)
class Wishes:
    """A classifier's own arguments. None leaves the choice to the stored model."""

    tokenizer: str | None = None
    method: str | None = None
    multilabel: bool | None = None
    base: str | None = None  # "" asks for none

    def __post_init__(self) -> None:
        if self.tokenizer is not None:
            tokenizer_named(self.tokenizer)
        if self.method is not None:
            formula_of(check_method(self.method), bool(self.multilabel))
        if self.base not in (None, ""):
            check_name(self.base, "base model's name")

    def for_new(self, replaced: Settings | None = None) -> Settings:
        """The settings of a new model, which keeps what is not asked otherwise of one replaced."""
        old = replaced or Settings()
        new = Settings(
            tokenizer_named(self.tokenizer) if self.tokenizer else old.tokenizer,
            self.method or old.method,
            old.multilabel if self.multilabel is None else bool(self.multilabel),
            base=self._base(old),
        )
        formula_of(new.method, new.multilabel)
        return new

    def for_stored(self, name: str, stored: Settings) -> Settings:
        if self.tokenizer not in (None, stored.tokenizer.name):
            raise ModelError(
                f"Model {name!r} uses the tokenizer {stored.tokenizer.name!r}, not "
                f"{self.tokenizer!r}. Leave the tokenizer out, or replace the model."
            )
        if self.multilabel not in (None, stored.multilabel):
            holds = "any number of labels" if stored.multilabel else "one label"
            raise ModelError(
                f"Model {name!r} was made for {holds} a document. "
                "Leave `multilabel` out, or replace the model."
            )
        return stored._replace(base=self._base(stored))

    def _base(self, stored: Settings) -> str | None:
        return stored.base if self.base is None else self.base or None
