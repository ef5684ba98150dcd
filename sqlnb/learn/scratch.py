"""A nameless temporary file of pickles, for what a long job cannot keep in memory."""

import pickle
import tempfile
from array import array
from collections.abc import Iterator
from typing import Generic, TypeVar

from sqlnb.errors import Error

T = TypeVar("T")

_IN_MEMORY = 1_000_000  # bytes, so that a small job needs no temporary folder


class Scratch(Generic[T]):
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._starts = array("q")

    def append(self, item: T) -> None:
        try:
            self._starts.append(self._file.tell())
            self._file.write(pickle.dumps(item))
            self._file.flush()
        except OSError as error:
            raise Error(
                f"Cannot write to the temporary folder: {error.strerror}. "
                "Free some space, or set TMPDIR to another folder."
            ) from error

    def __len__(self) -> int:
        return len(self._starts)

    def drain(self, order: list[int] | None = None) -> Iterator[T]:
        """Every item, once."""
        with self._file as file:
            for at in order or range(len(self)):
                file.seek(self._starts[at])
                yield pickle.load(file)

    def __del__(self) -> None:
        self._file.close()
