"""Byte streams that stand on another."""

import io
import os
from collections.abc import Callable
from typing import IO, Any


class Cursor(io.RawIOBase):
    """A position of its own in a file that others read too."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._file.seek(self._position)
        self._position = self._file.seek(offset, whence)
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._position)
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


class Gunzipped(io.RawIOBase):
    """`check` hears how many bytes have come out so far."""

    def __init__(self, file: IO[bytes], check: Callable[[int], None]) -> None:
        import gzip
        import zlib

        self._stream = gzip.GzipFile(fileobj=file)
        self._damage = (EOFError, gzip.BadGzipFile, zlib.error)
        self._check, self._expanded = check, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            size = self._stream.readinto(buffer)
        except self._damage:
            raise OSError("the gzip file is cut off or damaged") from None
        self._expanded += size
        self._check(self._expanded)
        return size
