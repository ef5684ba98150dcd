"""Cells written as CSV or JSON Lines, such that text stays text and numbers numbers."""

import json
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, BinaryIO

import orjson

from sqlnb.errors import InputError
from sqlnb.formats.contents import Row, SpelledNumber
from sqlnb.values import as_text

WriteCells = Callable[[list[Any]], object]

# A spreadsheet runs what starts with one of =+-@, unless it is only an amount like -1.234,50 €.
_FORMULA = r"\s*(?:[=@]|[+-](?![\d.,'\s$€£¥%]*+(?:[eE][+-]?\d+|[A-Z]{3})?\Z))"


def encode(text: str, terminal: bool) -> bytes:
    """For a terminal, what would steer it is escaped, in a way that is valid in JSON too."""
    if terminal:
        steering = r"[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
        text = re.sub(steering, lambda found: f"\\u{ord(found[0]):04x}", text)
    return text.encode(errors="backslashreplace")


def to_json(value: Any) -> str:
    try:
        return orjson.dumps(value, default=_as_spelled).decode()
    except TypeError:  # half an emoji, a huge integer or deep nesting
        try:
            return _piece_by_piece(value)
        except RecursionError:
            raise InputError("A record is nested too deep to be written. Flatten it.") from None


def _as_spelled(value: Any) -> Any:
    if isinstance(value, SpelledNumber | Decimal):
        return orjson.Fragment(getattr(value, "spelling", None) or str(value))
    return as_text(value)


def _piece_by_piece(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (f"{to_json(str(key))}:{to_json(inner)}" for key, inner in value.items())
        return "{" + ",".join(pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(to_json, value)) + "]"
    return json.dumps(value)


def json_writer(file: BinaryIO) -> Callable[[Row], object]:
    terminal = file.isatty()

    def write(row: Row) -> None:
        if not terminal:
            try:  # straight to bytes
                file.write(orjson.dumps(row, _as_spelled, orjson.OPT_APPEND_NEWLINE))
                return
            except TypeError:
                pass
        file.write(encode(to_json(row) + "\n", terminal))

    return write


def cell_text(cell: Any) -> str:
    """A tuple is a document's labels, parted as people part them; a list is JSON."""
    if isinstance(cell, tuple):
        texts = list(map(as_text, cell))
        return to_json(cell) if re.search("[|;,]|^\\[", "".join(texts)) else "|".join(texts)
    if isinstance(cell, SpelledNumber):
        return cell.spelling
    if isinstance(cell, Decimal):
        return str(cell)
    return to_json(cell) if isinstance(cell, list | dict) else as_text(cell)


def csv_writer(file: BinaryIO, delimiter: str, decimal_comma: bool) -> WriteCells:
    """By hand, as the csv module is several times slower and leaves a lone CR unquoted."""
    terminal = file.isatty()
    is_formula = re.compile(_FORMULA).match

    def field(cell: Any) -> str:
        if type(cell) is float:  # a probability, in every row
            text = as_text(cell).replace(".", ",") if decimal_comma else as_text(cell)
        else:
            text = cell if isinstance(cell, str) else cell_text(cell)
        if is_formula(text):
            text = "'" + text
        # Locales split at different delimiters, which would bare a formula that follows one.
        has_delimiter = "," in text or ";" in text or "\t" in text
        if has_delimiter or "\n" in text or '"' in text or "\r" in text:
            return '"' + text.replace('"', '""') + '"'
        return text

    def write(cells: list[Any]) -> None:
        file.write(encode(delimiter.join(map(field, cells)) + "\n", terminal))

    return write
