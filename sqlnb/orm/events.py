"""Hear what Sessions write, and when they commit.

A statement only notes the rows that it touches. They are read back when the connection is about
to commit, so whatever a savepoint rolled back is simply not there to be read.
"""

from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import sqlalchemy as sa
from sqlalchemy.orm import (
    FromStatement,
    ORMExecuteState,
    Session,
    SessionTransaction,
    object_session,
)

from sqlnb.follow.track.tracked import TrackedTable
from sqlnb.orm import registry
from sqlnb.orm.rows import MappedClass, id_of
from sqlnb.orm.writes import Writes, is_inside

_KEY = "sqlnb"  # in Session.info: the connections of its transaction
_writes: WeakKeyDictionary[sa.Connection, Writes] = WeakKeyDictionary()


def listen(tracked: TrackedTable, mapped: MappedClass) -> None:
    hook: Any
    sharers = [each for each in mapped.mapper.iterate_to_root() if mapped.key.table in each.tables]
    base = sharers[-1].class_
    sa.event.listen(base, "after_insert", partial(after_insert, tracked), propagate=True)
    if not sa.event.contains(base, "before_insert", before_insert):
        sa.event.listen(base, "before_insert", before_insert, propagate=True)
        for name in ("before_update", "before_delete"):
            sa.event.listen(base, name, _join_by_row, propagate=True)
    if not sa.event.contains(Session, "after_begin", after_begin):
        for hook in (
            after_begin,
            do_orm_execute,
            after_flush_postexec,
            after_commit,
            after_transaction_end,
        ):
            sa.event.listen(Session, hook.__name__, hook)
        sa.event.listen(sa.Engine, "before_execute", before_execute, retval=True)
        sa.event.listen(sa.Engine, "prepare_twophase", commit)
        for hook in (after_execute, after_cursor_execute, commit, rollback):
            sa.event.listen(sa.Engine, hook.__name__, hook)
        for hook in (savepoint, release_savepoint, rollback_savepoint):
            sa.event.listen(sa.Engine, hook.__name__, hook)


def _join(session: Session, connection: sa.Connection) -> Writes:
    session.info.setdefault(_KEY, set()).add(connection)
    return _writes.get(connection) or _writes.setdefault(connection, Writes())


def _of(connection: sa.Connection) -> Writes | None:
    writes = _writes.get(connection)
    return writes if writes and not writes.is_own_work else None


def _join_by_row(_mapper: Any, connection: sa.Connection, row: object) -> Writes:
    """Its Session may have begun before `track` was called."""
    session = object_session(row)
    assert session is not None
    return _join(session, connection)


def after_begin(session: Session, _: SessionTransaction, connection: sa.Connection) -> None:
    _join(session, connection)


def before_insert(mapper: Any, connection: sa.Connection, row: object) -> None:
    _join_by_row(mapper, connection, row).is_flushing_inserts = True


def after_insert(tracked: TrackedTable, mapper: Any, connection: sa.Connection, row: Any) -> None:
    writes = _writes[connection]
    writes.is_flushing_inserts = False
    (key,) = mapper.primary_key_from_instance(row)
    writes.of(tracked).add_object(id_of(key, mapper.primary_key[0], connection.dialect), row)


def before_execute(
    connection: sa.Connection, clause: Any, many: Any, one: Any, _options: object
) -> tuple[Any, Any, Any]:
    if writes := _of(connection):
        if isinstance(clause, FromStatement):  # it has a RETURNING, so it runs as it is
            writes.before(connection, clause.element, many or [one])
        elif isinstance(clause, sa.StatementLambdaElement) and clause.is_dml:
            (statement,) = clause.get_children()  # with this call's values
            clause = writes.before(connection, statement, many or [one])
        else:
            clause = writes.before(connection, clause, many or [one])
    return clause, many, one


def after_execute(connection: sa.Connection, *arguments: Any) -> None:
    if writes := _of(connection):
        writes.after(connection, arguments[-1])


def do_orm_execute(state: ORMExecuteState) -> sa.Result[Any] | None:
    """An INSERT with a RETURNING of the app's also returns the keys, which the app never sees."""
    if state.is_relationship_load and state.execution_options.get("yield_per"):
        state.update_execution_options(yield_per=None)  # any hook makes SQLAlchemy 2.0 pass it on
    statement: Any = state.statement
    if isinstance(statement, sa.StatementLambdaElement) and statement.is_insert:
        (statement,) = statement.get_children()
    insert = statement.element if isinstance(statement, FromStatement) else statement
    if not (
        isinstance(insert, sa.Insert) and registry.may_concern(insert) and insert.exported_columns
    ):
        return None
    parts = [part for part in registry.parts_in(insert.table) if part.to_keys is None]
    if not parts or (state.bind_mapper and len(state.bind_mapper.tables) > 1):
        return None  # with joined inheritance, the last table's INSERT is given the keys
    if insert is statement:
        keys = [part.column.label(None) for part in parts]
        frozen = state.invoke_statement(insert.returning(*keys)).freeze()
        width = len(frozen().keys()) - len(parts)
        result = frozen().columns(*range(width))
        found = [list(frozen().scalars(at)) for at in range(width, width + len(parts))]
    else:  # `select(Ticket).from_statement(...)`, whose objects have their keys
        result = (frozen := state.invoke_statement().freeze())()
        objects = filter(None, (sa.inspect(each, raiseerr=False) for each in frozen().scalars()))
        found = [[each.identity[0] for each in objects]] * len(parts)
    connection = state.session.connection(dict(state.bind_arguments))
    for part, values in zip(parts, found, strict=True):
        _join(state.session, connection).of(part.tracked).unannounced.update(
            part.ids(connection, values)
        )
    return result


def after_cursor_execute(
    connection: sa.Connection, _cursor: object, sql: str, _values: object, context: Any, _many: bool
) -> None:
    """Raw SQL and cascades are followed by the triggers' notes, which the commit then looks at."""
    if writes := _of(connection):
        clause = context and context.invoked_statement
        is_known = registry.may_concern(clause) and registry.parts_in(clause.table)
        for tracked in () if is_known and not clause.is_delete else registry.mentioned_in(sql):
            writes.of(tracked).has_raw_sql |= not is_known


def savepoint(connection: sa.Connection, _name: str | None) -> None:
    # Python's sqlite3 begins no transaction for a savepoint, which is then one itself.
    if writes := _of(connection):
        writes.savepoints.append(not is_inside(connection))


def release_savepoint(connection: sa.Connection, *_: object) -> None:
    if (writes := _of(connection)) and writes.savepoints and writes.savepoints.pop():
        writes.record(connection)


def rollback_savepoint(connection: sa.Connection, *_: object) -> None:
    if writes := _of(connection):
        del writes.savepoints[-1:]


def commit(connection: sa.Connection, *_: object) -> None:
    if writes := _of(connection):
        writes.record(connection)


def rollback(connection: sa.Connection) -> None:
    if writes := _of(connection):
        writes.savepoints.clear()
        writes.touched.clear()


def after_flush_postexec(session: Session, _flush: object) -> None:
    """In autocommit mode the rows are committed by now, and `commit` may never be called."""
    for connection in session.info.get(_KEY, ()):
        if (writes := _of(connection)) and writes.touched and not is_inside(connection):
            writes.record(connection)
            writes.settle(connection)


def after_commit(session: Session) -> None:
    """The connections are not back in the pool yet, so learning needs no other."""
    for connection in () if session.in_nested_transaction() else session.info.get(_KEY, ()):
        if writes := _of(connection):
            if connection.in_transaction():  # an outer one, as in an app's tests
                is_test = session.join_transaction_mode == "create_savepoint"
                writes.record_in_outer(connection, is_test)
            writes.settle(connection)


def after_transaction_end(session: Session, transaction: SessionTransaction) -> None:
    for connection in session.info.get(_KEY, ()):
        if writes := _writes.get(connection):
            writes.is_flushing_inserts = False  # if a flush has failed
        if transaction.parent is None and not connection.in_transaction():
            _writes.pop(connection, None)
    if transaction.parent is None:
        session.info.pop(_KEY, None)
