"""JSON Lines, and JSON arrays of objects."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

import orjson

from sqlnb.errors import InputError
from sqlnb.formats.contents import Contents, Row, SpelledNumber, cell, items, nested_paths, peek
from sqlnb.formats.detect.names import LABELS, TEXTS, fold
from sqlnb.formats.hints import AnyPath, Hints
from sqlnb.formats.input_file import InputFile

MAX_JSON = 500_000_000  # characters of an array, which is read whole

_EXACT = frozenset([str, int, bool, type(None)])
_SPACE = re.compile(r"\s*")


def _number(spelling: str) -> float:
    number = float(spelling)
    return number if repr(number) == spelling else SpelledNumber(spelling)


# orjson rounds long integers, and refuses the NaN and the half emojis that Python writes.
_DECODER = json.JSONDecoder(parse_float=_number, parse_constant=SpelledNumber)


def json_lines(file: AnyPath | IO[bytes]) -> Iterator[tuple[int, Any]]:
    """Each line's value, or each item of an array, numbered. Numbers keep about 19 digits."""
    opened = InputFile(file)
    return _values(opened, _unit(opened), spelled=False)


def read_json(file: InputFile, hints: Hints) -> Contents:
    """Either layout, as each is often saved under the other's extension."""
    unit = _unit(file)
    sample, records = peek(_objects(_values(file, unit, spelled=True), file, unit))
    if len(sample) == 1 and (wrapped := _frame(sample[0]) or _wrapped(sample[0], file, hints)):
        unit = "record"
        sample, records = peek(_objects(enumerate(wrapped, 1), file, unit))
    columns = list(dict.fromkeys(key for row in sample for key in row))
    return Contents(columns, records, sample, unit, nested_paths(sample))


def _unit(file: InputFile) -> str:
    """A file whose first line is a whole object has a record a "line"."""
    first, end, _ = file.head.lstrip().partition("\n")
    is_open = end and first.startswith("{") and not first.rstrip().endswith("}")
    return "record" if first.startswith("[") or is_open else "line"


def _frame(whole: Row) -> list[Any] | None:
    """The rows of a data frame that was saved by columns."""
    columns = list(whole.values())
    if {"columns", "data"} <= whole.keys() <= {"columns", "data", "index"}:
        names = list(map(str, items(whole["columns"])))
        return [dict(zip(names, items(row), strict=False)) for row in items(whole["data"])]
    if all(isinstance(cells, dict) and all(map(str.isdecimal, cells)) for cells in columns):
        numbers = dict.fromkeys(number for cells in columns for number in cells)
        return [{key: cells.get(number) for key, cells in whole.items()} for number in numbers]
    are_lists = all(
        type(cells) is list and cells and type(cells[0]) is not dict for cells in columns
    )
    if are_lists and len(set(map(len, columns))) == 1:
        return [dict(zip(whole, row, strict=True)) for row in zip(*columns, strict=True)]
    return None


def _wrapped(whole: Row, file: InputFile, hints: Hints) -> list[Any] | None:
    """The objects within that look more like records than it does, as in {"data": [...]}."""

    def likeness(record: Any) -> int:
        if not isinstance(record, dict):
            return 0
        keys = {fold(key) for key, value in record.items() if isinstance(value, str)}
        asked = any(isinstance(cell(record, column), str) for column in hints.text_columns)
        return 4 * asked + (1 + ("text" in keys) + bool(keys & LABELS) if keys & TEXTS else 0)

    if len(whole) > 2 and all(map(likeness, whole.values())):  # each under its id
        return list(whole.values())
    objects = [whole]
    for outer in objects:
        objects += [value for value in outer.values() if isinstance(value, dict)]
    pairs = (pair for outer in objects for pair in outer.items())
    lists = [(key, v) for key, v in pairs if v and type(v) is list and isinstance(v[0], dict)]
    best = max((likeness(records[0]) for _, records in lists), default=0)
    found = [(key, records) for key, records in lists if likeness(records[0]) == best]
    if max(map(likeness, objects)) >= max(best, 1):
        return None
    if len(found) > 1 and best:
        keys = ", ".join(repr(key) for key, _ in found[:5])
        raise file.error(f"It holds several lists of records: {keys}. Save one by itself.")
    return found[0][1] if len(found) == 1 else None


def _objects(
    values: Iterable[tuple[int, Any]], file: InputFile, unit: str
) -> Iterator[tuple[int, Row]]:
    for number, value in values:
        if isinstance(value, dict):
            yield number, value
        elif isinstance(value, str):
            yield number, {"text": value}
        else:
            problem = 'A record must be an object, like {"text": "...", "label": "..."}.'
            raise file.error(problem, number, unit)


def _values(file: InputFile, unit: str, spelled: bool) -> Iterator[tuple[int, Any]]:
    if unit == "record":
        return enumerate((item for value in _run_of_values(file) for item in items(value)), 1)
    return _line_values(file, spelled)


def _line_values(file: InputFile, spelled: bool) -> Iterator[tuple[int, Any]]:
    """orjson is twice as fast, and reads for as long as no number's spelling can be lost."""
    is_quick = True
    for number, line in enumerate(file.lines(), 1):
        if is_quick:
            try:
                value = orjson.loads(line)
            except orjson.JSONDecodeError:
                pass
            else:
                is_flat = type(value) is dict and _EXACT.issuperset(map(type, value.values()))
                if is_quick := is_flat or not spelled:
                    yield number, value
                    continue
        try:
            yield number, _DECODER.decode(line)
        except (ValueError, RecursionError) as error:
            if line.strip():
                raise _invalid(file, error, number) from None


def _run_of_values(file: InputFile) -> Iterator[Any]:
    """One array, or several in a row, as jq and paging clients write them."""
    text, end = file.read(MAX_JSON), 0
    try:
        while (space := _SPACE.match(text, end)) and space.end() < len(text):
            value, end = _DECODER.raw_decode(text, space.end())
            yield value
    except (ValueError, RecursionError) as error:
        raise _invalid(file, error, getattr(error, "lineno", None)) from None


def _invalid(file: InputFile, error: Exception, line: int | None) -> InputError:
    if isinstance(error, RecursionError):
        return file.error("This JSON is nested too deep. Flatten it.", line)
    cause = getattr(error, "msg", "a number is too long").removesuffix(" starting at")
    return file.error(f"This is not valid JSON ({cause}). Mend it, if it is meant to be.", line)
