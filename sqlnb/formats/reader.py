"""One file of any format, with its columns chosen: the one way from a row to a document."""

from collections.abc import Iterator
from importlib import import_module
from typing import IO

from sqlnb.errors import InputError
from sqlnb.formats.contents import Contents, Row, cell
from sqlnb.formats.detect.columns import Columns, choose_columns
from sqlnb.formats.detect.format import detect_format
from sqlnb.formats.detect.misfits import shift_test
from sqlnb.formats.detect.numbers import has_decimal_comma, is_numeric, settle
from sqlnb.formats.hints import AnyPath, Hints
from sqlnb.formats.input_file import InputFile
from sqlnb.text.record import Document, from_columns
from sqlnb.values import MAX_DOCUMENT

# Each format's module and function. Some are slow to import, so none is until it is needed.
_READERS = {
    "csv": ("delimited", "read_delimited"),
    "tsv": ("delimited", "read_delimited"),
    "jsonl": ("json_records", "read_json"),
    "json": ("json_records", "read_json"),
    "xlsx": ("workbook", "read_workbook"),
    "parquet": ("parquet", "read_parquet"),
    "fasttext": ("plain", "read_fasttext"),
    "text": ("plain", "read_text"),
    "lines": ("plain", "read_lines"),
    "eml": ("mail", "read_eml"),
    "mbox": ("mail", "read_mbox"),
}


class Reader:
    """`plain` is how to read plain text, "text" or "lines"; None if the file must hold labels."""

    def __init__(self, given: AnyPath | IO[bytes], hints: Hints, plain: str | None) -> None:
        self.file = file = InputFile(given, hints.encoding)
        self._hints = hints
        self.format = detect_format(file, hints, plain)
        if hints.sheet is not None and self.format != "xlsx":
            raise file.error("It is not a workbook. Leave out --sheet.")
        module, function = _READERS[self.format]
        contents = getattr(import_module(f"sqlnb.formats.read.{module}"), function)(file, hints)
        self.contents: Contents = contents
        has_labels = not contents.fixed or "label" in contents.columns or hints.label_column
        if plain is None and not has_labels and file.start.strip():
            raise file.error("Such a file holds no labels. Give it a --label.")
        self.columns = Columns()
        if contents.fixed or contents.sample:
            try:
                self.columns = choose_columns(contents, hints, needs_label=plain is None)
            except InputError as error:
                raise file.error(str(error)) from None
        self._decimal_comma = {
            column: has_decimal_comma(contents, column)
            for column in self.columns.fields.values()
            if is_numeric(contents, column)
        }

    def __iter__(self) -> Iterator[tuple[int, Row, Document]]:
        """Each row with its number and its document; to be read once."""
        is_shifted = shift_test(self.contents, self.columns)
        texts = self.columns.texts
        only = texts[0] if len(texts) == 1 and not self.columns.fields else ""
        for number, row in self.contents.records:
            if is_shifted and is_shifted(row):
                raise self.error(
                    "This row runs on past the last named column. Put quotes around a text that "
                    "holds the delimiter, or give that column a name in the header.",
                    number,
                )
            document = row.get(only) if only else None
            if type(document) is not str or len(document) > MAX_DOCUMENT:
                try:
                    document = self._document(row)
                except InputError as error:
                    raise self.error(str(error), number) from None
            yield number, row, document

    def _document(self, row: Row) -> Document:
        texts = [cell(row, column) for column in self.columns.texts]
        if not self._hints.text_columns and any(isinstance(text, dict) for text in texts):
            raise InputError("The text is an object. Choose what to read with --text-column.")
        if sum(len(text) for text in texts if isinstance(text, str)) > MAX_DOCUMENT:
            raise InputError(f"A document is limited to {MAX_DOCUMENT:,} characters.")
        fields = {}
        for name, column in self.columns.fields.items():
            value, comma = cell(row, column), self._decimal_comma.get(column)
            fields[name] = value if comma is None else settle(value, comma)
        return from_columns([text for text in texts if text not in ("", None)], fields)

    @property
    def is_legacy_text(self) -> bool:
        """Whether it is text in another encoding than plain UTF-8."""
        is_text = self.format not in ("xlsx", "parquet", "eml", "mbox")
        return is_text and self.file.encoding != "utf-8"

    def choices(self, *more: str) -> str | None:
        """What was decided for the user, if anything."""
        said = list(self.contents.remarks)
        guessed = self.is_legacy_text and not self._hints.encoding
        if guessed and not self.file.encoding.startswith("utf"):
            said.append(f"encoding {self.file.encoding}")
        if not self.contents.fixed:
            if self.columns.texts and not self._hints.text_columns:
                said.append(f"text from {' + '.join(map(repr, self.columns.texts))}")
            if self.columns.labels and self._hints.label_column is None:
                said.append(f"label from {' + '.join(map(repr, self.columns.labels))}")
        for column, comma in self._decimal_comma.items():
            if any(settle(v := cell(row, column), comma) is not v for row in self.contents.sample):
                said.append(f"{'1.234' if comma else '1,234'} in {column!r} read as 1234")
        said += more
        return f"{self.file.name}: {'; '.join(said)}." if said else None

    def error(self, problem: str, number: int) -> InputError:
        return self.file.error(problem, number, self.contents.unit)
