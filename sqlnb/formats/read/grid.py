"""Turn a grid of cells, from a CSV or a sheet, into rows with named columns."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import Any

from sqlnb.errors import InputError
from sqlnb.formats.contents import Contents, Row, peek, unique_names
from sqlnb.formats.detect.header import find_header
from sqlnb.formats.hints import Hints
from sqlnb.formats.input_file import InputFile
from sqlnb.values import as_text

MAX_COLUMNS = 16_384  # as in a spreadsheet

Grid = Iterator[tuple[int, list[Any]]]


def grid_contents(grid: Grid, file: InputFile, hints: Hints, unit: str = "line") -> Contents:
    """`grid` holds the rows that are not blank, each with its number."""
    first, grid = peek(grid)
    if not first:
        return Contents([], iter(()))
    if max(map(len, first)) > MAX_COLUMNS:
        raise file.error(f"It has more than {MAX_COLUMNS:,} columns. Check its --delimiter.")
    rows = [[as_text(cell).strip() for cell in row] for row in first]
    try:
        span = find_header(rows, hints)
    except InputError as error:
        raise file.error(str(error)) from None
    header = list(islice(grid, span.start, span.stop))
    if header:
        titles, width = rows[span.start], len(rows[span.start])
        remarks = [f"header in {unit} {header[0][0]}, nothing above it read"] * (span.start > 0)
        remarks += [f"{unit} {number} taken for part of the header" for number, _ in header[1:]]
    else:
        whole = [row for row in first if len(row) > 1 and not _is_cut(row)] or first
        widths = Counter(map(len, whole))
        width = max(widths, key=lambda width: (widths[width], width))
        titles, remarks = None, ["no header"]
    padded = zip_longest(range(1, width + 1), titles or ())
    columns = unique_names(title or f"column_{place}" for place, title in padded)
    usual_width = sorted(map(len, rows))[len(rows) // 2]
    repeats = [cells for _, cells in header if width > 1]  # joined exports repeat their header

    def records() -> Iterator[tuple[int, Row]]:
        for number, cells in grid:
            # Empty fields at the end are harmless, unless the row looks like a text cut in two.
            if len(cells) > width and (
                "".join(cells[width:]).strip() or (len(cells) > usual_width and _is_cut(cells))
            ):
                raise file.error(
                    f"This row has {len(cells)} fields, but the table has {width}. Put quotes "
                    "around a text that holds the delimiter, or give the right --delimiter "
                    "(or --format lines, for one text a line).",
                    number,
                )
            if cells not in repeats:
                yield number, dict(zip(columns, cells, strict=False))

    sample, all_records = peek(records())
    header_at = header[0][0] if header else None
    return Contents(
        columns, all_records, sample, unit, titles=titles, header_at=header_at, remarks=remarks
    )


def _is_cut(cells: list[Any]) -> bool:
    return any(isinstance(cell, str) and cell[:1] == " " and cell.strip() for cell in cells[1:])
