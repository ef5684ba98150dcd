"""Hand the input's rows back as they came, each with the cells of its answer."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, BinaryIO

from sqlnb.errors import InputError
from sqlnb.formats.contents import Row, unique_names
from sqlnb.formats.detect.numbers import as_number, has_decimal_comma
from sqlnb.formats.hints import AnyPath
from sqlnb.formats.rows import Rows
from sqlnb.formats.write.cells import json_writer
from sqlnb.formats.write.output import JSON_KINDS, cell_writer, opened, output_kind

WriteAnswer = Callable[[int, Row, list[Any]], object]

_JSON = ("json", "jsonl")


@contextmanager
def write_answers(
    output: AnyPath | None, rows: Rows, added: Sequence[str]
) -> Iterator[WriteAnswer]:
    """Yields `write(number, row, added cells)`. With no `output`, they go to standard output."""
    if output is None or os.fspath(output) == "-":
        output, kind = None, ".jsonl" if rows.format in _JSON else ".csv"
    elif rows.reads(output):
        raise InputError(f"{output} is the input. Choose another --output.")
    else:
        kind = output_kind(output, *[".xlsm"] * (rows.format == "xlsx"))
    names = unique_names(added, taken=rows.columns)
    with opened(output) as file, _writer(file, kind, rows, names, output is not None) as write:
        yield write


def _writer(
    file: BinaryIO, kind: str, rows: Rows, added: list[str], is_file: bool
) -> AbstractContextManager[WriteAnswer]:
    """Within one format the input is copied and added to; across formats its values carry over."""
    if rows.format in _JSON and kind in JSON_KINDS:
        return _same_objects(file, added)
    if rows.reader and rows.format == "parquet" and kind == ".parquet":
        from sqlnb.formats.write.parquet import same_parquet

        return same_parquet(file, rows.reader.file, added)
    if rows.reader and rows.format == "xlsx" and kind in (".xlsx", ".xlsm"):
        from sqlnb.formats.write.same_workbook import same_workbook, workbook_kind

        own = workbook_kind(rows.reader.file)
        if own == kind:
            return same_workbook(file, rows.reader.file, rows.reader.contents, added)
        if kind == ".xlsm":
            raise InputError("The input has no macros. Choose an --output that ends in .xlsx.")
        remedy = f"end --output in {own}" if own else "save the input as .xlsx"
        rows.notify(f"Only this sheet's values are written. To keep all the rest, {remedy}.")
    return _values(file, kind, rows, added, is_file)


@contextmanager
def _same_objects(file: BinaryIO, added: list[str]) -> Iterator[WriteAnswer]:
    write_object = json_writer(file)

    def write(number: int, row: Row, cells: list[Any]) -> None:
        # A name may be taken by a key that the first records lack.
        names = added if row.keys().isdisjoint(added) else unique_names(added, taken=row)
        write_object(row | dict(zip(names, cells, strict=True)))

    yield write


@contextmanager
def _values(
    file: BinaryIO, kind: str, rows: Rows, added: list[str], is_file: bool
) -> Iterator[WriteAnswer]:
    reader, columns = rows.reader, rows.columns
    contents = reader.contents if reader else None
    comma = bool(contents and contents.delimiter and has_decimal_comma(contents))
    convert = partial(as_number, decimal_comma=comma)
    converts = kind == ".xlsx" and rows.format in ("csv", "tsv")
    known = set(columns) if rows.format in _JSON else None
    with cell_writer(
        file,
        kind,
        [*columns, *added],
        [*((contents and contents.titles) or columns), *added],
        # The Excel that wrote semicolons would put a line of commas into one cell.
        delimiter=";" if contents and contents.delimiter == ";" else ",",
        decimal_comma=comma,
        marked=is_file and (rows.format == "xlsx" or bool(reader and reader.is_legacy_text)),
    ) as write_cells:

        def write(number: int, row: Row, cells: list[Any]) -> None:
            if known is not None and not known.issuperset(row):
                raise InputError(
                    f"The key {min(row.keys() - known)!r} first appears far into the input, and "
                    "has no column. Choose an --output that ends in .jsonl."
                )
            own = map(row.get, columns)
            write_cells([*(map(convert, own) if converts else own), *cells])

        yield write
