"""A copy of an xlsx workbook, with cells added to the right of one sheet's rows.

The libraries that load and save a workbook drop what they do not know, such as charts and the
results of formulas. So every part is copied as it is, and only the sheet's XML is added to.
"""

import io
import posixpath
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from html import escape
from itertools import chain
from typing import Any, BinaryIO
from xml.etree import ElementTree

from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

from sqlnb.formats.contents import Contents, Row
from sqlnb.formats.input_file import InputFile
from sqlnb.formats.read.grid import MAX_COLUMNS
from sqlnb.formats.write.cells import cell_text

_DAMAGE = (zipfile.BadZipFile, zlib.error, ElementTree.ParseError, EOFError, KeyError, RuntimeError)
_ELEMENT = rb"<((?:\w+:)?)%b(?=[\s/>])([^>]*?)(?:/>|>(.*?)</\1%b>)"
_ROW = re.compile(_ELEMENT % (b"row", b"row"), re.DOTALL)
_CELL = re.compile(_ELEMENT % (b"c", b"c"), re.DOTALL)
_ATTRIBUTE = rb"""\s%b\s*=\s*["']([^"']*)["']"""
_REFERENCE, _STYLE, _SPANS = (re.compile(_ATTRIBUTE % name) for name in (b"r", b"s", b"spans"))
_MERGED = re.compile(rb'mergeCell ref="\w+:([A-Z]{1,3})(\d{1,7})"')
_NOT_IN_XML = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def workbook_kind(original: InputFile) -> str | None:
    """The extension that a copy must have; None for the formats that are not XML."""
    if not original.start.startswith(b"PK"):
        return None
    with _archive(original) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return None
        has_macros = b"sheet.macroEnabled.main" in archive.read("[Content_Types].xml")
    return ".xlsm" if has_macros else ".xlsx"


@contextmanager
def same_workbook(
    file: BinaryIO, original: InputFile, contents: Contents, added: list[str]
) -> Iterator[Callable[[int, Row, list[Any]], None]]:
    answers: dict[int, list[Any]] = {contents.header_at: added} if contents.header_at else {}
    yield lambda number, row, cells: answers.update({number: cells})
    with _archive(original) as archive, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as copy:
        sheet = _sheet_part(archive, contents.sheet)
        for member in archive.infolist():
            with copy.open(member.filename, "w", force_zip64=member.file_size > 1 << 29) as part:
                if member.filename.lower() == sheet:
                    xml = archive.read(member)
                    part.writelines(_with_answers(xml, answers, contents.header_at, original))
                else:
                    with archive.open(member) as stream:
                        shutil.copyfileobj(stream, part)
    if answers:
        raise original.error("Its sheet cannot be added to. Choose an --output that ends in .csv.")


@contextmanager
def _archive(original: InputFile) -> Iterator[zipfile.ZipFile]:
    """A copy reads parts that the values did not need, and so may find them damaged."""
    with original.binary() as stream:
        data = io.BytesIO(stream.read())
    try:
        yield zipfile.ZipFile(data)
    except _DAMAGE as error:
        raise original.error(
            f"It cannot be copied ({error}). Save it again, or end --output in .csv."
        ) from None


def _sheet_part(archive: zipfile.ZipFile, name: str | None) -> str | None:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    ids = [v for s in sheets if s.get("name") == name for k, v in s.items() if k.endswith("}id")]
    for link in ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels")):
        if link.get("Id") in ids:
            return posixpath.normpath(posixpath.join("/xl", link.get("Target", "")))[1:].lower()
    return None


def _with_answers(
    xml: bytes, answers: dict[int, list[Any]], header_at: int | None, original: InputFile
) -> Iterator[bytes]:
    """Each answer is taken out of `answers` as it is written."""
    filled = (at for row in _ROW.finditer(xml) for at, cell in _cells(row[3]) if cell[3])
    top = min(answers, default=0)  # an answer within a merged range could not be seen
    merged = (_column(last) for last, row in _MERGED.findall(xml) if int(row) >= top)
    first = max(chain(filled, merged), default=-1) + 1
    end = first + max(map(len, answers.values()), default=0)
    if end > MAX_COLUMNS:
        raise original.error("Its sheet has no room for more columns. Write to a .csv.")

    def widened(found: re.Match[bytes]) -> bytes:
        last = max(end - 1, _column(found[2]))
        return found[1] + f"{xl_col_to_name(last)}".encode()

    position = number = 0
    for row in _ROW.finditer(xml):
        between = xml[position : row.start()]
        if not position:
            between = re.sub(rb'(dimension ref="\w+:)([A-Z]{1,3})', widened, between)
        position = row.end()
        prefix, attributes, inner = row.groups()
        number = int(found[1]) if (found := _REFERENCE.search(attributes)) else number + 1
        if number not in answers:
            yield between + row[0]
            continue
        own = list(_cells(inner))
        # An empty cell that has only a style gives way, and the header's style carries on.
        kept = [cell for at, cell in own if at < first]
        style = _STYLE.search(kept[-1][2]) if number == header_at and kept else None
        new = [
            _cell(prefix.decode(), f"{xl_col_to_name(at)}{number}", value, style)
            for at, value in enumerate(answers.pop(number), first)
        ]
        cells = [*(cell[0] for cell in kept), *new, *(cell[0] for at, cell in own if at >= end)]
        start = b"<%brow%b>" % (prefix, _SPANS.sub(b"", attributes))
        yield b"".join([between, start, *cells, b"</%brow>" % prefix])
    yield xml[position:]


def _cells(row: bytes | None) -> Iterator[tuple[int, re.Match[bytes]]]:
    """Each with its column, counted from 0. One that names no place follows the last."""
    column = -1
    for cell in _CELL.finditer(row or b""):
        found = _REFERENCE.search(cell[2])
        column = _column(found[1].rstrip(b"0123456789")) if found else column + 1
        yield column, cell


@lru_cache(maxsize=1024)
def _column(letters: bytes) -> int:
    return int(xl_cell_to_rowcol(letters.decode().upper() + "1")[1])


def _cell(prefix: str, place: str, value: Any, style: re.Match[bytes] | None) -> bytes:
    start = f'<{prefix}c r="{place}"{style[0].decode() if style else ""}'
    if value is None:
        return b""
    if isinstance(value, float | int):
        return f"{start}><{prefix}v>{value}</{prefix}v></{prefix}c>".encode()
    text = escape(_NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", cell_text(value)))
    inner = f'<{prefix}is><{prefix}t xml:space="preserve">{text}</{prefix}t></{prefix}is>'
    return f'{start} t="inlineStr">{inner}</{prefix}c>'.encode()
