"""Read a path or a URL, and open an engine on it."""

import os
import re
from contextlib import closing
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from sqlnb.errors import DatabaseError, InputError
from sqlnb.store.connection.sqlite_files import LOCK_WAIT, open_file

_LOOKS_LIKE_URL = re.compile(r"://|:[^/\\]*@|password=|^(postgres|postgresql|sqlite)(\+\w+)?:")


def parse(location: str | os.PathLike[str] | sa.URL) -> sa.URL:
    """The URL of a location, with a driver that works without an event loop."""
    if not isinstance(location, sa.URL):
        name = os.fspath(location)
        if not name or "\0" in name:
            raise InputError("The database must be a file's path or a URL.")
        is_url = _LOOKS_LIKE_URL.search(name)
        location = _parse_url(name) if is_url else sa.URL.create("sqlite", database=name)
    backend = location.get_backend_name()
    if backend == "sqlite":
        name = location.database or ":memory:"
        if name != ":memory:" and "uri" not in location.query:
            name = str(Path(os.path.expanduser(name)).absolute())  # noqa: PTH111 (never raises)
        if "uri" not in location.query:
            if ignored := location.query.keys() - {"timeout", "check_same_thread"}:
                raise InputError(f"The URL's option {min(ignored)!r} needs file: and uri=true.")
            location = location.set(query={})
        return location.set(drivername="sqlite", database=name)
    check_kind("postgresql" if backend == "postgres" else backend, None)
    driver = "psycopg2" if location.drivername.endswith("+psycopg2") else "psycopg"
    return location.set(drivername=f"postgresql+{driver}")


def check_kind(backend: str, schema: str | None) -> None:
    if backend not in ("sqlite", "postgresql"):
        raise InputError(f"sqlnb works with SQLite and Postgres, not {backend}.")
    if backend == "sqlite" and schema:
        raise InputError("SQLite has no schemas; leave the schema out.")


def _parse_url(name: str) -> sa.URL:
    try:
        url = sa.make_url(name)
        if url.password is None or "@" not in f"{url.host}{url.database}":
            return url
    except (sa.exc.ArgumentError, ValueError):
        pass
    raise InputError(  # without the URL itself, which may hold a password
        "The database URL cannot be read. Write it like postgresql://user:password@host/name, "
        "with special characters percent-encoded (@ is %40)."
    )


def describe(url: sa.URL) -> str:
    """A name for messages, with no password."""
    if url.get_backend_name() == "sqlite":
        return url.database or ":memory:"
    return str(sa.URL.create("postgresql", url.username, None, url.host, url.port, url.database))


def file_of(url: sa.URL) -> Path | None:
    if url.get_backend_name() != "sqlite" or "uri" in url.query:
        return None
    return Path(url.database) if url.database and url.database != ":memory:" else None


def is_in_use(engine: sa.Engine) -> bool:
    """Whether a pool of one connection, as for SQLite in memory, is in mid-transaction."""
    if engine.name != "sqlite" or not isinstance(
        engine.pool, sa.StaticPool | sa.SingletonThreadPool
    ):
        return False
    if isinstance(engine.pool, sa.StaticPool):  # which rolls back whenever a connection returns
        driver = engine.pool.connection.driver_connection
    else:
        with closing(engine.pool.connect()) as pooled:
            driver = pooled.driver_connection
    always_is = getattr(driver, "autocommit", None) is False
    return getattr(driver, "in_transaction", False) and not always_is


def open_engine(url: sa.URL) -> sa.Engine:
    """An engine in autocommit mode: a read is one round trip, and writes begin by themselves."""
    options: dict[str, Any] = {"isolation_level": "AUTOCOMMIT", "hide_parameters": True}
    if url.drivername != "sqlite":
        return _open_postgres(url, options)
    options |= {"poolclass": sa.QueuePool, "max_overflow": -1, "pool_use_lifo": True}
    if path := file_of(url):
        return open_file(url, path, options)
    if url.database == ":memory:":  # each connection would be a database of its own
        options |= {"pool_size": 1, "max_overflow": 0, "pool_timeout": LOCK_WAIT}
    arguments = {"check_same_thread": False, "timeout": LOCK_WAIT}
    return sa.create_engine(url, connect_args=arguments, **options)


def _open_postgres(url: sa.URL, options: dict[str, Any]) -> sa.Engine:
    defaults = {"connect_timeout": "10", "client_encoding": "utf8"}
    try:
        engine = sa.create_engine(url.set(query=defaults | dict(url.query)), **options)
    except ImportError as error:
        raise DatabaseError(
            'Postgres needs the "postgres" extra: pip install ".[postgres]" in sqlnb\'s folder '
            f"({error})."
        ) from error
    if engine.driver == "psycopg":
        sa.event.listen(engine, "connect", _prepare_only_if_direct)
    return engine


def _prepare_only_if_direct(driver: Any, _record: object) -> None:
    # A pooler such as PgBouncer may lose prepared statements. It shows by a made-up process id.
    if driver.execute("SELECT pg_backend_pid()").fetchone()[0] != driver.info.backend_pid:
        driver.prepare_threshold = None
    driver.commit()
