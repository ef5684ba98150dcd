"""The one shape that every format is read into."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, TypeAlias, TypeVar

Row: TypeAlias = dict[str, Any]

SAMPLE_ROWS = 1000
_SAMPLE_CHARACTERS = 2_000_000
_Record = TypeVar("_Record", list[Any], Row)


@dataclass
class Table:
    columns: list[str]  # unique keys into the rows
    records: Iterator[tuple[int, Row]]  # each row with its number in the file
    sample: list[Row] = field(default_factory=list)  # the first rows, to choose columns by
    unit: str = "line"  # what the numbers count
    titles: list[str] | None = None  # the header as written, with its blanks and repeats
    delimiter: str | None = None  # of a CSV
    fixed: bool = False  # the format itself says what is "text" and what is "label"
    remarks: list[str] = field(default_factory=list)  # what was decided in reading it


def peek(
    records: Iterator[tuple[int, _Record]],
) -> tuple[list[_Record], Iterator[tuple[int, _Record]]]:
    """The first rows, and all the records again from the start."""
    first: list[tuple[int, _Record]] = []
    size = 0
    for number, row in records:
        first.append((number, row))
        cells = row.values() if isinstance(row, dict) else row
        size += sum(len(cell) for cell in cells if isinstance(cell, str))
        if len(first) == SAMPLE_ROWS or (size > _SAMPLE_CHARACTERS and len(first) > 3):
            break
    return [row for _, row in first], chain(first, records)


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
