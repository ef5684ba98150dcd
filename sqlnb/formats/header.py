"""Turn a grid of cells into a table: its header may stand below a title, or be absent."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import Any

from sqlnb.formats.names import LABELS, TEXTS, count_words, fold, is_figure, last_word
from sqlnb.formats.options import Options
from sqlnb.formats.source import Source
from sqlnb.formats.table import Row, Table, peek, unique_names
from sqlnb.values import as_text

MAX_PREAMBLE = 50
MAX_COLUMNS = 16_384  # as in a spreadsheet

Grid = Iterator[tuple[int, list[Any]]]


def grid_table(grid: Grid, source: Source, options: Options, unit: str = "line") -> Table:
    """`grid` holds the rows that are not blank, each with its number."""
    first, grid = peek(grid)
    if not first:
        return Table([], iter(()))
    if max(map(len, first)) > MAX_COLUMNS:
        raise source.error(f"It has more than {MAX_COLUMNS:,} columns. Check its --delimiter.")
    rows = [[as_text(cell).strip() for cell in row] for row in first]
    position = None if options.header is False else _find_header(rows, source, options)
    remarks = []
    if position is None:
        header, titles, width = None, None, _usual([len(row) for row in rows])
        # Rows that are wider than others hold unquoted delimiters, and will be refused.
        width = min([width, *(len(row) for row in rows if len(row) > 1)])
        remarks.append("no header")
    else:
        number, header = next(islice(grid, position, None))
        titles, width = rows[position], len(header)
        if position:
            remarks.append(f"header in {unit} {number}, nothing above it read")
    padded = zip_longest(range(1, width + 1), titles or ())
    columns = unique_names(title or f"column_{place}" for place, title in padded)
    usual_width = sorted(map(len, rows))[len(rows) // 2]

    def records() -> Iterator[tuple[int, Row]]:
        for number, cells in grid:
            if len(cells) > width and _overflows(cells, width, usual_width):
                raise source.error(
                    f"This row has {len(cells)} fields, but the table has {width}. Put quotes "
                    "around a text that holds the delimiter, or give the right --delimiter "
                    "(or --format lines, for one text a line).",
                    number,
                )
            if cells != header or width == 1:  # a header that is repeated is no record
                yield number, dict(zip(columns, cells, strict=False))

    sample, all_records = peek(records())
    return Table(columns, all_records, sample, unit, titles, remarks=remarks)


def _overflows(cells: list[str], width: int, usual_width: int) -> bool:
    """Empty fields at the end are harmless, unless the row also looks like a text cut in two."""
    is_cut = len(cells) > usual_width and any(c[:1] == " " and c.strip() for c in cells[1:])
    return is_cut or bool("".join(cells[width:]).strip())


def _usual(numbers: list[int]) -> int:
    counts = Counter(numbers)
    return max(counts, key=lambda number: (counts[number], number))


def _find_header(rows: list[list[str]], source: Source, options: Options) -> int | None:
    if [fold(cell[:200]) for cell in rows[0]] == ["text"]:
        return 0
    top = rows[:MAX_PREAMBLE]
    filled = [sum(map(bool, row)) for row in rows]
    # One less will do, as the column of row numbers often has no name; but a title is one cell.
    usual = _usual(filled[len(filled) // 2 :])
    least = max(usual - 1, min(usual, 2))
    full = [place for place in range(len(top)) if filled[place] >= least]

    asked = {fold(name) for name in options.columns if not name.removeprefix("column_").isdecimal()}
    for place, row in enumerate(top):
        names = {fold(cell[:200]) for cell in row}
        if asked and asked <= names and (place >= full[0] if full else True):
            return place
        if names & TEXTS and names & LABELS and (place == 0 or _could_be_header(rows, place)):
            return place

    first = full[0] if full else 0
    for place in full:  # details of an export may stand above, in rows narrower than the header
        familiar = any(last_word(cell) in TEXTS | LABELS for cell in top[place] if _is_name(cell))
        is_first = place == first or max(filled[:place]) < filled[place]
        if familiar and is_first and _could_be_header(rows, place):
            return place
    first = next((place for place in full if filled[place] > 2), first) if usual > 2 else first
    if options.header or asked:
        return first
    verdict = _is_header(rows, first)
    if verdict is None:
        shown = ", ".join(repr(cell[:30]) for cell in rows[first][:8])
        raise source.error(f"Is the row {shown} a header? Say --header or --no-header.")
    return first if verdict else None


def _is_name(cell: str) -> bool:
    return len(cell) <= 40 and count_words(cell) <= 3 and not cell.endswith((".", "!", "?"))


def _columns_below(rows: list[list[str]], place: int) -> Iterator[tuple[str, list[str]]]:
    """Each filled cell of a row, with the filled cells below it."""
    below = rows[place + 1 :]
    if below.count(rows[place]) <= 1 + len(below) // 10:  # joined exports repeat their header
        below = [row for row in below if row != rows[place]]
    for index, cell in enumerate(rows[place]):
        if cell:
            yield cell, [row[index] for row in below if index < len(row) and row[index]]


def _could_be_header(rows: list[list[str]], place: int) -> bool:
    """A header holds no figures, and no value of its own columns."""
    return not any(is_figure(cell) or cell in cells for cell, cells in _columns_below(rows, place))


def _is_header(rows: list[list[str]], place: int) -> bool | None:
    """Judge a row of unfamiliar names by how it differs from those below. None: cannot tell."""
    row = rows[place]
    if len(row) > 1 and [cell for cell in row if cell] == [*map(str, range(sum(map(bool, row))))]:
        return True  # how pandas names columns that have no names
    if not _could_be_header(rows, place):
        return False
    columns = [(cell, cells) for cell, cells in _columns_below(rows, place) if cells]
    if any(all(map(is_figure, cells)) for _, cells in columns):
        return True
    # In a column whose values all repeat, one that stands alone is likely to be its name.
    stands_alone = any(
        len(cells) >= 10 and min(Counter(cells).values()) > 1 for _, cells in columns
    )
    if not all(map(_is_name, row)):
        return None if stands_alone else False
    shorter = any(
        2 * count_words(cell) * len(cells) < sum(map(count_words, cells)) for cell, cells in columns
    )
    if len(row) == 1:
        return None if shorter and count_words(row[0]) == 1 else False
    return True if shorter or stands_alone else None
