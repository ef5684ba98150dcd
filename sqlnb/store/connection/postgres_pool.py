"""The connections to a Postgres that sqlnb was given by URL."""

import os
import weakref
from collections.abc import Hashable
from threading import BoundedSemaphore
from typing import Any

import sqlalchemy as sa

from sqlnb.errors import DatabaseError
from sqlnb.store.connection import drivers, urls
from sqlnb.store.connection.bare import CursorStore
from sqlnb.store.connection.facade import Facade
from sqlnb.store.connection.host import Host, Store

_CONNECTIONS = 15
_WRITERS = 5  # they queue for one model's lock anyway, and must leave connections for readers


class _Pool:
    def __init__(self, url: sa.URL) -> None:
        defaults = {"connect_timeout": "10", "client_encoding": "utf8"}
        try:
            self.engine = sa.create_engine(
                url.set(query=defaults | dict(url.query)),
                isolation_level="AUTOCOMMIT",  # so that a read is one round trip
                pool_size=5,
                max_overflow=_CONNECTIONS - 5,
                pool_use_lifo=True,
                pool_reset_on_return=None,
                use_native_hstore=False,
            )
        except ImportError as error:
            raise DatabaseError(
                'Postgres needs the "postgres" extra: pip install ".[postgres]" in sqlnb\'s folder '
                f"({error})."
            ) from error
        if self.engine.driver == "psycopg":
            sa.event.listen(self.engine, "connect", _prepare_only_if_direct)
        self.writers = BoundedSemaphore(_WRITERS)
        self.facade = Facade(url.drivername)


class _PooledStore(CursorStore):
    def __init__(self, pool: _Pool, schema: str | None, writing: bool) -> None:
        self._pool, self._writing, self.is_unused = pool, writing, True
        self._pooled = pool.engine.raw_connection()
        sql = drivers.postgres_dialect(schema)
        super().__init__(self._pooled.dbapi_connection, self._pooled.cursor(), pool.facade, sql)

    def reconnect(self) -> bool:
        if not self.driver.closed:
            return False
        self._pooled.invalidate()
        self._pool.engine.dispose()  # after a restart, the idle ones are lost too
        self._pooled = self._pool.engine.raw_connection()
        self.driver, self.cursor = self._pooled.dbapi_connection, self._pooled.cursor()
        return True

    def release(self) -> None:
        if self._writing:
            self._pool.writers.release()
        if self._pooled.is_valid and (self.driver.closed or self.driver.info.transaction_status):
            self._pooled.invalidate()
        self._pooled.close()


class PostgresHost(Host):
    def __init__(self, url: sa.URL, schema: str | None) -> None:
        self.url: sa.URL = url
        self._schema = schema
        self._pools: dict[int, _Pool] = {}  # by process: a fork must not share connections
        weakref.finalize(self, _dispose, self._pools)

    @property
    def identity(self) -> Hashable:
        return urls.identify(self.url)

    def open(self, writing: bool) -> Store:
        pool = self._pools.get(os.getpid())
        if pool is None:
            pool = _Pool(self.url)
            self.errors = (*Host.errors, pool.engine.dialect.loaded_dbapi.Error)
            pool = self._pools.setdefault(os.getpid(), pool)
        if writing:
            pool.writers.acquire()
        try:
            return _PooledStore(pool, self._schema, writing)
        except BaseException:
            if writing:
                pool.writers.release()
            raise

    def close(self) -> None:
        _dispose(self._pools)


def _dispose(pools: dict[int, _Pool]) -> None:
    if pool := pools.pop(os.getpid(), None):
        pool.engine.dispose()


def _prepare_only_if_direct(driver: Any, _record: object) -> None:
    # A pooler such as PgBouncer may lose prepared statements. It shows by a made-up process id.
    if driver.execute("SELECT pg_backend_pid()").fetchone()[0] != driver.info.backend_pid:
        driver.prepare_threshold = None
    driver.commit()
