"""What a user can say about a file. Whatever is left unsaid is found out."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import TypeAlias

from sqlnb.errors import InputError
from sqlnb.formats.detect.encoding import check_encoding

FORMATS = (
    *("csv", "tsv", "jsonl", "json", "xlsx", "parquet"),
    *("fasttext", "text", "lines", "eml", "mbox"),
)

AnyPath: TypeAlias = str | os.PathLike[str]
Notify: TypeAlias = Callable[[str], None]


def silent(message: str) -> None:
    """The `Notify` that tells nobody."""


def briefly(notify: Notify, most: int = 10) -> Notify:
    """Pass on the first messages only: a folder can hold thousands of files."""
    told = count(1)

    def notify_briefly(message: str) -> None:
        if (number := next(told)) <= most + 1:
            notify(message if number <= most else "The choices for further files are not shown.")

    return notify_briefly


@dataclass(frozen=True)
class Hints:
    """A column or a sheet is given by its name, in any case, or its position, counted from 1."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    sheet: str | int | None = None
    text_columns: Sequence[str] = ()
    field_columns: Sequence[str] = ()
    label_column: str | None = None
    id_column: str | None = None
    date_column: str | None = None
    label: str | Sequence[str] | None = None  # of every document
    label_separator: str | None = None
    multilabel: bool = False
    fields: Sequence[str] = ()  # the model's, each of which needs a column of its name

    def __post_init__(self) -> None:
        if self.format is not None and self.format not in FORMATS:
            raise InputError(f"--format takes one of {', '.join(FORMATS)}, not {self.format!r}.")
        if self.encoding is not None:
            check_encoding(self.encoding)
        if self.delimiter in ("tab", r"\t"):  # a real tab is hard to type in a shell
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InputError(f"--delimiter takes one character or 'tab', not {self.delimiter!r}.")
        if self.label is not None and self.label_column is not None:
            raise InputError("Give either --label or --label-column, not both.")

    @property
    def columns(self) -> list[str]:
        """Every column that was asked for."""
        single = [self.label_column, self.id_column, self.date_column]
        return [*self.text_columns, *self.field_columns, *self.fields, *filter(None, single)]


DEFAULTS = Hints()
