"""A tracked commit: store its lessons inside it, and learn them once it is over.

Inside, nothing waits for a model and no failure reaches the app. Two lessons for one row are
stored in order, since each transaction holds the row's lock when it stores its own.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from sqlnb.errors import BusyError, DatabaseError, Error, InputError, SchemaError
from sqlnb.follow.track import rereading
from sqlnb.follow.track.recipe import Recipe
from sqlnb.follow.track.touched import Touched
from sqlnb.follow.track.tracked import Site, TrackedTable
from sqlnb.learn import pending
from sqlnb.measure import self_calibration
from sqlnb.model import Model
from sqlnb.settings import Wishes
from sqlnb.store import catalog, patience
from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection import failures
from sqlnb.store.connection.database import Database, Store
from sqlnb.store.upgrades import revisions

_log = logging.getLogger("sqlnb")
_NOT_STORED, _NOT_LEARNED = "were not followed", "are not learned yet"


@dataclass
class Due:
    """What is left to do after the commit."""

    table: TrackedTable
    site: Site
    waiting: set[str]  # models
    notes: float  # how many noted rows to learn at most
    learned: dict[str, ModelRow] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.waiting or self.notes or self.learned)

    def merge(self, later: "Due") -> None:
        self.waiting |= later.waiting
        self.notes = max(self.notes, later.notes)
        self.learned |= later.learned

    def add_learned(self, rows: Iterable[ModelRow | None]) -> None:
        self.learned.update((row.name, row) for row in rows if row)


def record(touched: Touched, database: Database, *, inside: bool, at_once: bool) -> Due | None:
    """Store the lessons: `inside` the host's transaction, unless its writes commit by themselves.

    `at_once` learns them there too, for a transaction whose commit will not be heard of.
    """
    table, due = touched.table, None
    outcome = _NOT_STORED if touched else None  # raw SQL may have been for another database
    with _logged(table, database, outcome, unless_fatal=inside), _undone(database, inside) as store:
        site, is_sqlite = table.site(database, store), store.sql.name == "sqlite"
        at_once |= is_sqlite  # where the host has the lock already
        stored = touched.store(site, database, store, inside=inside, at_once=at_once)
        due = Due(table, site, set(), 0) if at_once else Due(table, site, *stored)
        if at_once:
            with _logged(table, database, _NOT_LEARNED, unless_fatal=True), _undone(database, True):
                models = (Model(database, name) for name in sorted(stored.models))
                due.add_learned(map(pending.catch_up_inside, models))
                if is_sqlite:
                    due.add_learned(
                        rereading.follow(table, site, database, stored.notes, inside=True)
                    )
    return due


def settle(due: Due, database: Database) -> None:
    """After the commit, on a connection where sqlnb can begin and end its own transactions."""
    for name in sorted(due.waiting):
        with _logged(due.table, database, _NOT_LEARNED):
            due.add_learned([pending.catch_up(Model(database, name))])
    if due.notes:
        with _logged(due.table, database, _NOT_LEARNED):
            due.add_learned(rereading.follow(due.table, due.site, database, due.notes))
    for name, row in due.learned.items():
        try:
            _keep_up(database, row, due.table.recipe_for(name))
        except Exception as error:  # a later commit tries again
            _log.warning("Model %r could not be calibrated. %s", name, error)


def _keep_up(database: Database, row: ModelRow, recipe: Recipe) -> None:
    documents = database.query(partial(catalog.documents_in, model=row))
    method = recipe.wishes.method if recipe.precision else None  # which its answers will use
    if documents and self_calibration.is_due(row, documents, recipe.precision, method):
        impatient = patience.Impatient(database.given, database.schema)
        with suppress(BusyError):
            model = Model(impatient, row.name, Wishes(method=method))
            self_calibration.keep_up(model, recipe.precision)


class _Undone(Exception):
    """Its cause has failed, and the host's transaction is as it was before."""


@contextmanager
def _undone(database: Database, inside: bool) -> Iterator[Store]:
    failure = None
    with database.writing() as store:
        try:
            yield store
        except Exception as error:
            if not inside:
                raise
            store.run("ROLLBACK TO sqlnb")  # the savepoint of `writing`; this fails if it is gone
            failure = error
    if failure:
        raise _Undone from failure


@contextmanager
def _logged(
    table: TrackedTable, database: Database, outcome: str | None, *, unless_fatal: bool = False
) -> Iterator[None]:
    """A failure is fatal if it cost the host its transaction, whose commit must then fail."""
    try:
        yield
    except Exception as raised:
        if unless_fatal and not isinstance(raised, _Undone):
            raise
        error = raised.__cause__ if isinstance(raised, _Undone) else raised
        if outcome and not (outcome == _NOT_LEARNED and isinstance(error, BusyError)):
            cause = _cause(database, error)
            _log.error(
                "Changes to %s %s. %s Once that is mended, sync the table.",
                table.name,
                outcome,
                cause,
            )


def _cause(database: Database, error: Any) -> Error:
    try:
        with suppress(DatabaseError, InputError):
            database.query(lambda store: revisions.ensure_writable(store, database))
    except SchemaError as cause:
        return cause
    if isinstance(error, Error):
        return error
    return failures.explain(error, str(database), connected=True, borrowed=True)  # shows no values
