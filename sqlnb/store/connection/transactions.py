"""Who begins, who commits, and what a failure undoes."""

from contextlib import suppress
from typing import Literal, NamedTuple, TypeAlias

from sqlnb.store.connection import drivers
from sqlnb.store.connection.host import Store

Mode: TypeAlias = Literal["read", "snapshot", "write"]


class Ending(NamedTuple):
    """The statements that end what `begin` began."""

    on_success: tuple[str, ...] = ()
    on_failure: tuple[str, ...] = ()

    def finish(self, store: Store) -> None:
        for statement in self.on_success:
            store.run(statement)
        store.succeed()

    def undo(self, store: Store) -> None:
        # The database may have rolled back already; the first error is the one to tell.
        with suppress(Exception):
            for statement in self.on_failure:
                store.run(statement)


NOTHING = Ending()
_SAVEPOINT = Ending(("RELEASE sqlnb",), ("ROLLBACK TO sqlnb", "RELEASE sqlnb"))
_TRANSACTION = Ending(("COMMIT",), ("ROLLBACK",))
_LEFT_TO_THE_HOST = Ending((), ("ROLLBACK",))


def begin(store: Store, mode: Mode, borrowed: bool) -> Ending:
    if mode == "read" and not (borrowed and store.sql.errors_abort_transaction):
        return NOTHING
    if drivers.in_transaction(store):
        if store.is_unused:
            _adapt_the_engines_own(store, mode)
            return NOTHING
        store.run("SAVEPOINT sqlnb")
        return _SAVEPOINT
    if mode == "read":
        return NOTHING
    if mode == "snapshot":
        store.run(store.sql.begin_snapshot)
        return _TRANSACTION
    ending = _LEFT_TO_THE_HOST if borrowed and not drivers.autocommits(store) else _TRANSACTION
    store.begin_writing()  # Python's sqlite3 would begin nothing for DDL or a SAVEPOINT
    return ending


def _adapt_the_engines_own(store: Store, mode: Mode) -> None:
    """An Engine has begun a transaction, still empty, and will end it."""
    if store.sql.name == "postgresql" and mode == "snapshot":
        store.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
    elif store.sql.name == "sqlite" and mode == "write":
        store.run("COMMIT")  # once a deferred transaction has read, it cannot wait for the lock
        try:
            store.begin_writing()
        except Exception:
            store.run("BEGIN")  # the driver expects to find one
            raise
