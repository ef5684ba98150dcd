"""Do something once the transaction that a call ran in is over, whoever ends it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import sqlalchemy as sa

from sqlnb.store.connection import drivers
from sqlnb.store.connection.database import Database, Store

_KEY = "sqlnb.afterwards"  # in Session.info


def call(database: Database, store: Store, name: str, work: Callable[[Database], None]) -> None:
    """`store` has been released. Work of one name is done once a transaction.

    A Session tells of its end, and Django of its commit. A bare connection tells of neither.
    """
    given: Any = database.given
    if not database.borrowed:
        work(database)
    elif hasattr(given, "get_bind"):
        session = given() if callable(given) else given  # a scoped_session's current one
        if _KEY not in session.info:
            sa.event.listen(session, "after_transaction_end", _after_transaction_end)
        connection, schema = store.connection, store.sql.schema
        due = session.info.setdefault(_KEY, {})
        due[name, schema, connection] = partial(_on_its_engine, connection, schema, work)
    elif getattr(given, "in_atomic_block", False):
        given.on_commit(partial(work, database))
    elif not getattr(store.driver, "closed", False) and not drivers.in_transaction(store):
        work(database)


def _after_transaction_end(session: Any, transaction: Any) -> None:
    while transaction.parent is None and session.info.get(_KEY):
        session.info[_KEY].popitem()[1]()


def _on_its_engine(
    connection: sa.Connection, schema: str | None, work: Callable[[Database], None]
) -> None:
    if connection.closed:  # back in the pool, so even a pool of one has a connection to give
        work(Database(connection.engine, schema))
    elif not connection.in_transaction() and not connection.invalidated:
        with autocommitting(connection):
            work(Database(connection, schema))


@contextmanager
def autocommitting(connection: sa.Connection) -> Iterator[None]:
    """Between two transactions of a host's, let sqlnb begin and end its own.

    On Postgres they are then READ COMMITTED, whatever the host's are, and a read needs none.
    """
    driver: Any = connection.connection.dbapi_connection
    switches = connection.dialect.name == "postgresql" and not driver.autocommit
    if switches:
        driver.autocommit = True
    try:
        yield
    except BaseException:
        connection.rollback()
        raise
    else:
        connection.rollback() if connection.invalidated else connection.commit()
    finally:
        if switches and not connection.invalidated:
            driver.autocommit = False
