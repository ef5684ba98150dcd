"""Write the input's rows again, each with its prediction."""

import codecs
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from sqlnb.errors import InputError
from sqlnb.formats.atomic import atomic_file, writing
from sqlnb.formats.numbers import as_number, has_decimal_comma
from sqlnb.formats.recognize import extension
from sqlnb.formats.rows import Rows
from sqlnb.formats.source import AnyPath
from sqlnb.formats.table import Row, unique_names
from sqlnb.formats.writers import WriteCells, csv_writer, json_writer, xlsx_writer

Write = Callable[[Row, str | None, float | None], None]

_ADDED = ("predicted_label", "probability")
_JSON = ("json", "jsonl")


@contextmanager
def write_rows(output: AnyPath | None, rows: Rows) -> Iterator[Write]:
    """Yields `write(row, label, probability)`. With no `output`, rows go to standard output."""
    added = unique_names(_ADDED, taken=rows.columns)
    table = rows.reader.table if rows.reader else None
    decimal_comma = table is not None and has_decimal_comma(table)
    with ExitStack() as stack:
        if output is None or os.fspath(output) == "-":
            kind = ".jsonl" if rows.format in _JSON else ".csv"
            file = stack.enter_context(_standard_output())
        else:
            kind = _check_output(output, rows)
            file = stack.enter_context(atomic_file(output))
            if kind == ".csv" and _is_from_spreadsheet(rows):
                file.write(codecs.BOM_UTF8)  # without it, Excel garbles accents
        if kind in (".jsonl", ".ndjson"):
            yield _objects(file, rows, added)
        elif kind == ".xlsx":
            convert = partial(as_number, decimal_comma=decimal_comma)
            sheet = stack.enter_context(xlsx_writer(file))
            yield _cells(sheet, rows, added, convert if rows.format in ("csv", "tsv") else None)
        else:
            # The Excel that wrote semicolons would put a line of commas into one cell.
            delimiter = ";" if table and table.delimiter == ";" else ","
            writer = csv_writer(file, "\t" if kind == ".tsv" else delimiter, decimal_comma)
            yield _cells(writer, rows, added, None)


@contextmanager
def _standard_output() -> Iterator[BinaryIO]:
    with writing("standard output"):
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()


def _check_output(output: AnyPath, rows: Rows) -> str:
    if rows.reads(output):
        raise InputError(f"{output} is the input. Choose another --output.")
    kind = extension(Path(output))
    if kind not in (".csv", ".tsv", ".jsonl", ".ndjson", ".xlsx"):
        raise InputError(f"--output must end in .csv, .tsv, .jsonl or .xlsx, unlike {output}.")
    return kind


def _is_from_spreadsheet(rows: Rows) -> bool:
    return rows.format == "xlsx" or (rows.reader is not None and rows.reader.is_legacy_text)


def _objects(file: BinaryIO, rows: Rows, added: list[str]) -> Write:
    write_object = json_writer(file)
    as_it_came = rows.format in _JSON

    def write(row: Row, label: str | None, probability: float | None) -> None:
        row = dict(row) if as_it_came else {column: row.get(column) for column in rows.columns}
        clashes = added[0] in row or added[1] in row  # with a key that the first records lack
        names = unique_names(added, taken=row) if clashes else added
        row[names[0]], row[names[1]] = label, probability
        write_object(row)

    return write


def _cells(
    write_cells: WriteCells, rows: Rows, added: list[str], convert: Callable[[Any], Any] | None
) -> Write:
    titles = rows.reader.table.titles if rows.reader else None
    write_cells([*(titles or rows.columns), *added])
    known = set(rows.columns) if rows.format in _JSON else None

    def write(row: Row, label: str | None, probability: float | None) -> None:
        if known is not None and not known.issuperset(row):
            raise InputError(
                f"The key {min(row.keys() - known)!r} first appears far into the input, and has "
                "no column. Choose an --output that ends in .jsonl."
            )
        cells = map(row.get, rows.columns)
        write_cells([*(map(convert, cells) if convert else cells), label, probability])

    return write
