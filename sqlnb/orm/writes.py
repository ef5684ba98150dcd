"""What a Session's transaction has written on one connection, until its lessons are stored."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import sqlalchemy as sa

from sqlnb.follow.track import tracking
from sqlnb.follow.track.touched import Touched
from sqlnb.follow.track.tracked import TrackedTable
from sqlnb.follow.track.tracking import Due
from sqlnb.orm import registry
from sqlnb.orm.parts import Part
from sqlnb.orm.statements import Statement, returned
from sqlnb.store.connection import afterwards, drivers
from sqlnb.store.connection.database import Database

_log = logging.getLogger("sqlnb")

Note = Callable[[str], object]  # takes the id of a row that was written


class Writes:
    def __init__(self) -> None:
        self.touched: dict[TrackedTable, Touched] = {}
        self.savepoints: list[bool] = []  # for each, whether to release it is to commit
        self.is_flushing_inserts = False  # whose keys the mapper tells
        self.is_own_work = False
        self._awaited: list[tuple[Part, list[Any] | None, Note]] = []  # None: what is returned
        self._due: list[Due] = []

    def of(self, table: TrackedTable) -> Touched:
        if table not in self.touched:
            self.touched[table] = Touched(table)
        return self.touched[table]

    def before(self, connection: sa.Connection, clause: Any, parameters: Sequence[Any]) -> Any:
        """Note what a statement is about to write. Returns the one to run in its place."""
        self._awaited = []
        if not registry.may_concern(clause):
            return clause
        statement = Statement(connection, clause, parameters)
        try:
            with self._working():
                for part in registry.parts_in(statement.table):
                    if not clause.is_insert:
                        self._before_change(statement, part)
                    elif part.to_keys is None and not (part.is_own and self.is_flushing_inserts):
                        self._before_insert(statement, part)
        except sa.exc.DBAPIError:  # in the statement's own WHERE
            raise
        except Exception as error:  # if the statement is at fault, it will say so itself
            _log.error("Cannot follow a write to %s: %r. Sync the table.", clause.table.name, error)
            self._awaited = []
            return clause
        return statement.clause

    def _before_insert(self, statement: Statement, part: Part) -> None:
        given = statement.given(part.column)
        is_asked = (given is None or statement.may_replace) and statement.ask_for(part.column)
        note = self._noter(part, statement)
        self._awaited.append((part, None if is_asked else given or [], note))

    def _noter(self, part: Part, statement: Statement) -> Note:
        touched = self.of(part.tracked)
        if not statement.clause.is_insert:
            return lambda id: touched.changed.setdefault(id, set())
        if not part.is_own:  # a new row's own object has its tags
            return lambda id: id in touched.inserted or touched.changed.setdefault(id, set())
        if statement.may_replace:
            return touched.unannounced.add
        return lambda id: touched.inserted.setdefault(id, None)

    def _before_change(self, statement: Statement, part: Part) -> None:
        is_update, column = statement.clause.is_update, part.column
        if is_update and part.read is not None and not any(map(statement.assigns, part.read)):
            return
        values, moves = statement.named(column), statement.assigns(column)
        is_asked = (values is None or moves) and statement.ask_for(column)
        must_look_first = moves or part.tracked.choosers or part.to_keys is not None
        if values is None and (must_look_first or not is_asked):
            values = statement.matching(column)
        ids = part.ids(statement.connection, values or ())
        database = Database(statement.connection, part.tracked.own_schema)
        self.of(part.tracked).will_change(database, ids)
        if is_asked or moves or part.to_keys is not None:
            later = [*(values or ()), *(statement.given(column) or ())]
            self._awaited.append((part, None if is_asked else later, self._noter(part, statement)))

    def after(self, connection: sa.Connection, result: sa.CursorResult[Any]) -> None:
        awaited, self._awaited = self._awaited, []
        for part, values, note in awaited:
            values = returned(result, part.column) if values is None else values
            for id in part.ids(connection, values):
                note(id)

    def record(self, connection: sa.Connection, *, at_once: bool = False) -> None:
        all_touched, self.touched = self.touched, {}
        if not all_touched or connection.invalidated:
            return
        with self._working():
            for table, touched in all_touched.items():
                database, inside = Database(connection, table.own_schema), is_inside(connection)
                if due := tracking.record(touched, database, inside=inside, at_once=at_once):
                    self._due.append(due)

    def record_in_outer(self, connection: sa.Connection, is_test: bool) -> None:
        """For a Session bound to a transaction whose commit, if there is one, nobody announces."""
        is_postgres = self.touched and connection.dialect.name == "postgresql"
        if is_postgres and not is_test and connection.get_isolation_level() == "SERIALIZABLE":
            self.record(connection)  # to read sqlnb's tables here could make that commit fail
            self._due.clear()
        self.record(connection, at_once=True)

    def settle(self, connection: sa.Connection) -> None:
        all_due, self._due = self._due, []
        if all_due:
            is_open = connection.in_transaction()
            with (
                self._working(),
                nullcontext() if is_open else afterwards.autocommitting(connection),
            ):
                for due in all_due:
                    tracking.settle(due, Database(connection, due.site.own_schema))

    @contextmanager
    def _working(self) -> Iterator[None]:
        before, self.is_own_work = self.is_own_work, True
        try:
            yield
        finally:
            self.is_own_work = before


def is_inside(connection: sa.Connection) -> bool:
    """Whether the database has a transaction open, whatever SQLAlchemy believes."""
    driver: Any = connection.connection.dbapi_connection
    if connection.dialect.name == "sqlite":
        return bool(drivers.unwrapped(driver).in_transaction)
    return not getattr(driver, "autocommit", False)
