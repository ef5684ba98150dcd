"""CSV and its relatives."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, filterfalse
from typing import Any

from sqlnb.formats.contents import Contents
from sqlnb.formats.detect.dialect import EXCEL_HINT, detect_dialect
from sqlnb.formats.hints import Hints
from sqlnb.formats.input_file import InputFile
from sqlnb.formats.read.grid import Grid, grid_contents
from sqlnb.values import MAX_DOCUMENT


def read_delimited(file: InputFile, hints: Hints) -> Contents:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DOCUMENT))
    dialect = detect_dialect(file, hints)
    contents = grid_contents(_grid(file, dialect), file, hints)
    contents.delimiter = dialect["delimiter"]
    if "quoting" in dialect:
        contents.remarks.append("quotes read as part of the text")
    return contents


def _grid(file: InputFile, dialect: dict[str, Any]) -> Grid:
    taken: list[str] = []  # the lines of the row that is being read
    lines, number = filterfalse(taken.append, file.lines()), 1  # all pass, and each is noted
    if re.match(EXCEL_HINT, file.head):
        next(lines)
        number = 2
    reader = csv.reader(lines, **dialect)
    while True:
        taken.clear()
        try:
            cells = next(reader, None)
        except csv.Error as error:
            if "field limit" in str(error):
                problem = (
                    f"A field is limited to {MAX_DOCUMENT:,} characters. Is a quote left open?"
                )
                raise file.error(problem, number) from None
            if (cells := _padded_row(taken, lines, dialect)) is None:
                raise file.error(
                    "A quoted field is not closed where it ends. Close it, and double the quotes "
                    "within it; or give the right --delimiter.",
                    number,
                ) from None
        if cells is None:
            return
        if cells and (cells[0].strip() or "".join(cells).strip()):
            yield number, cells
        number += len(taken)


def _padded_row(
    taken: list[str], lines: Iterator[str], dialect: dict[str, Any]
) -> list[str] | None:
    """The row, if its only fault is a space or a tab after a closing quote."""
    lenient: dict[str, Any] = dialect | {"strict": False}
    try:
        cells = next(csv.reader(chain(taken.copy(), lines), **lenient))
    except csv.Error:
        return None
    mark = re.escape(dialect["delimiter"])
    field = rf'(?> *"(?:[^"]|"")*+"[ \t]*?(?=[{mark}\r\n]|\Z)|(?!")[^{mark}\r\n]*)'
    return cells if re.fullmatch(rf"{field}(?:{mark}{field})*+\s*", "".join(taken)) else None
