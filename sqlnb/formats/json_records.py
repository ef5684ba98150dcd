"""JSON Lines, and a JSON array of objects."""

from collections.abc import Iterable, Iterator
from typing import Any

from sqlnb.formats.names import TEXTS, fold
from sqlnb.formats.options import Options
from sqlnb.formats.source import AnyPath, Source
from sqlnb.formats.table import Row, Table, peek

MAX_JSON = 500_000_000  # characters of an array, which is read whole
MAX_NESTING = 1024  # orjson's


def json_lines(path: AnyPath) -> Iterator[tuple[int, Any]]:
    """Each line's number and value. The file may be gzipped, and "-" is standard input."""
    return _line_values(Source(path))


def read_json(source: Source, options: Options) -> Table:
    """Either layout, as each is often saved under the other's extension."""
    first_line = source.head.lstrip().partition("\n")[0].rstrip()
    whole = first_line.startswith("[") or first_line == "{" or first_line.endswith("[")
    if whole:
        values: Iterable[Any] = _as_list(_parse(source.read(MAX_JSON), source))
        sample, records = peek(_objects(enumerate(values, 1), source, "record"))
    else:
        sample, records = peek(_objects(_line_values(source), source, "line"))
    if len(sample) == 1 and (wrapped := _wrapped_records(sample[0])):
        whole = True
        sample, records = peek(_objects(enumerate(wrapped, 1), source, "record"))
    columns = list(dict.fromkeys(key for row in sample for key in row))
    return Table(columns, records, sample, unit="record" if whole else "line")


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _wrapped_records(wrapper: Row) -> list[Any] | None:
    """The records of {"data": [...]}, as web services answer."""
    if any(fold(key) in TEXTS and isinstance(value, str) for key, value in wrapper.items()):
        return None
    lists = [value for value in wrapper.values() if value and isinstance(value, list)]
    lists = [value for value in lists if isinstance(value[0], dict)]
    return lists[0] if len(lists) == 1 else None


def _objects(
    values: Iterable[tuple[int, Any]], source: Source, unit: str
) -> Iterator[tuple[int, Row]]:
    for number, value in values:
        if isinstance(value, dict):
            yield number, value
        elif isinstance(value, str):
            yield number, {"text": value}
        else:
            problem = 'A record must be an object, like {"text": "...", "label": "..."}.'
            raise source.error(problem, number, unit)


def _line_values(source: Source) -> Iterator[tuple[int, Any]]:
    from orjson import JSONDecodeError, loads

    for number, line in enumerate(source.lines(), 1):
        try:
            yield number, loads(line)
        except JSONDecodeError:
            if line.strip():
                yield number, _parse(line, source, number)


def _parse(text: str, source: Source, line: int | None = None) -> Any:
    import json

    import orjson

    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        number, cause = line or error.lineno, error.msg
    if "depth" in cause:
        raise source.error(f"JSON may be nested {MAX_NESTING:,} deep at most.", number)
    try:
        return json.loads(text)  # takes NaN, which Python writes, and half an emoji
    except (ValueError, RecursionError):
        problem = f"This is not valid JSON ({cause}). Mend it, or give the right --format."
        raise source.error(problem, number) from None
