"""One file of any format, with its columns chosen."""

from collections.abc import Callable, Iterator

from sqlnb.errors import InputError
from sqlnb.formats.columns import Columns, choose_columns, spare_columns
from sqlnb.formats.delimited import read_delimited
from sqlnb.formats.json_records import read_json
from sqlnb.formats.options import Options
from sqlnb.formats.plain import read_fasttext, read_lines, read_text
from sqlnb.formats.recognize import recognize
from sqlnb.formats.source import AnyPath, Source
from sqlnb.formats.table import Row, Table
from sqlnb.formats.workbook import read_workbook
from sqlnb.values import MAX_DOCUMENT, as_text


def _read_mail(source: Source, options: Options, format: str) -> Table:
    from sqlnb.formats import mail  # the email package is slow to import

    return (mail.read_mbox if format == "mbox" else mail.read_eml)(source, options)


_READERS: dict[str, Callable[[Source, Options], Table]] = {
    "csv": read_delimited,
    "tsv": read_delimited,
    "jsonl": read_json,
    "json": read_json,
    "xlsx": read_workbook,
    "fasttext": read_fasttext,
    "text": read_text,
    "lines": read_lines,
    "eml": lambda source, options: _read_mail(source, options, "eml"),
    "mbox": lambda source, options: _read_mail(source, options, "mbox"),
}


class Reader:
    """`plain` is how to read plain text, "text" or "lines"; None if the file must hold labels."""

    def __init__(self, path: AnyPath, options: Options, plain: str | None) -> None:
        self.source = source = Source(path, options.encoding)
        self._options = options
        self.format = recognize(source, options, plain)
        if options.sheet is not None and self.format != "xlsx":
            raise source.error("It is not a workbook. Leave out --sheet.")
        self.table = table = _READERS[self.format](source, options)
        has_labels = not table.fixed or "label" in table.columns or options.label_column
        if plain is None and not has_labels and source.start.strip():
            raise source.error("Such a file holds no labels. Give it a --label.")
        self.columns = Columns([])
        if table.fixed or table.sample:
            try:
                self.columns = choose_columns(table, options, needs_label=plain is None)
            except InputError as error:
                raise source.error(str(error)) from None
        if spare := spare_columns(table, self.columns):
            table.records = self._unshifted(table.records, spare)

    def _unshifted(
        self, records: Iterator[tuple[int, Row]], spare: list[str]
    ) -> Iterator[tuple[int, Row]]:
        for number, row in records:
            if any(row.get(column, "").strip() for column in spare):
                raise self.error(
                    "This row runs on past the last named column. Put quotes around a text that "
                    "holds the delimiter, or give that column a name in the header.",
                    number,
                )
            yield number, row

    @property
    def is_legacy_text(self) -> bool:
        """Whether it is text in another encoding than plain UTF-8."""
        return self.format not in ("xlsx", "eml", "mbox") and self.source.encoding != "utf-8"

    def choices(self) -> str | None:
        """What was decided for the user, if anything."""
        said = list(self.table.remarks)
        guessed = self.is_legacy_text and not self._options.encoding
        if guessed and not self.source.encoding.startswith("utf"):
            said.append(f"encoding {self.source.encoding}")
        if not self.table.fixed:
            if self.columns.texts and not self._options.text_columns:
                said.append(f"text from {' + '.join(map(repr, self.columns.texts))}")
            if self.columns.label is not None and self._options.label_column is None:
                said.append(f"label from {self.columns.label!r}")
        return f"{self.source.name}: {'; '.join(said)}." if said else None

    def text(self, number: int, row: Row) -> str:
        columns = self.columns.texts
        text = row.get(columns[0]) if len(columns) == 1 else None
        if not isinstance(text, str):
            cells = [row.get(column) for column in columns]
            if any(isinstance(cell, list | dict) for cell in cells):
                problem = "The text is a list or an object. Choose another --text-column."
                raise self.error(problem, number)
            text = "\n".join(filter(None, map(as_text, cells)))
        if len(text) > MAX_DOCUMENT:
            raise self.error(f"A document is limited to {MAX_DOCUMENT:,} characters.", number)
        return text

    def error(self, problem: str, number: int) -> InputError:
        return self.source.error(problem, number, self.table.unit)
