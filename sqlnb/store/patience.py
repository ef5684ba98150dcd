"""Keep work that an app's commit is waiting for from waiting in its turn."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlnb.store.connection.database import Database, Store

# Enough for Postgres to extend a table, and not for a migration or a model's first training.
_LOCK_TIMEOUT = "50ms"


@contextmanager
def short(store: Store, *, inside: bool) -> Iterator[None]:
    """In a call that writes, make a lock that is not soon had a BusyError.

    `inside` a host's transaction, its own setting is put back. A transaction of sqlnb's only moves
    rows from a queue, where a crash would leave them, so its commit need not wait for the disk.
    """
    if store.sql.name == "sqlite":  # the file is locked already
        yield
    elif inside:
        before = store.value("SELECT current_setting('lock_timeout')")
        _set_timeout(store, _LOCK_TIMEOUT)
        yield  # on an error, the savepoint puts it back
        _set_timeout(store, before)
    else:
        _set_timeout(store, _LOCK_TIMEOUT, ", set_config('synchronous_commit', 'off', true)")
        yield


class Impatient(Database):
    """For code that would otherwise wait its turn to write."""

    @contextmanager
    def writing(self) -> Iterator[Store]:
        with super().writing() as store, short(store, inside=True):
            yield store


def _set_timeout(store: Store, timeout: str, more: str = "") -> None:
    store.run(f"SELECT set_config('lock_timeout', :timeout, true){more}", timeout=timeout)
