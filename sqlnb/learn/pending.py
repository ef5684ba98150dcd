"""The one way to change a model: under its lock, and after the lessons that are pending.

A tracked commit only appends its lessons, and then tries the lock without waiting. If it is
taken, the holder learns them: every holder looks for lessons again once it has let go.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from itertools import count

from sqlnb.errors import BusyError, Error
from sqlnb.learn import deferred, draining
from sqlnb.lessons import Key
from sqlnb.model import Model
from sqlnb.settings import Settings
from sqlnb.store import pending_table
from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection import afterwards
from sqlnb.store.connection.database import Database, Store
from sqlnb.store.pending_table import Waiting
from sqlnb.store.schema import REVISION
from sqlnb.store.upgrades import revisions

_log = logging.getLogger("sqlnb")
_LONGEST_PAUSE = 0.02  # seconds
_GATHERING = 0.01


@contextmanager
def locked(
    model: Model, settings: Settings | None = None, *, must_exist: bool = False
) -> Iterator[tuple[Store, ModelRow]]:
    """Lock the model, which is made with `settings` if need be, and save its row afterwards."""
    must_exist = must_exist and not _has_lessons(model)  # which would have made it
    store = None
    try:
        with model.changing() if must_exist else model.learning(settings) as (store, row):
            row.is_blank &= settings is None
            draining.learn_all(model, store, row)
            yield store, row
    finally:
        if store and store.sql.name != "sqlite":  # where nobody commits while the lock is held
            look = partial(look_again, model.name)
            afterwards.call(model.database, store, model.name, look)


def catch_up(model: Model) -> ModelRow | None:
    """Learn what is pending, unless another writer is at work. Gives the row if it learned.

    Each page is committed by itself, so the database must not be in a transaction.
    """
    learned = None

    def turn() -> bool:
        nonlocal learned
        with model.trying() as found:
            if found and learned:  # others are committing too, and ten lessons cost less than three
                model.database.pause(_GATHERING)
            if found:
                draining.learn_page(model, *found)
        learned = found[1] if found else learned
        return bool(found)

    take_turns(model.database, turn, partial(_oldest, model.database, model.name))
    return learned


def catch_up_inside(model: Model) -> ModelRow | None:
    """`catch_up` in the host's open transaction, which then keeps the lock until it ends."""
    with model.trying(inside=True) as found:
        if found:
            draining.learn_all(model, *found)
    return found[1] if found else None


def take_turns(database: Database, turn: Callable[[], bool], oldest: Callable[[], object]) -> None:
    """Work on a queue until it is empty or another has taken over, as a `turn` that fails shows.

    Under a steady stream the queue is never empty, so we stand back between turns. If its oldest
    item has gone by then, someone else has had a turn, and looks again as we would have.
    """
    try:
        for turns in count():
            if not turn() or (first := oldest()) is None:
                return
            if turns:
                database.pause(min(turns / 500, _LONGEST_PAUSE))
                if oldest() != first:
                    return
    except BusyError:
        pass  # its turn, or a later writer's


def look_again(name: str, database: Database) -> None:
    """For whoever has just let go of the model's lock."""
    try:
        if _oldest(database, name) is not None:
            catch_up(Model(database, name))
    except Error as error:  # the caller's own work is done, or has an error of its own
        _log.warning("Model %r may have lessons left pending. %s", name, error)


def _oldest(database: Database, name: str) -> int | None:
    return database.query(partial(pending_table.oldest, model=name))


def concerns(model: Model) -> bool:
    """Whether there is anything of this model to forget or drop."""
    return model.find() is not None or _has_lessons(model)


def _has_lessons(model: Model) -> bool:
    def read(store: Store) -> bool:
        is_current = (revisions.readable(store) or "") >= REVISION
        return is_current and pending_table.count(store, model.name).lessons > 0

    return model.database.exists() and model.database.query(read)


def waiting(store: Store, row: ModelRow) -> Waiting:
    return pending_table.count(store, row.name) if row.revision >= REVISION else Waiting()


def discard_stuck(store: Store, row: ModelRow, source: str) -> None:
    """For a writer that reads the whole source afresh."""
    if row.has_stuck_lessons:
        pending_table.erase_stuck(store, row.name, source=source)


def stuck_keys(
    store: Store, row: ModelRow, source: str | None, before: datetime | None
) -> Iterator[Key]:
    """The keys of the stuck lessons that are from this source, and dated before this moment."""
    for entry in pending_table.all_stuck(store, row.name) if row.has_stuck_lessons else ():
        lesson = deferred.read(entry.lesson, entry.document_id) if before else None
        is_later = lesson and before and (lesson.example.date or lesson.written) >= before
        if source in (None, entry.source) and not is_later:
            yield entry.key
