"""Read a path or a URL, and name it in messages without its password."""

import os
import re
from pathlib import Path

import sqlalchemy as sa

from sqlnb.errors import InputError

_SECRET = re.compile(r"(password|passwd|pwd)\s*=", re.IGNORECASE)
_NOT_A_PATH = re.compile(
    r"://|:[^/\\]*@|^(postgres|postgresql|sqlite)(\+\w+)?:"
    r"|(^|[\s;])(host|hostaddr|dbname|user|service|server|database|data source)\s*=",
    re.IGNORECASE,
)
_UNREADABLE = (  # without the URL itself, which may hold a password
    "The database URL cannot be read. Write it like postgresql://user:password@host/name, "
    "with special characters percent-encoded (@ is %40)."
)


def parse(location: str | os.PathLike[str] | sa.URL) -> sa.URL:
    """The URL of a location, with a driver that works without an event loop."""
    url = location if isinstance(location, sa.URL) else _from_text(os.fspath(location))
    options = [f"{key} {value}" for key, value in url.query.items() if "password" not in key]
    if _SECRET.search(f"{url.username} {url.host} {url.database} {options}"):
        raise InputError(_UNREADABLE)  # any of these parts may be shown in an error
    backend = url.get_backend_name()
    if backend == "sqlite":
        return _of_sqlite(url)
    check_kind("postgresql" if backend == "postgres" else backend, None)
    driver = "psycopg2" if url.drivername.endswith("+psycopg2") else "psycopg"
    return url.set(drivername=f"postgresql+{driver}")


def _from_text(name: str) -> sa.URL:
    if not name or "\0" in name:
        raise InputError("The database must be a file's path or a URL.")
    if not _NOT_A_PATH.search(name):
        return sa.URL.create("sqlite", database=name)
    try:
        url = sa.make_url(name.strip())
        if url.password is None or "@" not in f"{url.host}{url.database}":
            return url
    except (sa.exc.ArgumentError, ValueError):
        pass
    raise InputError(_UNREADABLE)


def _of_sqlite(url: sa.URL) -> sa.URL:
    name = url.database or ":memory:"
    if "uri" in url.query:
        return url.set(drivername="sqlite", database=name)
    if ignored := url.query.keys() - {"timeout", "check_same_thread"}:
        raise InputError(f"The URL's option {min(ignored)!r} needs file: and uri=true.")
    if name != ":memory:":
        name = str(Path(os.path.expanduser(name)).absolute())  # noqa: PTH111 (never raises)
    return sa.URL.create("sqlite", database=name)


def check_kind(backend: str, schema: str | None) -> None:
    if backend not in ("sqlite", "postgresql"):
        raise InputError(f"sqlnb works with SQLite and Postgres, not {backend}.")
    if backend == "sqlite" and schema:
        raise InputError("SQLite has no schemas; leave the schema out.")


def describe(url: sa.URL) -> str:
    """A name for messages, with no password."""
    if url.get_backend_name() == "sqlite":
        return url.database or ":memory:"
    return str(sa.URL.create("postgresql", url.username, None, url.host, url.port, url.database))


def identify(url: sa.URL) -> tuple[object, ...]:
    """What tells one database from another. A URL itself is slow to hash."""
    return url.drivername, url.username, url.host, url.port, url.database


def is_memory(url: sa.URL) -> bool:
    in_memory = (None, "", ":memory:", "file::memory:")
    return url.get_backend_name() == "sqlite" and (
        url.database in in_memory or url.query.get("mode") == "memory"
    )


def file_of(url: sa.URL) -> Path | None:
    if url.get_backend_name() != "sqlite" or "uri" in url.query or is_memory(url):
        return None
    return Path(url.database or "")
