"""Numbers as a CSV spells them: 1234.50, or where a comma marks decimals, 1.234,50."""

import re
from typing import Any

from sqlnb.formats.contents import Contents, cell
from sqlnb.formats.detect.names import is_figure

_WITH_POINT = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?"
_WITH_COMMA = r"-?(?:0|[1-9][0-9]*)(?:,[0-9]+)?|-?[1-9][0-9]{0,2}(?:\.[0-9]{3})+,[0-9]+"
_UNCLEAR = r"([^\d.,]{0,5}[1-9]\d{0,2})([.,])(\d{3})([^\d.,]{0,5})"  # 1.234 or $1,234
_MARKED = r"[^\d.,]{0,5}(?:\d[\d.,'\s]*)?\d([.,])(\d+)[^\d.,]{0,5}"


def has_decimal_comma(contents: Contents, column: str | None = None) -> bool:
    """As the column's amounts have it, else the file's. With none, semicolons stand for commas."""
    for columns in [column] if column else [], contents.columns:
        marks = [_decimal_mark(text) for name in columns for text in _strings(contents, name)]
        if any(marks):
            return marks.count(",") > marks.count(".")
    return contents.delimiter == ";"


def is_numeric(contents: Contents, column: str) -> bool:
    cells = contents.texts(column)
    return 2 * sum(map(is_figure, cells)) >= len(cells)


def settle(value: Any, decimal_comma: bool) -> Any:
    """An amount that could be read in two ways, spelled so that it can be read in one."""
    if not (isinstance(value, str) and (found := re.fullmatch(_UNCLEAR, value.strip()))):
        return value
    whole, mark, digits, unit = found.groups()
    return f"{whole}.{digits}0{unit}" if (mark == ",") == decimal_comma else whole + digits + unit


def _strings(contents: Contents, column: str) -> list[str]:
    values = (cell(row, column) for row in contents.sample)
    return [value.strip() for value in values if isinstance(value, str) and len(value) < 30]


def _decimal_mark(text: str) -> str | None:
    found = re.fullmatch(_MARKED, text)
    if not found or re.fullmatch(_UNCLEAR, text):
        return None
    if text.count(found[1]) == 1:
        return found[1]
    return {".": ",", ",": "."}[found[1]] if len(found[2]) == 3 else None  # 1.234.567, or a date


def as_number(value: Any, decimal_comma: bool) -> Any:
    """A CSV's "12.50" as a number; but "007" and a card's 16 digits would lose by it."""
    spelling = _WITH_COMMA if decimal_comma else _WITH_POINT
    if not (isinstance(value, str) and len(value) <= 15 and re.fullmatch(spelling, value)):
        return value
    return float(value.replace(".", "").replace(",", ".") if decimal_comma else value)
