"""A handle on one named model: the ways to read it, and the lock for changing it."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple, TypeVar

from sqlnb.errors import BusyError, DatabaseError, Error, InputError, ModelError, NoModelError
from sqlnb.methods import Formula, formula_of
from sqlnb.settings import Settings, Wishes
from sqlnb.store import catalog, patience
from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Database, Store
from sqlnb.store.schema import REVISION
from sqlnb.store.upgrades import revisions
from sqlnb.values import check_name

T = TypeVar("T")

_NO_WISHES = Wishes()
_MOST_HINTS = 10_000


class Setup(NamedTuple):
    """How a model scores: its row as it was last read, under the caller's wishes."""

    row: ModelRow
    settings: Settings
    method: str
    formula: Formula


# Apps make a new classifier for each request, so what was read last is kept for the process.
# It is only a hint: each statement that relies on it also confirms it.
_hints: dict[Hashable, Setup] = {}


class Model:
    def __init__(
        self, database: Database, name: str, wishes: Wishes = _NO_WISHES, *, cache: bool = False
    ) -> None:
        self.database, self.wishes, self.cache = database, wishes, cache
        self.name = check_name(name, "model name")
        if wishes.base == name:
            raise InputError(f"Model {name!r} cannot be its own base.")

    def find(self) -> ModelRow | None:
        if not self.database.exists():
            return None
        with self.database.reading() as store:
            revision = revisions.readable(store)
            return catalog.find(store, self.name, revision) if revision else None

    def require(self) -> ModelRow:
        if (row := self.find()) is None:
            raise self._missing()
        return row

    def settings_of(self, row: ModelRow | None, *, replacing: bool = False) -> Settings:
        """The stored settings, or those that a new model would get."""
        if row is None:
            return self.wishes.for_new()
        if replacing:
            return self.wishes.for_new(row.settings())
        return self.wishes.for_stored(self.name, row.settings())

    def setup_of(self, row: ModelRow) -> Setup:
        settings = self.settings_of(row)
        method = self.wishes.method or settings.method
        return Setup(row, settings, method, formula_of(method, settings.multilabel))

    def attempt(self, read: Callable[[Setup], T | None]) -> T | None:
        """Run a read that gives None under an outdated setup. None if there is nothing to read."""
        tried, failure = _hints.get(self._key()), None
        if tried:
            try:
                if (result := read(tried)) is not None:
                    return result
            except (InputError, DatabaseError) as error:  # perhaps only because it is outdated
                failure = error
        while True:
            try:
                setup = self._refresh()
            except DatabaseError as error:
                raise failure or error  # noqa: B904 (the first one tells the cause)
            if setup is None or not setup.row.vocabulary:
                return None
            if failure and tried and setup.row.edition == tried.row.edition:
                raise failure
            if (result := read(setup)) is not None or (tried and setup.row == tried.row):
                return result
            tried, failure = setup, None

    def prepare(
        self, count: Callable[[Settings], T], is_to_write: Callable[[T], object]
    ) -> tuple[Settings, T]:
        """Do work under the likely settings, which whoever writes it confirms under the lock."""
        if hint := _hints.get(self._key()):
            try:
                if is_to_write(counted := count(hint.settings)):
                    return hint.settings, counted
            except Error:
                pass  # raised again below, unless the hint was outdated
        setup = self._refresh()
        settings = setup.settings if setup else self.settings_of(None)
        return settings, count(settings)

    @contextmanager
    def inspecting(self) -> Iterator[tuple[Store, ModelRow]]:
        """One consistent view of a model that must exist."""
        with self._existing(self.database.snapshot) as (store, row):
            yield store, row
            if self.database.borrowed and catalog.find(store, self.name, row.revision) != row:
                raise BusyError(f"Model {self.name!r} changed while it was read; try again.")

    @contextmanager
    def changing(self) -> Iterator[tuple[Store, ModelRow]]:
        """Lock a model that must exist, and save its row afterwards."""
        with self._existing(self.database.writing, lock=True) as (store, row), _saved(store, row):
            yield store, row

    @contextmanager
    def learning(self, settings: Settings | None = None) -> Iterator[tuple[Store, ModelRow]]:
        """`changing`, but the model and the tables are made if need be."""
        with self.database.writing() as store:
            revisions.ensure_writable(store, self.database)
            row = catalog.find(store, self.name, REVISION, lock=True)
            row = row or catalog.create(
                store, self.name, REVISION, settings or self.settings_of(None)
            )
            with _saved(store, row):
                multilabel = settings.multilabel if settings else bool(row.multilabel)
                self._lean(store, row, self.wishes.base, multilabel)
                yield store, row

    @contextmanager
    def trying(self, *, inside: bool = False) -> Iterator[tuple[Store, ModelRow] | None]:
        """`learning` that waits for nobody: None, or a BusyError, if another writer is at work."""
        with self.database.writing() as store, patience.short(store, inside=inside):
            row = catalog.find(store, self.name, REVISION, lock=True, wait=False)
            if row is None and catalog.exists(store, self.name):
                yield None
                return
            if row is None or not row.edition.startswith(REVISION):
                revisions.ensure_writable(store, self.database)
            row = row or catalog.create(store, self.name, REVISION, Settings())
            with _saved(store, row):
                yield store, row
            if row.is_blank:  # it has learned nothing, so its settings are still open
                catalog.delete(store, row)

    def adopt(self, store: Store, row: ModelRow, wishes: Wishes) -> Settings:
        """The settings of a locked model, for a lesson that another writer left with its wishes."""
        if row.is_blank:
            row.set(wishes.for_new()._replace(base=None))
            row.is_blank = False
        settings = wishes.for_stored(self.name, row.settings())
        self._lean(store, row, wishes.base, settings.multilabel)
        return settings

    def _lean(self, store: Store, row: ModelRow, base: str | None, multilabel: bool) -> None:
        """Store the base of a model that is, or is about to be, of this kind."""
        base = row.base if base is None else base
        if base and (base, multilabel) != (row.base, bool(row.multilabel)):
            found = catalog.find(store, base, REVISION)
            if found is None and base != row.base:
                raise NoModelError(f"There is no model {base!r} in {self.database} to be the base.")
            if found and bool(found.multilabel) != multilabel:
                raise ModelError(
                    f"Model {self.name!r} and its base {base!r} must both be multilabel, or "
                    f"neither, but only {self.name if multilabel else base!r} is."
                )
        row.base = base

    @contextmanager
    def _existing(
        self, transaction: Callable[[], AbstractContextManager[Store]], *, lock: bool = False
    ) -> Iterator[tuple[Store, ModelRow]]:
        if self.database.exists():
            with transaction() as store:
                revision = revisions.readable(store)
                if revision and lock and revision < REVISION:
                    revisions.ensure_writable(store, self.database)
                    revision = REVISION
                if revision and (row := catalog.find(store, self.name, revision, lock=lock)):
                    yield store, row
                    return
        raise self._missing()

    def _missing(self) -> ModelError:
        return NoModelError(f"There is no model {self.name!r} in {self.database}.")

    def _key(self) -> Hashable:
        return self.database.identity, self.name, self.wishes

    def _refresh(self) -> Setup | None:
        _hints.pop(self._key(), None)
        if (row := self.find()) is None:
            return None
        if len(_hints) >= _MOST_HINTS:
            _hints.clear()
        setup = _hints[self._key()] = self.setup_of(row)
        return setup


@contextmanager
def _saved(store: Store, row: ModelRow) -> Iterator[None]:
    before = row.stored()
    yield
    if row.stored() != before:
        catalog.save(store, row)
