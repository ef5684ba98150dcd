"""A program that turns the workbook on standard input into pickled rows on standard output.

The parser lays out every cell between a sheet's corners, and copies a shared text into each cell
that shows it, so a tiny file can ask for gigabytes. It cannot be stopped, and aborts if it does
not get them. Hence a process of its own, with a limit.
"""

import io
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any


def main(memory: int, wanted: list[str]) -> None:
    """Write the visible sheets' names, then (name, rows) for each batch of the wanted ones."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):  # a lower limit is in force
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
            resource.setrlimit(resource.RLIMIT_FSIZE, (memory, memory))  # for all sheets together
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    names = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    _send(names)
    for name in [name for name in names if name in wanted or not wanted]:
        rows = _filled_rows(workbook.get_sheet_by_name(name, load_merged_cells=False))
        while batch := list(islice(rows, 200)):
            _send((name, batch))


def _send(value: object) -> None:
    sys.stdout.buffer.write(pickle.dumps(value))
    sys.stdout.buffer.flush()


def _filled_rows(sheet: Any) -> Iterator[tuple[int, list[Any]]]:
    """Each with its number, and without the empty cells at its end."""
    for number, cells in enumerate(
        sheet.iter_rows(preserve_errors=True) if sheet.height else (), 1
    ):
        if cells.count("") < len(cells) and any(str(cell).strip() for cell in cells):
            while cells[-1] == "":
                cells.pop()
            yield number, [cell if type(cell) is str else _plain(cell) for cell in cells]


def _plain(cell: Any) -> Any:
    """A sheet stores 42 as 42.0. An error is the text that it shows, such as #N/A."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 1e15 else cell
    return getattr(cell, "value", cell)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
