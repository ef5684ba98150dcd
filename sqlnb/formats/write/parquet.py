"""Parquet out, a row group at a time."""

import pickle
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import IO, Any, BinaryIO

from sqlnb.formats.contents import Row
from sqlnb.formats.input_file import InputFile
from sqlnb.formats.read.parquet import import_arrow, parquet_parts
from sqlnb.formats.write.cells import WriteCells, cell_text, encode

_GROUP = 32_000_000  # bytes in a row group, about
_TYPES = {
    frozenset([bool]): "bool",
    frozenset([int]): "int64",
    frozenset([float]): "double",
    frozenset([int, float]): "double",
    frozenset([date]): "date32",
    frozenset([datetime]): "timestamp[us]",
    frozenset([time]): "time64[us]",
    frozenset([timedelta]): "duration[us]",
}


class _Spool:
    """Rows wait in a temporary file, since a column's type depends on all of its cells."""

    def __init__(self, scratch: IO[bytes], columns: Sequence[str]) -> None:
        self.arrow, self._parquet = import_arrow()
        self._scratch, self._count = scratch, 0
        self._columns = [encode(name, False) for name in columns]
        self._kinds: list[set[object]] = [set() for _ in columns]

    def add(self, cells: list[Any]) -> None:
        for kinds, cell in zip(self._kinds, cells, strict=True):
            if cell is not None and cell != "":
                kinds.add(_kind(cell))
        pickle.dump(cells, self._scratch)
        self._count += 1

    def fields(self) -> list[Any]:
        return list(map(self.arrow.field, self._columns, map(self._type, self._kinds)))

    def rows(self) -> Iterator[list[Any]]:
        self._scratch.seek(0)
        return (pickle.load(self._scratch) for _ in range(self._count))

    def arrays(self, rows: list[list[Any]]) -> list[Any]:
        arrays = []
        for field, cells in zip(self.fields(), zip(*rows, strict=True), strict=True):
            if field.type == self.arrow.string():
                values = [None if c is None else encode(cell_text(c), False) for c in cells]
            else:
                values = [None if cell == "" else cell for cell in cells]
            arrays.append(self.arrow.array(values, field.type))
        return arrays

    def write(self, file: BinaryIO, schema: Any, batches: Iterator[list[Any]]) -> None:
        with self._parquet.ParquetWriter(file, schema) as writer:
            group, size = [], 0
            for arrays in batches:
                group.append(self.arrow.RecordBatch.from_arrays(arrays, schema=schema))
                size += group[-1].nbytes
                if size > _GROUP:
                    writer.write_table(self.arrow.Table.from_batches(group))
                    group, size = [], 0
            if group:
                writer.write_table(self.arrow.Table.from_batches(group))

    def _type(self, kinds: set[object]) -> Any:
        if kinds and kinds <= {list[str], list[float], list} and len(kinds - {list}) < 2:
            item = self.arrow.float64() if list[float] in kinds else self.arrow.string()
            return self.arrow.list_(item)
        return self.arrow.type_for_alias(_TYPES.get(frozenset(kinds), "string"))  # type: ignore[arg-type]


def _kind(cell: Any) -> object:
    """What cannot be held exactly as its own type is text."""
    if isinstance(cell, list | tuple):
        items = set(map(type, cell))
        if items == {str} and re.search("[\ud800-\udfff]", "".join(cell)):  # half an emoji
            return str
        plain = {frozenset(): list, frozenset([str]): list[str], frozenset([float]): list[float]}
        return plain.get(frozenset(items), str)
    if isinstance(cell, int) and abs(cell) > 2**53:
        return str
    return float if isinstance(cell, float) else type(cell)


@contextmanager
def parquet_writer(file: BinaryIO, columns: Sequence[str]) -> Iterator[WriteCells]:
    with tempfile.TemporaryFile() as scratch:
        spool = _Spool(scratch, columns)
        yield spool.add
        rows = spool.rows()
        batches = iter(lambda: list(islice(rows, 500)), [])
        spool.write(file, spool.arrow.schema(spool.fields()), map(spool.arrays, batches))


@contextmanager
def same_parquet(
    file: BinaryIO, original: InputFile, added: Sequence[str]
) -> Iterator[Callable[[int, Row, list[Any]], None]]:
    """The original's columns are copied with their types, and never pass through Python."""
    with tempfile.TemporaryFile() as scratch:
        spool = _Spool(scratch, added)
        yield lambda number, row, cells: spool.add(cells)
        parts, answers = parquet_parts(original), spool.rows()
        own = next(parts)
        schema = spool.arrow.schema([*own, *spool.fields()], own.metadata)
        batches = (
            [*batch.columns, *spool.arrays(list(islice(answers, len(batch))))]
            for batch in parts
            if len(batch)
        )
        spool.write(file, schema, batches)
