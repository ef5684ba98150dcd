"""Make a model match a host's rows, whoever reads them."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

from sqlnb.errors import InputError
from sqlnb.follow.changes import OUT_OF_SIGHT, Change, ChangeWriter, Reader
from sqlnb.follow.fingerprints import Fingerprints
from sqlnb.learn import pending
from sqlnb.measure.self_calibration import check_precision, keep_up
from sqlnb.model import Model
from sqlnb.store import nudges
from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Store

__all__ = ["OUT_OF_SIGHT", "Reader", "Sync", "Synced"]

_MANY_DOCUMENTS = 20  # from here on, an empty read is more likely a mistake than the truth
_MOST_WARNINGS = 20
_log = logging.getLogger("sqlnb")


@dataclass(frozen=True)
class Synced:
    """What `sync` did, in rows."""

    learned: int
    """New or changed."""
    unchanged: int
    forgotten: int
    skipped: int
    """Labelled, but with no tokens, or unusable for a reason that the `sqlnb` logger gives."""


class Sync:
    """One pass over a source. Give it the rows with `feed` or `learn`, and then call `finish`."""

    def __init__(
        self,
        model: Model,
        reader: Reader,
        precision: float | None = None,
        allow_empty: bool = False,
        *,
        ids: Sequence[str] | None = None,
        at_first: Callable[[Store, ModelRow], None] | None = None,
    ) -> None:
        """With `ids`, the pass covers only those. `at_first` joins its first write."""
        self._model, self._source, self._precision = model, reader.source, precision
        self._is_whole, self._owes_steps = ids is None, False
        check_precision(precision)
        if pending.concerns(model):
            # Whoever is writing an older state of a row, or has left it pending, goes first.
            # Otherwise a row that has since been changed back would look unchanged.
            with pending.locked(model) as (store, locked):
                if self._is_whole:
                    pending.discard_stuck(store, locked, reader.source)
                    is_adaptive = locked.method == "adaptive"
                    self._owes_steps = is_adaptive and reader.source in nudges.owed(store, locked)
        row = model.find()
        self._writer = ChangeWriter(model, reader, model.settings_of(row), at_first)
        self._unseen = Fingerprints(model, row, reader.source, ids)
        self._needs_rows = len(self._unseen) >= _MANY_DOCUMENTS and self._is_whole
        self._needs_rows &= not allow_empty
        self._unchanged = 0

    def feed(self, page: Mapping[str, Any]) -> None:
        """Learn the new and changed among these rows, which are given by id."""
        self.learn([page])

    def learn(self, pages: Iterable[Mapping[str, Any]], executor: Executor | None = None) -> None:
        self._writer.write((change for page in pages for change in self._changes(page)), executor)

    def _changes(self, page: Mapping[str, Any]) -> Iterator[Change]:
        for id, row in page.items():
            if row is OUT_OF_SIGHT:
                self._unseen.discard(id)
            elif example := self._writer.example(id, row):
                self._needs_rows = False
                is_same = self._unseen.compare(id, example)
                was_known = self._unseen.discard(id)
                if is_same:
                    self._unchanged += 1
                    if self._owes_steps:
                        self._writer.owe_step(id, example)
                else:
                    yield Change(id, row, example, was_known)

    def finish(self) -> Synced:
        """Forget the documents whose rows were not seen."""
        writer = self._writer
        if self._is_whole and writer.problems and not (writer.learned or self._unchanged):
            raise InputError(f"No row could be learned. {next(self._problems())}")
        if self._needs_rows:
            raise InputError(
                f"Found no labelled rows in {self._source!r}, so all {len(self._unseen):,} "
                "documents from it would be forgotten. Check `where`, and what this role may see. "
                "If there really are none, pass allow_empty=True or --allow-empty."
            )
        writer.forget(self._unseen)
        writer.take_steps()
        if self._is_whole and not writer.has_written:
            with writer.turn():
                pass  # which makes the model, and notes where its labels come from
        if self._is_whole:
            keep_up(self._model, self._precision)
        for _, problem in zip(range(_MOST_WARNINGS), self._problems(), strict=False):
            _log.warning("%s It was skipped.", problem)
        if (more := len(writer.problems) - _MOST_WARNINGS) > 0:
            _log.warning("So were %s more rows.", f"{more:,}")
        skipped = writer.wordless + len(writer.problems)
        return Synced(writer.learned, self._unchanged, writer.forgotten, skipped)

    def _problems(self) -> Iterator[str]:
        for id, problem in self._writer.problems.items():
            yield f"The row with id {id[:50]!r} in {self._source!r}: {problem}"
