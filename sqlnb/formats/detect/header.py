"""Which rows of a grid name its columns: they may stand below a title, or be absent.

A header is a row that is unlike those below it. It holds no figures, and no value of its own
columns.
"""

import re
from collections import Counter

from sqlnb.errors import InputError
from sqlnb.formats.detect.names import LABELS, TEXTS, count_words, fold, is_figure, last_word
from sqlnb.formats.hints import Hints

MAX_PREAMBLE = 100
# How a header's last row reads in Qualtrics and SurveyMonkey, or as a rule of dashes.
_LAST_ROW = re.compile(r'\{"ImportId"|(?:.*\t)?Open-Ended Response(?:\t|\Z)|\t?:?---[-+:\t]*\Z')

Cells = list[str]
Column = tuple[str, Cells]  # a cell, with the filled cells below it


def find_header(rows: list[Cells], hints: Hints) -> range:
    """The header's positions among these trimmed rows; empty if there is none."""
    start = None if hints.header is False else _first_row(rows, hints)
    if start is None:
        return range(0)
    for place, row in enumerate(rows[start + 1 : start + 3], start + 1):
        if len(rows[start]) > 1 and _LAST_ROW.match("\t".join(row)):
            return range(start, place + 1)
    return range(start, start + 1 + (len(rows) > start + 3 and _goes_on(rows, start + 1)))


def _first_row(rows: list[Cells], hints: Hints) -> int | None:
    """Titles and an export's details are narrower than the table. One column may lack a name."""
    if [fold(cell[:200]) for cell in rows[0]] == ["text"]:
        return 0
    filled = [sum(map(bool, row)) for row in rows]
    later = Counter(filled[len(filled) // 2 :])
    usual = max(later, key=lambda size: ((later[size] - 1) * (size - 1), later[size], size))
    asked = {fold(name) for name in hints.columns if not name.removeprefix("column_").isdecimal()}
    for place, row in enumerate(top := rows[:MAX_PREAMBLE]):
        names = {fold(cell[:200]) for cell in row}
        if (asked and asked <= names and filled[place] >= usual - 1) or (
            names & TEXTS and names & LABELS and (not place or _could_be_header(rows, place))
        ):
            return place
    for place, row in enumerate(top):
        is_widest = filled[place] > max([usual - 2, min(usual, 2) - 1, *filled[:place]])
        familiar = (last_word(cell) in TEXTS | LABELS for cell in row if _is_name(cell))
        if is_widest and any(familiar) and _could_be_header(rows, place):
            return place
    start = next((at for at in range(len(top)) if filled[at] >= max(usual - 1, min(usual, 3))), 0)
    return start if hints.header or asked or _is_header(rows, start) else None


def _is_header(rows: list[Cells], place: int) -> bool:
    """Judge a row of unfamiliar names by how it differs from those below."""
    row = rows[place]
    if len(row) > 1 and [cell for cell in row if cell] == [*map(str, range(sum(map(bool, row))))]:
        return True  # how pandas names columns that have no names
    if not _could_be_header(rows, place):
        return False
    columns = [(cell, cells) for cell, cells in _columns(rows, place) if cell and cells]
    labels = [(cell, cells) for cell, cells in columns if len(row) > 1 and _recur(cells, 2 / 3)]
    named = all(map(_is_name, row))
    shorter = any(2 * count_words(c) * len(cs) < sum(map(count_words, cs)) for c, cs in columns)
    questions = sum(_form(cell)[0] for cell, _ in columns)  # data has one at most, its text
    if (
        any(all(map(is_figure, cells)) for _, cells in columns)
        or any(_form(cell) not in map(_form, cells) for cell, cells in labels)
        or (any(map(_asks, columns)) and (labels or questions > 1))
        or (named and len(row) > 1 and (shorter or labels))
    ):
        return True
    is_unsure = named if len(row) > 1 else named and shorter and count_words(row[0]) == 1
    if is_unsure or any(_recur(cells, 1) for _, cells in labels):
        shown = ", ".join(repr(cell[:30]) for cell in row[:8])
        raise InputError(f"Is the row {shown} a header? Say --header or --no-header.")
    return False


def _goes_on(rows: list[Cells], place: int) -> bool:
    """Whether a row has a sentence for a label, or no id or figure where all below have them."""
    columns = [(cell, cells) for cell, cells in _columns(rows, place) if len(cells) > 1]
    labels = [(cell, cells) for cell, cells in columns if cell and _recur(cells, 2 / 3)]
    odd = [cell for cell, cells in columns if not _is_code(cell) and all(map(_is_code, cells))]
    evidence = sum(1 if cell else 0.5 for cell in odd) + sum(map(_asks, labels))  # data has blanks
    return evidence >= (1 if labels else 2) and _could_be_header(rows, place)


def _columns(rows: list[Cells], place: int) -> list[Column]:
    below = rows[place + 1 :]
    if below.count(rows[place]) <= 1 + len(below) // 10:  # joined exports repeat their header
        below = [row for row in below if row != rows[place]]
    return [
        (cell, [row[index] for row in below if index < len(row) and row[index]])
        for index, cell in enumerate(rows[place])
    ]


def _could_be_header(rows: list[Cells], place: int) -> bool:
    columns = _columns(rows, place)
    return not any(is_figure(c) or c.lower() in map(str.lower, cells) for c, cells in columns)


def _recur(cells: Cells, share: float) -> bool:
    """Whether at least that share of three or more cells hold a value that comes again."""
    again = sum(count for count in Counter(cells).values() if count > 1)
    return len(cells) >= 3 and again >= share * len(cells)


def _asks(column: Column) -> bool:
    """A question above cells that are none, or a whole sentence above names."""
    cell, cells = column
    if cell.endswith(".") and count_words(cell) > 3:
        return all(map(_is_name, cells))
    return count_words(cell) > 1 and _form(cell)[0] and not any(_form(c)[0] for c in cells)


def _form(cell: str) -> tuple[bool, bool, bool]:
    return cell.endswith(("?", ":", "？")), cell[0].isupper(), count_words(cell) > 3


def _is_code(cell: str) -> bool:
    return is_figure(cell) or (cell.isascii() and " " not in cell and any(map(str.isdigit, cell)))


def _is_name(cell: str) -> bool:
    return len(cell) <= 40 and count_words(cell) <= 3 and not cell.endswith((".", "!", "?"))
