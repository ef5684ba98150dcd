"""JSON Lines, and JSON arrays of objects."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, Any

import orjson

from sqlnb.errors import InputError
from sqlnb.formats.contents import Contents, Row, SpelledNumber, cell, items, nested_paths, peek
from sqlnb.formats.detect.names import TEXTS, fold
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
    """Each line's value, or each item of an array, numbered. The file may be gzipped."""
    opened = InputFile(file)
    return _values(opened, _unit(opened))


def read_json(file: InputFile, hints: Hints) -> Contents:
    """Either layout, as each is often saved under the other's extension."""
    unit = _unit(file)
    sample, records = peek(_objects(_values(file, unit), file, unit))
    asked = (cell(row, column) for row in sample[:1] for column in hints.text_columns)
    may_wrap = len(sample) == 1 and not any(isinstance(text, str) for text in asked)
    if may_wrap and (wrapped := _wrapped_records(sample[0])):
        unit = "record"
        sample, records = peek(_objects(enumerate(wrapped, 1), file, unit))
    columns = list(dict.fromkeys(key for row in sample for key in row))
    return Contents(columns, records, sample, unit, nested_paths(sample))


def _unit(file: InputFile) -> str:
    """A file whose first line is a whole object has a record a "line"."""
    first, end, _ = file.head.lstrip().partition("\n")
    is_open = end and first.startswith("{") and not first.rstrip().endswith("}")
    return "record" if first.startswith("[") or is_open else "line"


def _wrapped_records(wrapper: Row) -> list[Any] | None:
    """The records of {"data": [...]}, as web services answer, or of a data frame's columns."""
    values = list(wrapper.values())
    levels = [wrapper, *(value for value in values if isinstance(value, dict))]
    if any(map(_has_text, levels)):
        return None
    if {"columns", "data"} <= wrapper.keys() <= {"columns", "data", "index"}:
        names = list(map(str, items(wrapper["columns"])))
        return [dict(zip(names, items(row), strict=False)) for row in items(wrapper["data"])]
    lists = [value for level in levels for value in level.values() if value and type(value) is list]
    objects = [value for value in lists if isinstance(value[0], dict)]
    if len(found := [value for value in objects if _has_text(value[0])] or objects) == 1:
        return found[0]
    if all(isinstance(value, dict) and all(map(str.isdecimal, value)) for value in values):
        numbers = dict.fromkeys(number for value in values for number in value)
        return [{key: value.get(number) for key, value in wrapper.items()} for number in numbers]
    if lists == values and not objects and len(set(map(len, lists))) == 1:
        return [dict(zip(wrapper, row, strict=True)) for row in zip(*lists, strict=True)]
    return None


def _has_text(record: Row) -> bool:
    return any(fold(key) in TEXTS and isinstance(value, str) for key, value in record.items())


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


def _values(file: InputFile, unit: str) -> Iterator[tuple[int, Any]]:
    if unit == "record":
        return enumerate((item for value in _run_of_values(file) for item in items(value)), 1)
    return _line_values(file)


def _line_values(file: InputFile) -> Iterator[tuple[int, Any]]:
    lines: Iterator[tuple[int, str]] = enumerate(file.lines(), 1)
    for number, line in lines:  # twice as fast, for as long as nothing can have been rounded
        try:
            value = orjson.loads(line)
        except orjson.JSONDecodeError:
            value = None
        if type(value) is not dict or not _EXACT.issuperset(map(type, value.values())):
            lines = chain([(number, line)], lines)
            break
        yield number, value
    for number, line in lines:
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
    return file.error(
        f"This is not valid JSON ({cause}). Mend it, or give the right --format.", line
    )
