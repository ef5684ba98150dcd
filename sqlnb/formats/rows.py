"""The rows of a file or folder that is to be classified."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from sqlnb.formats.contents import Row
from sqlnb.formats.hints import DEFAULTS, AnyPath, Hints, Notify, briefly, silent
from sqlnb.formats.input_file import check_exists, is_among, unreadable
from sqlnb.formats.read.folders import files_in
from sqlnb.formats.reader import Reader
from sqlnb.text.record import Document


class Rows:
    """Every row in order, with its number and its document; to be read once.

    Plain text has a row for each line.
    """

    def __init__(self, path: AnyPath, hints: Hints = DEFAULTS, notify: Notify = silent) -> None:
        check_exists(path)
        self._path, self._hints, self.notify = path, hints, briefly(notify)
        self._done = 0
        self._files: list[tuple[Path, str | None]] = []
        self.reader: Reader | None = None  # a folder has none of its own
        if os.fspath(path) != "-" and Path(path).is_dir():
            try:
                self._files = list(files_in(Path(path), notify))
            except OSError as error:
                raise unreadable(error.filename, error) from None
            self.columns = ["file", "record", "subject"]
        else:
            self.reader = self._open(path, hints, "lines")
            self.columns = self.reader.contents.columns

    @property
    def format(self) -> str:
        return self.reader.format if self.reader else "folder"

    @property
    def progress(self) -> float | None:
        if self.reader:
            return self.reader.file.progress
        return self._done / max(len(self._files), 1)

    def reads(self, path: AnyPath) -> bool:
        """Whether `path` is one of the input files."""
        return is_among(path, [self._path, *(file for file, _ in self._files)])

    def __iter__(self) -> Iterator[tuple[int, Row, Document]]:
        if self.reader:
            yield from self.reader
        for file, format in self._files:
            hints = replace(self._hints, format=self._hints.format or format)
            for number, row, document in self._open(file, hints, "text"):
                place = {"file": str(file), "record": number, "subject": row.get("subject")}
                yield number, place, document
            self._done += 1

    def _open(self, path: AnyPath, hints: Hints, plain: str) -> Reader:
        reader = Reader(path, hints, plain)
        if choices := reader.choices():
            self.notify(choices)
        return reader
