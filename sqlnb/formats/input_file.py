"""One file, or standard input, as bytes or as lines: gunzipped, decoded and within limits."""

import io
import os
import sys
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import IO, BinaryIO, TextIO

from sqlnb.errors import InputError
from sqlnb.formats.detect.encoding import check_encoding, detect_encoding, is_ascii
from sqlnb.formats.hints import AnyPath
from sqlnb.formats.streams import Cursor, Gunzipped
from sqlnb.values import MAX_DOCUMENT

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


def is_among(path: AnyPath, files: Iterable[AnyPath]) -> bool:
    """Under whatever name. Standard input may be a file too."""
    try:
        wanted = Path(path).stat()
        found = (os.fstat(0) if file == "-" else Path(file).stat() for file in files)
        return any(os.path.samestat(wanted, each) for each in found)
    except (OSError, ValueError):
        return False


class InputFile:
    """A path, "-" for standard input, or an open binary file. It can be read many times over."""

    def __init__(self, given: AnyPath | IO[bytes], encoding: str | None = None) -> None:
        self._pipe: IO[bytes] | None = None
        if not isinstance(given, str | os.PathLike):
            self.path, self._pipe = Path("-"), given
            self.name = str(getattr(given, "name", "the file"))
        elif os.fspath(given) == "-":
            self.path, self.name, self._pipe = Path("-"), "standard input", sys.stdin.buffer
        else:
            check_exists(given)
            self.path, self.name = Path(given), os.fspath(given)
        self.is_piped = self._pipe is not None
        self._given_encoding = encoding
        self._file: BinaryIO | None = None
        self.size = 0  # in bytes, once it has been opened

    def error(self, problem: str, number: int | None = None, unit: str = "line") -> InputError:
        place = self.name if number is None else f"{self.name}, {unit} {number}"
        return InputError(f"{place}: {problem}")

    @property
    def progress(self) -> float | None:
        """The share read so far, while a reading is under way."""
        if self._file is None or self._file.closed:
            return None
        return self._file.tell() / max(self.size, 1)

    def check_expansion(self, expanded: int) -> None:
        if expanded > max(FREE_EXPANSION, MAX_EXPANSION * self.size):
            raise self.error(
                f"It expands to over {FREE_EXPANSION:,} bytes and {MAX_EXPANSION} times its size. "
                "If that is right, save it as uncompressed CSV or JSON Lines."
            )

    @cached_property
    def _copy(self) -> IO[bytes] | None:
        """A pipe can be read only once, so it goes to a temporary file."""
        if self._pipe is None and self.path.is_file():
            return None
        import tempfile

        copy = tempfile.SpooledTemporaryFile(1 << 20)  # noqa: SIM115
        weakref.finalize(self, _discard, copy)
        with nullcontext(self._pipe) if self._pipe else self.path.open("rb") as pipe:
            while block := pipe.read(_BLOCK):
                try:
                    copy.write(block)
                    copy.flush()
                except OSError as error:
                    raise InputError(
                        f"Cannot copy {self.name} to a temporary file: {error.strerror}. Make "
                        "room, set TMPDIR to another folder, or give a file in place of the pipe."
                    ) from None
        return copy

    @contextmanager
    def binary(self) -> Iterator[BinaryIO]:
        try:
            raw = Cursor(self._copy) if self._copy else io.FileIO(self.path)
            with io.BufferedReader(raw, _BLOCK) as file:
                self._file, self.size = file, file.seek(0, os.SEEK_END)
                file.seek(0)
                gzipped = file.peek(2).startswith(b"\x1f\x8b")
                yield (
                    io.BufferedReader(Gunzipped(file, self.check_expansion), _BLOCK)
                    if gzipped
                    else file
                )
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


def _discard(copy: IO[bytes]) -> None:
    with suppress(OSError):  # on a full disk, closing fails as writing did
        copy.close()
