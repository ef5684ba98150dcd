"""Store lessons in Django's transaction, and learn them when it has committed."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from django.db import connections
from django.db.backends.signals import connection_created

from sqlnb.follow.track import tracking
from sqlnb.follow.track.touched import Touched
from sqlnb.follow.track.tracked import TrackedTable, writes_to
from sqlnb.store.connection.database import Database

_patterns: dict[TrackedTable, re.Pattern[str]] = {}


class _Fetched:
    """A cursor whose rows were read ahead, since SQLite does not commit a write until they are."""

    def __init__(self, cursor: Any) -> None:
        self.spent = cursor
        self._rows: Iterator[Any] = iter(cursor.fetchall())

    def __iter__(self) -> Iterator[Any]:
        return self._rows

    def fetchone(self) -> Any:
        return next(self._rows, None)

    def fetchmany(self, size: int | None = None) -> list[Any]:
        return list(islice(self._rows, size or self.spent.arraysize))

    def fetchall(self) -> list[Any]:
        return list(self._rows)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.spent, name)


class _Listener:
    """Sees a connection's statements, since bulk writes and raw SQL send no signal.

    It learns only that a table may have changed. Which rows did, the triggers' notes tell.
    """

    def __init__(self, connection: Any) -> None:
        self.connection = connection
        self.is_own_work = False
        self.saving: set[TrackedTable] = set()  # whose next write has signals of its own
        self.unheard: set[TrackedTable] = set()
        self.due: dict[object, tracking.Due] = {}  # so that many saves are learned in one go

    def __call__(self, execute: Callable[..., Any], sql: Any, *arguments: Any) -> Any:
        if self.is_own_work:
            return execute(sql, *arguments)
        connection, cursor = self.connection, arguments[-1]["cursor"]
        if isinstance(cursor.cursor, _Fetched):  # it is being used again
            cursor.cursor = cursor.cursor.spent
        text = sql if isinstance(sql, str) else str(sql)
        written = {table for table, pattern in _patterns.items() if pattern.search(text)}
        written, self.saving = written - self.saving, self.saving - written  # also if it fails
        result = execute(sql, *arguments)
        if written:
            self.unheard |= written
            is_now = connection.get_autocommit() or _commits_unheard(connection)
            if is_now and connection.vendor == "sqlite" and cursor.description:
                cursor.cursor = _Fetched(cursor.cursor)
            self.look() if is_now else connection.on_commit(self.look)
        return result

    def look(self) -> None:
        while self.unheard:
            record(Touched(self.unheard.pop(), has_raw_sql=True), self.connection.alias)

    def settle(self) -> None:
        with own_work(self.connection.alias):
            while self.due:
                due = self.due.popitem()[1]
                tracking.settle(due, Database(self.connection, due.site.own_schema))


def notice_raw_sql(table: TrackedTable, names: Iterable[str]) -> None:
    _patterns[table] = writes_to(names)
    connection_created.connect(_on_connection)
    for connection in connections.all(initialized_only=True):
        _listener(connection)


def _on_connection(connection: Any, **_: object) -> None:
    if connection.vendor in ("sqlite", "postgresql"):
        _listener(connection)


def _listener(connection: Any) -> _Listener:
    wrappers = connection.execute_wrappers
    found = next((each for each in wrappers if isinstance(each, _Listener)), None)
    if found is None:  # first, since `execute_wrapper` removes the last when its block ends
        wrappers.insert(0, found := _Listener(connection))
    return found


@contextmanager
def own_work(alias: str) -> Iterator[None]:
    listener = _listener(connections[alias])
    before, listener.is_own_work = listener.is_own_work, True
    try:
        yield
    finally:
        listener.is_own_work = before


def expect_save(table: TrackedTable, alias: str) -> None:
    listener = _listener(connections[alias])
    if table.choosers and table in listener.unheard:  # before the row is asked for its model
        listener.look()
    listener.saving.add(table)


def end_save(table: TrackedTable, alias: str) -> None:
    """A child's save may have left this table alone."""
    _listener(connections[alias]).saving.discard(table)


def record(touched: Touched, alias: str) -> None:
    connection = connections[alias]
    if connection.needs_rollback:
        return
    inside = not connection.get_autocommit()
    at_once = inside and _commits_unheard(connection)
    with own_work(alias):
        database = Database(connection, touched.table.own_schema)
        due = tracking.record(touched, database, inside=inside, at_once=at_once)
    if due:
        listener = _listener(connection)
        listener.due.setdefault((due.table, due.site.follower, due.site.own_schema), due).merge(due)
        listener.settle() if at_once or not inside else connection.on_commit(listener.settle)


def _commits_unheard(connection: Any) -> bool:
    """Whether the open transaction is managed by hand, or is a TestCase's, which never commits."""
    if not (connection.in_atomic_block and connection.commit_on_exit):
        return True
    # Django has no public way to tell.
    return any(getattr(block, "_from_testcase", False) for block in connection.atomic_blocks[:1])
