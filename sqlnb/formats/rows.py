"""The rows of a file or folder that is to be classified."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from sqlnb.formats.folders import files_in
from sqlnb.formats.options import DEFAULTS, Notify, Options, briefly, silent
from sqlnb.formats.reader import Reader
from sqlnb.formats.source import AnyPath, check_exists, unreadable
from sqlnb.formats.table import Row


class Rows:
    """Every row in order, with its text; to be read once. Plain text has a row for each line."""

    def __init__(self, path: AnyPath, options: Options = DEFAULTS, notify: Notify = silent) -> None:
        check_exists(path)
        self._options, self._notify = options, briefly(notify)
        self._done = 0
        self._files: list[tuple[Path, str | None]] = []
        self.reader: Reader | None = None  # a folder has none of its own
        if os.fspath(path) != "-" and Path(path).is_dir():
            try:
                self._files = list(files_in(Path(path)))
            except OSError as error:
                raise unreadable(error.filename, error) from None
            self.columns = ["file", "record", "subject"]
        else:
            self.reader = self._open(path, options, "lines")
            self.columns = self.reader.table.columns

    @property
    def format(self) -> str:
        return self.reader.format if self.reader else "folder"

    @property
    def progress(self) -> float | None:
        if self.reader:
            return self.reader.source.progress
        return self._done / max(len(self._files), 1)

    def reads(self, path: AnyPath) -> bool:
        """Whether `path` is one of the input files, under whatever name."""
        files = [file for file, _ in self._files]
        if self.reader and not self.reader.source.is_stdin:
            files.append(self.reader.source.path)
        try:
            return any(map(Path(path).samefile, files))
        except (OSError, ValueError):
            return False

    def __iter__(self) -> Iterator[tuple[Row, str]]:
        if self.reader:
            for number, row in self.reader.table.records:
                yield row, self.reader.text(number, row)
        for file, format in self._files:
            options = replace(self._options, format=self._options.format or format)
            reader = self._open(file, options, "text")
            for number, row in reader.table.records:
                place = {"file": str(file), "record": number, "subject": row.get("subject")}
                yield place, reader.text(number, row)
            self._done += 1

    def _open(self, path: AnyPath, options: Options, plain: str) -> Reader:
        reader = Reader(path, options, plain)
        if choices := reader.choices():
            self._notify(choices)
        return reader
