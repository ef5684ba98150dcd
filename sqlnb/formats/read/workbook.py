"""Spreadsheets: xlsx, xls and ods."""

import io
import pickle
import re
import subprocess
import sys
import tempfile
import weakref
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

from sqlnb.errors import InputError
from sqlnb.formats.contents import Contents
from sqlnb.formats.detect.header import MAX_PREAMBLE
from sqlnb.formats.detect.names import LABELS, TEXTS, fold, look_up
from sqlnb.formats.hints import Hints
from sqlnb.formats.input_file import InputFile
from sqlnb.formats.read import sheet_dump
from sqlnb.formats.read.grid import Grid, grid_contents

FREE_MEMORY = 350_000_000  # bytes that any workbook may take to read
MAX_MEMORY = 100  # past those, times its own size

_Batch = list[tuple[int, list[Any]]]


@dataclass
class _Sheet:
    familiarity: int  # of the best row that could be its header
    height: int = 0
    width: int = 0


def read_workbook(file: InputFile, hints: Hints) -> Contents:
    """Read the asked-for sheet, else the first with familiar column names, else the longest."""
    dump = _dump(file, hints.sheet)
    sheets: dict[str, _Sheet] = {}
    for name, batch in _batches(dump):
        sheet = sheets.get(name) or sheets.setdefault(name, _Sheet(_familiarity(batch, hints)))
        sheet.height += len(batch)
        sheet.width = max(sheet.width, *(len(cells) for _, cells in batch))
    if not sheets:
        return Contents([], iter(()))
    chosen = max(sheets, key=lambda name: sheets[name].familiarity)
    if sheets[chosen].familiarity < 2:
        chosen = max(sheets, key=lambda name: sheets[name].height)
    contents = grid_contents(_grid(dump, chosen, sheets.pop(chosen).width), file, hints, "row")
    contents.sheet = chosen
    if sheets:
        others = ", ".join(map(repr, sheets))
        contents.remarks.insert(0, f"sheet {chosen!r} only, not {others} (choose with --sheet)")
    return contents


def _familiarity(batch: _Batch, hints: Hints) -> int:
    asked = set(map(fold, hints.columns))
    rows = [{fold(str(cell)[:200]) for cell in cells} for _, cells in batch[:MAX_PREAMBLE]]
    return max(2 * len(row & asked) + bool(row & TEXTS) + bool(row & LABELS) for row in rows)


def _grid(dump: IO[bytes], sheet: str, width: int) -> Grid:
    for name, batch in _batches(dump):
        for number, cells in batch if name == sheet else ():
            yield number, cells + [""] * (width - len(cells))


def _batches(dump: IO[bytes]) -> Iterator[tuple[str, _Batch]]:
    end = dump.seek(0, io.SEEK_END)
    _names(dump)
    while dump.tell() < end:
        yield pickle.load(dump)


def _names(dump: IO[bytes]) -> list[str]:
    dump.seek(0)
    names: list[str] = pickle.load(dump)
    return names


def _dump(file: InputFile, asked: str | int | None) -> IO[bytes]:
    """What `sheet_dump` makes of every visible sheet, or of the one that is asked for."""
    with file.binary() as stream:
        data = stream.read()
    if data.startswith(b"PK"):
        _check_archive(file, data)
    dump = _run(file, data, [] if asked is None else [str(asked)])
    if asked is None or str(asked) in (names := _names(dump)):
        return dump
    if (found := look_up(str(asked), names)) is None:
        listed = ", ".join(f"{position} {name!r}" for position, name in enumerate(names[:30], 1))
        raise file.error(
            f"There is no sheet {str(asked)!r}. The sheets are {listed}. Choose with --sheet."
        )
    return _run(file, data, [found])


def _check_archive(file: InputFile, data: bytes) -> None:
    try:
        members = zipfile.ZipFile(io.BytesIO(data)).infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise _damaged(file, str(error)) from None
    if not any(member.filename.startswith(("xl", "content.xml")) for member in members):
        raise file.error(
            "This is a zip archive or a document, not a workbook. Unpack it, or save it as text."
        )
    file.check_expansion(sum(member.file_size for member in members))


def _run(file: InputFile, data: bytes, sheets: list[str]) -> IO[bytes]:
    memory = max(FREE_MEMORY, MAX_MEMORY * file.size)
    dump = tempfile.TemporaryFile()  # noqa: SIM115
    weakref.finalize(file, dump.close)
    command = [sys.executable, "-P", sheet_dump.__file__, str(memory), *sheets]
    done = subprocess.run(command, input=data, stdout=dump, stderr=subprocess.PIPE, check=False)
    cause = done.stderr.decode(errors="replace").strip()
    if done.returncode == 0:
        return dump
    if done.returncode == 1 and not re.search("MemoryError|limit|too large", cause):
        raise _damaged(file, cause.rpartition("\n")[2].split(": ", 1)[-1])
    raise file.error(
        f"Reading it takes more than the limit of {memory // 10**6:,} MB. Delete any stray cell "
        "far from the data, choose one --sheet, or save it as CSV."
    )


def _damaged(file: InputFile, cause: str) -> InputError:
    return file.error(
        f"This is not a workbook that can be read ({cause}). "
        "Save it again as xlsx with no password, or give the right --format."
    )
