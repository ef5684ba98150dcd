"""Labelled documents, streamed from files and folders."""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from sqlnb.errors import InputError
from sqlnb.formats.folders import files_in, label_folders
from sqlnb.formats.options import DEFAULTS, Notify, Options, briefly, silent
from sqlnb.formats.reader import Reader
from sqlnb.formats.source import AnyPath, check_exists, unreadable
from sqlnb.text.example import Example
from sqlnb.values import as_moment, as_text, check_name


class Examples:
    """The examples in `paths`, where "-" is standard input. `notify` hears what was chosen."""

    def __init__(
        self, paths: Sequence[AnyPath], options: Options = DEFAULTS, notify: Notify = silent
    ) -> None:
        self.unlabelled = 0  # records skipped so far for having no label
        self._notify = briefly(notify)
        self._files: list[tuple[AnyPath, Options]] = []
        self._loose: list[Path] = []
        self._reader: Reader | None = None
        self._done = 0
        if options.label is not None:
            options = replace(options, label=check_name(_label(options.label), "label"))
        for path in paths:
            check_exists(path)
            try:
                self._add(path, options)
            except OSError as error:
                raise unreadable(error.filename, error) from None

    def _add(self, path: AnyPath, options: Options) -> None:
        if os.fspath(path) == "-" or not Path(path).is_dir():
            self._files.append((path, options))
        elif options.label is not None or options.label_column is not None:
            for file, format in files_in(Path(path)):
                self._files.append((file, replace(options, format=options.format or format)))
        else:
            folders, loose = label_folders(Path(path))
            self._loose += loose
            for folder in folders:
                try:
                    label = check_name(_label(folder.name), "label")
                except InputError as error:
                    raise InputError(f"{folder}: {error}") from None
                self._add(folder, replace(options, label=label))

    @property
    def progress(self) -> float | None:
        """The share of the input that has been read, each file counting the same."""
        within = self._reader.source.progress if self._reader else 0.0
        if not self._files or (within is None and len(self._files) == 1):
            return None
        return (self._done + (within or 0.0)) / len(self._files)

    def __iter__(self) -> Iterator[Example]:
        self._done, self.unlabelled = 0, len(self._loose)
        if self._loose:
            more = f" and {len(self._loose) - 1:,} more" if len(self._loose) > 1 else ""
            self._notify(f"Skipped, as in no label's folder: {self._loose[0]}{more}.")
        for path, options in self._files:
            self._reader = reader = Reader(path, options, options.label and "text")
            if choices := reader.choices():
                self._notify(choices)
            yield from self._examples(reader, options.label)
            self._reader = None
            self._done += 1

    def _examples(self, reader: Reader, given_label: str | None) -> Iterator[Example]:
        columns, label_column = reader.columns, reader.columns.label or ""
        for number, row in reader.table.records:
            text = reader.text(number, row)
            if reader.format == "lines" and not text.strip():
                continue
            try:
                cell = row.get(label_column)
                label = given_label or _label(cell if isinstance(cell, str) else _only(cell))
                if not label:
                    self.unlabelled += 1
                    continue
                id = None if columns.id is None else _id(row.get(columns.id))
                date = None if columns.date is None else _date(row.get(columns.date))
            except InputError as error:
                raise reader.error(str(error), number) from None
            yield Example(text, label, id, date)


@lru_cache(maxsize=1024)
def _label(text: str) -> str:
    """Trimmed, and composed: macOS writes an accent as a character of its own."""
    label = unicodedata.normalize("NFC", text.strip())
    return label and check_name(label, "label")


def _only(cell: object) -> str:
    """A label's cell as text; a list may hold one label."""
    if isinstance(cell, list) and len(cell) <= 1:
        cell = cell[0] if cell else None
    if isinstance(cell, list | dict):
        raise InputError("A document has one label, not several. Keep one.")
    return as_text(cell)


def _id(cell: object) -> str:
    if isinstance(cell, list | dict) or (isinstance(cell, float) and abs(cell) >= 2**53):
        raise InputError("The id is neither text nor an exact number. Check --id-column.")
    if not (id := as_text(cell).strip()):
        raise InputError("The id is empty. Fill it in, or leave out --id-column.")
    return check_name(id, "id")


def _date(cell: object) -> datetime | None:
    if isinstance(cell, list | dict):
        raise InputError("The date is a list or an object. Check --date-column.")
    text = as_text(cell).strip()
    return as_moment(text) if text else None
