"""Cells written as a new xlsx workbook, such that text stays text and numbers numbers."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, BinaryIO

import xlsxwriter

from sqlnb.errors import InputError
from sqlnb.formats.write.cells import WriteCells, cell_text, encode

_DATE_FORMATS = {
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


@contextmanager
def xlsx_writer(file: BinaryIO) -> Iterator[WriteCells]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        settings = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        workbook = xlsxwriter.Workbook(file, settings)
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)
        styles = {kind: workbook.add_format({"num_format": f}) for kind, f in _DATE_FORMATS.items()}
        number = 0

        def write_cell(column: int, cell: Any) -> Any:
            if (
                type(cell) in styles and getattr(cell, "tzinfo", None) is None
            ):  # a sheet has no zones
                return sheet.write_datetime(number, column, cell, styles[type(cell)])
            if isinstance(cell, bool):
                return sheet.write_boolean(number, column, cell)
            if (
                isinstance(cell, float | int | Decimal) and -1e15 < cell < 1e15
            ):  # it keeps 15 digits
                return sheet.write_number(number, column, cell)
            text = encode(cell_text(cell), terminal=False).decode()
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
