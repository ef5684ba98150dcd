"""Rows written to a file of the kind that its name tells, or to standard output."""

import codecs
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from sqlnb.errors import InputError
from sqlnb.formats.detect.format import extension
from sqlnb.formats.hints import AnyPath
from sqlnb.formats.write.atomic import atomic_file, writing
from sqlnb.formats.write.cells import WriteCells, csv_writer, json_writer

JSON_KINDS = (".jsonl", ".ndjson")
_TEXT_KINDS = (".csv", ".tsv", *JSON_KINDS)


def output_kind(path: AnyPath, *more: str) -> str:
    """Its extension, if it can be written; `more` can too."""
    kind = extension(Path(path))
    if kind not in (*_TEXT_KINDS, ".xlsx", ".parquet", *more):
        raise InputError(f"The name {path} must end in .csv, .tsv, .jsonl, .xlsx or .parquet.")
    if kind not in _TEXT_KINDS and Path(path).suffix.lower() == ".gz":
        raise InputError(f"A {kind} file is compressed already. Leave out the .gz of {path}.")
    return kind


@contextmanager
def opened(path: AnyPath | None) -> Iterator[BinaryIO]:
    """With no `path`, standard output."""
    if path is not None:
        with atomic_file(path) as file:
            yield file
        return
    with writing("standard output"):
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()


@contextmanager
def write_table(path: AnyPath, columns: Sequence[str]) -> Iterator[WriteCells]:
    """Yields `write(cells)`. The file appears whole or not at all; "-" is standard output."""
    is_file = os.fspath(path) != "-"
    kind = output_kind(path) if is_file else ".csv"
    with opened(path if is_file else None) as file, cell_writer(file, kind, columns) as write:
        yield write


@contextmanager
def cell_writer(
    file: BinaryIO,
    kind: str,
    columns: Sequence[str],
    titles: Sequence[str] | None = None,
    *,
    delimiter: str = ",",
    decimal_comma: bool = False,
    marked: bool = False,
) -> Iterator[WriteCells]:
    """`titles` head the columns where names may repeat. `marked` is for Excel, to read UTF-8."""
    if kind in JSON_KINDS:
        write_object = json_writer(file)
        yield lambda cells: write_object(dict(zip(columns, cells, strict=True)))
    elif kind == ".parquet":
        from sqlnb.formats.write.parquet import parquet_writer

        with parquet_writer(file, columns) as write:
            yield write
    else:
        with ExitStack() as stack:
            if kind == ".xlsx":
                from sqlnb.formats.write.new_workbook import xlsx_writer

                write = stack.enter_context(xlsx_writer(file))
            else:
                file.write(codecs.BOM_UTF8 if marked and kind == ".csv" else b"")
                write = csv_writer(file, "\t" if kind == ".tsv" else delimiter, decimal_comma)
            write(list(titles or columns))
            yield write
