"""Labelled documents, streamed from files and folders."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from sqlnb.errors import InputError
from sqlnb.formats.contents import DELETED, cell
from sqlnb.formats.detect.misfits import total_test
from sqlnb.formats.hints import DEFAULTS, AnyPath, Hints, Notify, briefly, silent
from sqlnb.formats.input_file import check_exists, is_among, unreadable
from sqlnb.formats.label_cells import find_separator, given_label, row_label
from sqlnb.formats.read.folders import files_in, label_folders
from sqlnb.formats.reader import Reader
from sqlnb.text.example import Example
from sqlnb.values import as_moment, as_text, check_name

_NO_LABEL = "with no label"


class Place(NamedTuple):
    """Where an example came from."""

    file: str
    unit: str  # "line", "row", "record" or "message"
    number: int


class Examples:
    """The examples in `paths`, where "-" is standard input. `notify` hears what was chosen."""

    def __init__(
        self, paths: Sequence[AnyPath], hints: Hints = DEFAULTS, notify: Notify = silent
    ) -> None:
        self.skipped: Counter[str] = Counter()  # the records so far, by the reason
        self._notify, self._notify_always = briefly(notify), notify
        self._files: list[tuple[AnyPath, Hints]] = []
        self._loose: list[Path] = []
        self._reader: Reader | None = None
        self._number = self._done = 0
        if hints.label is not None:
            given_label(hints.label, hints.multilabel)
        for path in paths:
            check_exists(path)
            try:
                self._add(path, hints)
            except OSError as error:
                raise unreadable(error.filename, error) from None

    def _add(self, path: AnyPath, hints: Hints) -> None:
        if os.fspath(path) == "-" or not Path(path).is_dir():
            self._files.append((path, hints))
        elif hints.label is not None or hints.label_column is not None:
            for file, format in files_in(Path(path), self._notify_always):
                self._files.append((file, replace(hints, format=hints.format or format)))
        else:
            folders, loose = label_folders(Path(path))
            self._loose += loose
            for folder in folders:
                try:
                    given_label(folder.name, hints.multilabel)
                except InputError as error:
                    raise InputError(f"{folder}: {error}") from None
                self._add(folder, replace(hints, label=folder.name))

    @property
    def unlabelled(self) -> int:
        return self.skipped[_NO_LABEL]

    @property
    def progress(self) -> float | None:
        """The share of the input that has been read, each file counting the same."""
        within = self._reader.file.progress if self._reader else 0.0
        if not self._files or (within is None and len(self._files) == 1):
            return None
        return (self._done + (within or 0.0)) / len(self._files)

    def reads(self, path: AnyPath) -> bool:
        """Whether `path` is one of the input files."""
        return is_among(path, (file for file, _ in self._files))

    def located(self) -> Iterator[tuple[Example, Place]]:
        """The same examples, each with its place."""
        for example in self:
            assert self._reader
            yield example, Place(self._reader.file.name, self._reader.contents.unit, self._number)

    def __iter__(self) -> Iterator[Example]:
        self._done, self.skipped = 0, +Counter({_NO_LABEL: len(self._loose)})
        if self._loose:
            more = f" and {len(self._loose) - 1:,} more" if len(self._loose) > 1 else ""
            self._notify(f"Skipped, as in no label's folder: {self._loose[0]}{more}.")
        for path, hints in self._files:
            self._reader = Reader(path, hints, None if hints.label is None else "text")
            yield from self._examples(self._reader, hints)
            self._reader = None
            self._done += 1

    def _examples(self, reader: Reader, hints: Hints) -> Iterator[Example]:
        columns = reader.columns
        given = None if hints.label is None else given_label(hints.label, hints.multilabel)
        separator, remarks = "" if reader.contents.fixed else hints.label_separator, []
        if separator is None:
            separator = find_separator(reader.contents, columns.labels, hints.multilabel)
            remarks = [f"labels split at {separator!r}"] if separator else []
        if choices := reader.choices(*remarks):
            self._notify(choices)
        is_judged, is_total = _is_judged(reader), total_test(reader.contents, columns)
        labels: set[object] = set()
        for self._number, row, document in reader:
            if reader.format == "lines" and not row["text"].strip():
                continue
            if row.get(DELETED) or (is_judged and row.get("answer") != "accept"):
                self.skipped["not accepted" if is_judged else "flagged as deleted"] += 1
                continue
            try:
                label = given
                if label is None:
                    label = row_label(row, columns.labels, hints.multilabel, separator)
                if label == "":
                    self.skipped[_NO_LABEL] += 1
                    continue
                if is_total and label not in labels and is_total(row):
                    self.skipped["like a total or a heading"] += 1
                    continue
                id = None if columns.id is None else _id(cell(row, columns.id))
                date = None if columns.date is None else _date(cell(row, columns.date))
            except InputError as error:
                raise reader.error(str(error), self._number) from None
            labels.add(label)
            yield Example(document, label, id, date)
        if columns.must_vary and len(labels) == 1:
            raise reader.file.error(
                f"The column {columns.labels[0]!r} holds one value throughout, so it is hardly "
                "the label. Choose with --label-column, or give every row one --label."
            )


def _is_judged(reader: Reader) -> bool:
    """An annotation tool such as Prodigy keeps the rows that were rejected or passed over."""
    used = [*reader.columns.labels, *reader.columns.texts]
    answers = set(reader.contents.texts("answer")) if "answer" not in used else set()
    return bool(answers) and answers <= {"accept", "reject", "ignore"}


def _id(value: object) -> str:
    if isinstance(value, list | dict) or (isinstance(value, float) and abs(value) >= 2**53):
        raise InputError("The id is neither text nor an exact number. Check --id-column.")
    if not (id := as_text(value).strip()):
        raise InputError("The id is empty. Fill it in, or leave out --id-column.")
    return check_name(id, "id")


def _date(value: object) -> datetime | None:
    if isinstance(value, list | dict):
        raise InputError("The date is a list or an object. Check --date-column.")
    text = as_text(value).strip()
    return as_moment(text) if text else None
