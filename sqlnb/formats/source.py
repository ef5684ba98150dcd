"""One file, or standard input, as bytes or as lines: gunzipped, decoded and within limits."""

import io
import os
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, TextIO, TypeAlias

from sqlnb.errors import InputError
from sqlnb.formats.encoding import check_encoding, detect_encoding, is_ascii
from sqlnb.values import MAX_DOCUMENT

AnyPath: TypeAlias = str | os.PathLike[str]

MAX_LINE = 6 * MAX_DOCUMENT + 1_000_000  # a document of JSON's \uXXXX escapes, and other fields
FREE_EXPANSION = 250_000_000  # bytes that any compressed file may expand to
MAX_EXPANSION = 100  # past those, times its own size; text reaches about 5
HEAD = 32_768
_BLOCK = 65_536


def check_exists(path: AnyPath) -> None:
    if os.fspath(path) != "-":
        try:
            os.stat(path)  # noqa: PTH116 (Path("") would be the current folder)
        except (OSError, ValueError) as error:
            raise unreadable(path, error) from None


def unreadable(path: AnyPath, error: Exception) -> InputError:
    cause = getattr(error, "strerror", None) or error
    return InputError(f"Cannot read {path}: {cause}. Check the path and the file.")


class Source:
    """Can be read many times over, one reading after the other."""

    def __init__(self, path: AnyPath, encoding: str | None = None) -> None:
        check_exists(path)
        self.path = Path(path)
        self.is_stdin = os.fspath(path) == "-"
        self.name = "standard input" if self.is_stdin else os.fspath(path)
        self._given_encoding = encoding
        self._file: BinaryIO | None = None

    def error(self, problem: str, number: int | None = None, unit: str = "line") -> InputError:
        place = self.name if number is None else f"{self.name}, {unit} {number}"
        return InputError(f"{place}: {problem}")

    @property
    def progress(self) -> float | None:
        """The share read so far, while a reading is under way."""
        if self._file is None or self._file.closed:
            return None
        return self._file.tell() / max(_size(self._file), 1)

    def check_expansion(self, expanded: int, compressed: int) -> None:
        if expanded > max(FREE_EXPANSION, MAX_EXPANSION * compressed):
            raise self.error(
                f"It expands to over {FREE_EXPANSION:,} bytes and {MAX_EXPANSION} times its size. "
                "If that is right, save it uncompressed."
            )

    @cached_property
    def _copy(self) -> int | None:
        """A pipe can be read only once, so it goes to a temporary file: this is its descriptor."""
        if not self.is_stdin and self.path.is_file():
            return None
        import shutil
        import tempfile

        with tempfile.TemporaryFile() as copy:
            if self.is_stdin:
                shutil.copyfileobj(sys.stdin.buffer, copy)
            else:
                with self.path.open("rb") as pipe:
                    shutil.copyfileobj(pipe, copy)
            descriptor = os.dup(copy.fileno())
        weakref.finalize(self, os.close, descriptor)
        return descriptor

    @contextmanager
    def binary(self) -> Iterator[BinaryIO]:
        try:
            with open(self._copy or self.path, "rb", closefd=not self._copy) as file:
                self._file = file
                file.seek(0)
                gzipped = file.peek(2).startswith(b"\x1f\x8b")
                yield io.BufferedReader(_Gunzipped(file, self), _BLOCK) if gzipped else file
        except OSError as error:
            raise unreadable(self.name, error) from None

    @cached_property
    def start(self) -> bytes:
        with self.binary() as file:
            return file.read(HEAD)

    @cached_property
    def encoding(self) -> str:
        if self._given_encoding:
            return check_encoding(self._given_encoding)
        with self.binary() as file:
            # ASCII tells nothing, and the first accent may come after megabytes of it.
            while (block := file.read(_BLOCK)) and is_ascii(block):
                pass
            encoding = detect_encoding(block + file.read(_BLOCK))
        if encoding is None:
            raise self.error(
                "This is not text, nor a format that sqlnb reads. "
                "Save it as text or CSV; if it is text, give its --encoding."
            )
        return encoding

    @cached_property
    def head(self) -> str:
        """The first lines, to recognize a format by."""
        with self._text() as text:
            head = text.read(HEAD)
        return head if len(head) < HEAD else head[: head.rfind("\n") + 1] or head

    def read(self, limit: int) -> str:
        with self._text() as text:
            content = text.read(limit + 1)
        if len(content) > limit:
            raise self.error(f"It has more than the limit of {limit:,} characters. Split it up.")
        return content

    def lines(self) -> Iterator[str]:
        """Lines with their ends, which are LF, CRLF or CR, and never U+0085 or U+2028."""
        with self._text() as text:
            number = 0
            while line := text.readline(MAX_LINE):
                number += 1
                if len(line) == MAX_LINE:
                    raise self.error(f"A line is limited to {MAX_LINE:,} characters.", number)
                yield line

    @contextmanager
    def _text(self) -> Iterator[TextIO]:
        encoding = self.encoding
        try:
            with self.binary() as file, io.TextIOWrapper(file, encoding, newline="") as text:
                yield text
        except UnicodeError:
            raise self.error(
                f"This is not {encoding} text. Mend it, or give the right --encoding.",
                self._undecodable_line(),
            ) from None

    def _undecodable_line(self) -> int | None:
        with self.binary() as file, io.TextIOWrapper(file, self.encoding, "replace") as text:
            try:
                lines = enumerate(iter(lambda: text.readline(MAX_LINE), ""), 1)
                return next((number for number, line in lines if "\ufffd" in line), None)
            except UnicodeError:  # UTF-16 that lacks its byte-order mark
                return None


def _size(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size


class _Gunzipped(io.RawIOBase):
    def __init__(self, file: BinaryIO, source: Source) -> None:
        from isal import igzip, isal_zlib  # twice as fast as gzip

        self._stream = igzip.IGzipFile(fileobj=file)
        self._damage = (EOFError, igzip.BadGzipFile, isal_zlib.error)
        self._source, self._compressed, self._expanded = source, _size(file), 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            size: int = self._stream.readinto(buffer)
        except self._damage:
            raise self._source.error("The gzip file is cut off or damaged. Get it anew.") from None
        self._expanded += size
        self._source.check_expansion(self._expanded, self._compressed)
        return size
