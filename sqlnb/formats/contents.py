"""The one shape that every format is read into."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, TypeAlias, TypeVar

from sqlnb.values import as_text

Row: TypeAlias = dict[str, Any]

DELETED = "<deleted>"  # a key that is true in a row which its file marks as deleted
SAMPLE_ROWS = 1000
_SAMPLE_CHARACTERS = 2_000_000
_Record = TypeVar("_Record", list[Any], Row)


class SpelledNumber(float):
    """A JSON number that a float would hand back otherwise, such as 12.50 or 1e3."""

    def __init__(self, spelling: str) -> None:
        self.spelling = spelling


@dataclass
class Contents:
    columns: list[str]  # unique keys into the rows
    records: Iterator[tuple[int, Row]]  # each row with its number in the file
    sample: list[Row] = field(default_factory=list)  # the first rows, to choose columns by
    unit: str = "line"  # what the numbers count
    nested: list[str] = field(default_factory=list)  # further names that `cell` can look up
    titles: list[str] | None = None  # the header as written, with its blanks and repeats
    header_at: int | None = None  # its number
    delimiter: str | None = None  # of a CSV
    sheet: str | None = None  # of a workbook
    fixed: bool = False  # the format itself says what is "text" and what is "label"
    remarks: list[str] = field(default_factory=list)  # what was decided in reading it

    def texts(self, column: str) -> list[str]:
        """The column's filled cells in the sample."""
        values = (value for row in self.sample for value in items(cell(row, column)))
        texts = (as_text(value).strip() for value in values if not isinstance(value, dict))
        return [text for text in texts if text]


def cell(row: Row, column: str) -> Any:
    """By its key, or by a dotted path. A path takes every item of a list, or one by its index."""
    if column in row or "." not in column:
        return row.get(column)
    found: list[Any] = [row]
    steps = column.split(".")
    several = False
    while steps and found:
        step = steps.pop(0)
        if step.isdecimal() and isinstance(found[0], list):
            found = [value for each in found for value in items(each)[int(step) :][:1]]
            continue
        several |= any(isinstance(each, list) for each in found)
        objects = [value for each in found for value in items(each) if isinstance(value, dict)]
        while steps and not any(step in each for each in objects):  # a key may hold dots too
            step += "." + steps.pop(0)
        found = [each[step] for each in objects if step in each]
    found = [_plain(each) if _is_rich_text(each) else each for each in found]
    values = [value for each in found for value in items(each)]
    return values if several and len(values) > 1 else found[0] if found else None


def _is_rich_text(value: Any) -> bool:
    return isinstance(value, dict) and value.get("type") == "doc" and "content" in value


def _plain(rich_text: Row) -> str:
    """The words of a tree of paragraphs, as Jira writes a description."""
    pieces, waiting = [], [rich_text]
    while waiting:
        if isinstance(node := waiting.pop(), dict):
            pieces.append(as_text(node.get("text", "\n")))
            waiting += reversed(items(node.get("content")))
    return "".join(pieces).strip()


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def nested_paths(sample: list[Row], depth: int = 6) -> list[str]:
    """The dotted paths to the values and the named objects within objects, the shallowest first."""
    paths: dict[str, None] = {}
    level = [(key, value) for row in sample for key, value in row.items()]
    for _ in range(depth):
        level = [
            (f"{path}.{key}", inner)
            for path, value in level
            if isinstance(value, list | dict)
            for item in items(value)[:20]
            # A span's label is about some words, and not about the document.
            if isinstance(item, dict) and len(item) <= 1000 and not {"start", "end"} <= item.keys()
            for key, inner in item.items()
        ]
        for path, value in level:
            if not isinstance(value, dict) or "name" in value or _is_rich_text(value):
                paths[path] = None
    return list(paths)[:2000]


def peek(
    records: Iterator[tuple[int, _Record]],
) -> tuple[list[_Record], Iterator[tuple[int, _Record]]]:
    """The first rows, and all the records again from the start."""
    first: list[tuple[int, _Record]] = []
    size = 0
    for number, row in records:
        first.append((number, row))
        cells = row.values() if isinstance(row, dict) else row
        size += sum(map(_size, cells))
        if len(first) == SAMPLE_ROWS or (size > _SAMPLE_CHARACTERS and len(first) > 3):
            break
    return [row for _, row in first], chain(first, records)


def _size(value: Any, depth: int = 3) -> int:
    if depth and isinstance(value, list | dict):
        inner = value.values() if isinstance(value, dict) else value
        return sum(_size(each, depth - 1) for each in inner)
    return 10 + (len(value) if isinstance(value, str) else 0)


def unique_names(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Number the names that are taken, in any case: a second "note" becomes "note_2"."""
    used = {name.strip().casefold(): 1 for name in taken}
    unique = []
    for name in names:
        candidate = name
        while candidate.casefold() in used:
            used[name.casefold()] += 1
            candidate = f"{name}_{used[name.casefold()]}"
        used[candidate.casefold()] = 1
        unique.append(candidate)
    return unique
