"""Move pending lessons into the counts of a locked model. One that fails holds up no other."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from functools import partial

from sqlnb.errors import BusyError, Error, InputError
from sqlnb.learn import deferred, writing
from sqlnb.learn.tally import Tally, count_all
from sqlnb.model import Model
from sqlnb.settings import Settings
from sqlnb.store import pending_table
from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection import failures
from sqlnb.store.connection.database import Store
from sqlnb.store.pending_table import Entry
from sqlnb.text.example import Example

_log = logging.getLogger("sqlnb")
_WORTH_A_THREAD = 20_000  # characters


def learn_all(model: Model, store: Store, row: ModelRow) -> None:
    while learn_page(model, store, row):
        pass


def learn_page(model: Model, store: Store, row: ModelRow) -> bool:
    """Learn the oldest lessons. False if those were all that there were."""
    entries, stuck = pending_table.page(store, row.name)
    row.has_stuck_lessons = stuck is not None
    if stuck and _failure_of(model, store, row, [stuck]) is None:
        pending_table.release_stuck(store, row.name)  # what was in its way may have been in theirs
        return True
    learn_entries(model, store, row, entries)
    return pending_table.is_full(entries)


def learn_entries(model: Model, store: Store, row: ModelRow, entries: list[Entry]) -> None:
    if entries and (stuck := list(_isolate(model, store, row, entries))):
        first, error = stuck[0]
        which = f"row {first.document_id!r}" + (f" and {len(stuck) - 1:,} more" * (len(stuck) > 1))
        _log.error(
            "Model %r cannot learn %s of %s yet. %s Once that is mended, sync the table.",
            *(row.name, which, first.source, error),
        )


def _isolate(
    model: Model, store: Store, row: ModelRow, entries: list[Entry]
) -> Iterator[tuple[Entry, str]]:
    """Learn the entries in order, by halves if need be. Gives those that are stuck."""
    if (error := _failure_of(model, store, row, entries)) is None:
        return
    if half := len(entries) // 2:
        yield from _isolate(model, store, row, entries[:half])
        yield from _isolate(model, store, row, entries[half:])
        return
    pending_table.erase_stuck(store, row.name, keys=[entries[0].key])
    pending_table.mark_stuck(store, entries[0], error)
    row.has_stuck_lessons = True
    yield entries[0], error


def _failure_of(model: Model, store: Store, row: ModelRow, entries: list[Entry]) -> str | None:
    """Learn all of these, or leave all as it was and say why."""
    failure, before = None, {name: copy(value) for name, value in vars(row).items()}
    store.run("SAVEPOINT sqlnb_lessons")
    try:
        _learn(model, store, row, entries)
    except Exception as error:
        told = error
        if not isinstance(error, Error):
            told = failures.explain(error, str(model.database), connected=True, borrowed=True)
        if isinstance(told, BusyError):  # no fault of the lesson's
            raise
        store.run("ROLLBACK TO sqlnb_lessons")
        vars(row).update(before)
        failure = str(told)
    store.run("RELEASE sqlnb_lessons")
    return failure


def _learn(model: Model, store: Store, row: ModelRow, entries: list[Entry]) -> None:
    tally = Tally(lessons=dict.fromkeys(entry.key for entry in entries))
    examples: dict[str, list[Example]] = defaultdict(list)
    for entry in {entry.key: entry for entry in entries}.values():  # an id's last lesson stands
        if lesson := deferred.read(entry.lesson, entry.document_id):
            settings = model.adopt(store, row, lesson.wishes)
            row.label_columns |= lesson.marks
            if example := _labelled(lesson.example, settings):
                examples[entry.source].append(example)
    is_long = sum(len(entry.lesson) for entry in entries) > _WORTH_A_THREAD
    for source, some in examples.items():
        count = partial(count_all, some, row.settings(), source)
        tally.merge(model.database.compute(count) if is_long else count())
    writing.apply(model, store, row, [tally])
    pending_table.delete(store, (entry.id for entry in entries))


def _labelled(example: Example, settings: Settings) -> Example | None:
    try:
        return deferred.labelled(example, settings.multilabel)
    except InputError as error:
        _log.warning("Row %r teaches nothing: %s", example.id, error)
        return None
