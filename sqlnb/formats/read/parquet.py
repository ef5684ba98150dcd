"""Parquet, a batch at a time."""

from collections.abc import Iterator
from typing import Any

from sqlnb.errors import InputError
from sqlnb.formats.contents import Contents, Row, nested_paths, peek
from sqlnb.formats.hints import Hints
from sqlnb.formats.input_file import InputFile

_BATCH = 500  # rows


def import_arrow() -> tuple[Any, Any]:
    """`pyarrow` and `pyarrow.parquet`."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise InputError("Parquet needs the `parquet` extra: pip install '.[parquet]'") from None
    return pyarrow, pyarrow.parquet


def read_parquet(file: InputFile, hints: Hints) -> Contents:
    parts = parquet_parts(file)
    columns = next(parts).names
    sample, records = peek(enumerate(_rows(parts, file), 1))
    return Contents(columns, records, sample, "row", nested_paths(sample))


def parquet_parts(file: InputFile) -> Iterator[Any]:
    """The schema, then each batch of rows."""
    arrow, parquet = import_arrow()
    with file.binary() as stream:
        try:
            opened = parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            yield opened.schema_arrow
            expanded = 0
            for batch in opened.iter_batches(_BATCH, use_threads=False):
                expanded += batch.nbytes
                file.check_expansion(expanded)
                yield batch
        except (arrow.ArrowException, OSError) as error:
            raise file.error(
                f"This is not a Parquet file that can be read ({str(error).strip()}). "
                "Write it again, or give the right --format."
            ) from None


def _rows(batches: Iterator[Any], file: InputFile) -> Iterator[Row]:
    for batch in batches:
        try:
            yield from batch.to_pylist()
        except (ValueError, OverflowError) as error:  # such as a date beyond the year 9999
            raise file.error(f"A value cannot be read ({error}). Leave out its column.") from None
