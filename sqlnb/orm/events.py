"""When tracked rows are learned.

A flush only notes which rows it touched. Just before the commit they are read back and learned,
models in name order. So the model's lock is the last one taken, which rules out deadlocks with
the app's own rows, and whatever a savepoint rolled back is simply not there to be read.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session, SessionTransaction, object_session

from sqlnb.learn import writing
from sqlnb.learn.tally import Tally
from sqlnb.model import Model
from sqlnb.orm.tracker import Tracker, forgiving
from sqlnb.settings import Wishes
from sqlnb.store.connection.database import Database
from sqlnb.text.example import Example
from sqlnb.values import check_id

_KEY = "sqlnb"  # in Session.info


@dataclass
class _Pending:
    # By tracker and primary key, the models that the row may have taught before.
    rows: dict[Tracker, dict[Any, set[str]]] = field(default_factory=dict)
    savepoint: SessionTransaction | None = None
    is_committing: bool = False


@dataclass
class _Change:
    """What a commit does to one model, through however many trackers."""

    forgotten: list[tuple[str, str]] = field(default_factory=list)
    learned: list[tuple[str, Example]] = field(default_factory=list)
    trackers: list[Tracker] = field(default_factory=list)


def listen(tracker: Tracker) -> None:
    for listener in (before_insert, after_insert, before_update, after_update, before_delete):
        cls = tracker.mapper.class_
        sa.event.listen(cls, listener.__name__, partial(listener, tracker), propagate=True)
    for hook in (before_commit, after_flush_postexec, after_transaction_end):
        if not sa.event.contains(Session, hook.__name__, hook):
            sa.event.listen(Session, hook.__name__, hook)


def before_insert(tracker: Tracker, mapper: Any, connection: sa.Connection, row: Any) -> None:
    # Deleting a row and adding one with its key become one UPDATE, with no event for the delete.
    session = object_session(row)
    if session is not None and mapper.identity_key_from_instance(row) in session.identity_map:
        before_delete(tracker, mapper, connection, row)


def after_insert(tracker: Tracker, _mapper: Any, _connection: sa.Connection, row: Any) -> None:
    _note(tracker, row, tracker.key(row))


def before_update(tracker: Tracker, mapper: Any, connection: sa.Connection, row: Any) -> None:
    if tracker.may_have_changed(row):  # perhaps its key, or the model that it belongs to
        before_delete(tracker, mapper, connection, row)


def after_update(tracker: Tracker, mapper: Any, connection: sa.Connection, row: Any) -> None:
    if tracker.may_have_changed(row):
        after_insert(tracker, mapper, connection, row)


def before_delete(tracker: Tracker, _mapper: Any, connection: sa.Connection, row: Any) -> None:
    (key,) = sa.inspect(row).identity or [tracker.key(row)]
    if model := tracker.stored_model(connection, key):
        _note(tracker, row, key).add(model)


def before_commit(session: Session) -> None:
    pending = _pending(session)
    savepoint = session.get_nested_transaction()
    # Releasing a savepoint is announced once; committing with it still open, twice.
    if savepoint and savepoint is not pending.savepoint:
        pending.savepoint = savepoint
        return
    session.flush()
    pending.is_committing = True
    _learn(session, pending)


def after_flush_postexec(session: Session, _flush: object) -> None:
    if (pending := _pending(session)).is_committing:  # a later hook of the app's changed rows
        _learn(session, pending)


def after_transaction_end(session: Session, transaction: SessionTransaction) -> None:
    if transaction.parent is None:
        session.info.pop(_KEY, None)


def _pending(session: Session) -> _Pending:
    pending: _Pending = session.info.setdefault(_KEY, _Pending())
    return pending


def _note(tracker: Tracker, row: object, key: object) -> set[str]:
    session = object_session(row)
    assert session is not None
    return _pending(session).rows.setdefault(tracker, {}).setdefault(key, set())


def _learn(session: Session, pending: _Pending) -> None:
    changes: dict[tuple[str, str | None, sa.Connection], _Change] = defaultdict(_Change)
    for tracker, touched in pending.rows.items():
        connection = session.connection({"mapper": tracker.mapper})
        source, names = tracker.source(connection), set()
        for key, earlier in touched.items():
            for name in earlier:
                with forgiving(key):
                    id = check_id(tracker.id(key, connection))
                    changes[name, tracker.schema, connection].forgotten.append((source, id))
                    names.add(name)
        for name, example in tracker.examples(connection, list(touched)):
            changes[name, tracker.schema, connection].learned.append((source, example))
            names.add(name)
        for name in names:
            changes[name, tracker.schema, connection].trackers.append(tracker)
    for (name, _, connection), change in sorted(changes.items(), key=lambda item: item[0][0]):
        if change.trackers:
            _apply(connection, name, change)


def _apply(connection: sa.Connection, name: str, change: _Change) -> None:
    first = change.trackers[0]
    model = Model(Database(connection, first.schema), name, Wishes(first.tokenizer, first.method))
    if not change.learned and model.find() is None:
        return
    with model.learning() as (store, row):
        settings = model.settings_of(row)
        tally = Tally(lessons=dict.fromkeys(change.forgotten))
        for source, example in change.learned:
            with forgiving(example.id):
                tally.add(example, settings.tokenizer.tokens(example.text), settings, source, 1)
        for tracker in change.trackers:
            if (column := tracker.column(tracker.label)) is not None:
                row.label_columns[tracker.source(connection)] = column.name
        writing.apply(model, store, row, [tally])
