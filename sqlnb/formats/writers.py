"""Cells written as CSV, JSON Lines or xlsx, such that text stays text and numbers numbers."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from typing import Any, BinaryIO

from sqlnb.errors import InputError
from sqlnb.formats.table import Row
from sqlnb.values import as_text

WriteCells = Callable[[list[Any]], None]

# A spreadsheet runs what starts with one of =+-@, unless it is only an amount like -1.234,50 €.
_FORMULA = r"\s*(?:[=@]|[+-](?![\d.,'\s$€£¥%]*+(?:[eE][+-]?\d+|[A-Z]{3})?\Z))"
_DATE_FORMATS = {
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


def encode(text: str, terminal: bool) -> bytes:
    """For a terminal, what would steer it is escaped, in a way that is valid in JSON too."""
    if terminal:
        steering = r"[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
        text = re.sub(steering, lambda found: f"\\u{ord(found[0]):04x}", text)
    return text.encode(errors="backslashreplace")


def to_json(value: Any) -> str:
    import orjson

    try:
        return orjson.dumps(value, default=str).decode()
    except TypeError:  # half an emoji, a huge integer or deep nesting
        import json

        try:
            return json.dumps(value, default=str)
        except RecursionError:
            raise InputError("A record is nested too deep to be written. Flatten it.") from None


def json_writer(file: BinaryIO) -> Callable[[Row], object]:
    terminal = file.isatty()
    return lambda row: file.write(encode(to_json(row) + "\n", terminal))


def _text(cell: Any) -> str:
    return to_json(cell) if isinstance(cell, list | dict) else as_text(cell)


def csv_writer(file: BinaryIO, delimiter: str, decimal_comma: bool) -> WriteCells:
    """By hand, as the csv module is several times slower and leaves a lone CR unquoted."""
    terminal = file.isatty()
    is_formula = re.compile(_FORMULA).match

    def field(cell: Any) -> str:
        text = cell if isinstance(cell, str) else _text(cell)
        if decimal_comma and isinstance(cell, float):
            text = text.replace(".", ",")
        if is_formula(text):
            text = "'" + text
        # Locales split at different delimiters, which would bare a formula that follows one.
        if any(map(text.__contains__, '\n,"\r;\t')):
            return '"' + text.replace('"', '""') + '"'
        return text

    def write(cells: list[Any]) -> None:
        file.write(encode(delimiter.join(map(field, cells)) + "\n", terminal))

    return write


@contextmanager
def xlsx_writer(file: BinaryIO) -> Iterator[WriteCells]:
    import tempfile

    import xlsxwriter

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        settings = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        workbook = xlsxwriter.Workbook(file, settings)
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)
        styles = {kind: workbook.add_format({"num_format": f}) for kind, f in _DATE_FORMATS.items()}
        number = 0

        def write_cell(column: int, cell: Any) -> Any:
            if type(cell) in styles:
                return sheet.write_datetime(number, column, cell, styles[type(cell)])
            if isinstance(cell, float | int) and abs(cell) < 1e15:  # a sheet keeps 15 digits
                return sheet.write(number, column, cell)
            text = encode(_text(cell), terminal=False).decode()
            if text.startswith("<r>") and text.endswith("</r>"):  # would pass as the sheet's XML
                text += " "
            return text and sheet.write_string(number, column, text)

        def write(cells: list[Any]) -> None:
            nonlocal number
            if any(write_cell(column, cell) for column, cell in enumerate(cells)):
                raise InputError(
                    f"Row {number + 1:,} does not fit a sheet, which holds 1,048,576 rows and "
                    "32,767 characters a cell. Choose an --output that ends in .csv or .jsonl."
                )
            number += 1

        try:
            yield write
        finally:
            try:
                workbook.close()
            except xlsxwriter.exceptions.FileCreateError as error:
                raise error.args[0] from None  # the OSError within
