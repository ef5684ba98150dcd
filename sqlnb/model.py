"""A handle on one named model: its settings, and the ways into its tables."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import TypeVar

from sqlnb.errors import BusyError, ModelError
from sqlnb.store import catalog, migrate
from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Database, Store
from sqlnb.store.group_by import Settings
from sqlnb.store.methods import DEFAULT_METHOD, check_method
from sqlnb.text.tokenizers import DEFAULT_TOKENIZER, Tokenizer, stored_tokenizer, tokenizer_named
from sqlnb.values import check_name

T = TypeVar("T")


class Model:
    def __init__(
        self, database: Database, name: str, tokenizer: str | None, method: str | None
    ) -> None:
        self.database = database
        self.name = check_name(name, "model name")
        self.tokenizer = None if tokenizer is None else tokenizer_named(tokenizer)
        self.method = None if method is None else check_method(method)
        self._settings: Settings | None = None  # the only cache; each statement confirms it

    def find(self) -> ModelRow | None:
        if not self.database.exists():
            return None
        with self.database.reading() as store:
            return catalog.find(store, self.name) if migrate.is_ready(store) else None

    def settings_of(self, row: ModelRow | None, *, replacing: bool = False) -> Settings:
        """The stored settings, or those that a new model would get."""
        if row is None or (replacing and self.tokenizer):
            tokenizer = self.tokenizer or DEFAULT_TOKENIZER
        else:
            tokenizer = stored_tokenizer(row.tokenizer, row.tokenizer_version)
        if self.tokenizer and self.tokenizer.name != tokenizer.name:
            raise ModelError(
                f"Model {self.name!r} uses the tokenizer {tokenizer.name!r}, not "
                f"{self.tokenizer.name!r}. Leave the tokenizer out, or replace the model."
            )
        method = self.method or (row.method if row else DEFAULT_METHOD)
        return Settings(tokenizer, check_method(row.method if row else method), method)

    def likely_tokenizer(self) -> Tokenizer:
        """A guess that costs no statement."""
        return (self._settings or self.settings_of(None)).tokenizer

    def compute(self, function: Callable[[], T]) -> T:
        """Run heavy work that needs no database. The async front moves it off the event loop."""
        return function()

    def query(self, statement: Callable[[Settings, Store], T | None]) -> T | None:
        """Run a statement that finds nothing under outdated settings. None if untrained."""
        settings = self._settings
        result = self.database.query(partial(statement, settings)) if settings else None
        while result is None:
            row = self.find()
            if row is None or not row.vocabulary:
                self._settings = None
                return None
            outdated, settings = settings, self.settings_of(row)
            self._settings = settings
            result = self.database.query(partial(statement, settings))
            if settings == outdated:
                break
        return result

    def require(self) -> ModelRow:
        with self._existing(self.database.reading) as (_, row):
            return row

    @contextmanager
    def inspecting(self) -> Iterator[tuple[Store, ModelRow]]:
        """One consistent view of a model that must exist."""
        with self._existing(self.database.snapshot) as (store, row):
            yield store, row
            if self.database.borrowed and catalog.find(store, self.name) != row:
                raise BusyError(f"Model {self.name!r} changed while it was read; try again.")

    @contextmanager
    def changing(self) -> Iterator[tuple[Store, ModelRow]]:
        """Lock a model that must exist, and save its row afterwards."""
        with self._existing(self.database.writing, lock=True) as (store, row):
            yield store, row
            catalog.save(store, row)

    @contextmanager
    def learning(self, settings: Settings | None = None) -> Iterator[tuple[Store, ModelRow]]:
        """Lock the model, creating it and the tables if need be. The caller saves its row."""
        with self.database.writing() as store:
            migrate.ensure_tables(store, borrowed=self.database.borrowed)
            row = catalog.find(store, self.name, lock=True)
            if row is None:
                settings = settings or self.settings_of(None)
                row = catalog.create(store, self.name, settings.tokenizer, settings.method)
            yield store, row

    @contextmanager
    def _existing(
        self, transaction: Callable[[], AbstractContextManager[Store]], *, lock: bool = False
    ) -> Iterator[tuple[Store, ModelRow]]:
        names: list[str] = []
        if self.database.exists():
            with transaction() as store:
                if migrate.is_ready(store):
                    if row := catalog.find(store, self.name, lock=lock):
                        yield store, row
                        return
                    names = [repr(name) for name, *_ in catalog.summaries(store)]
        shown = ", ".join([*names[:20], "..."] if len(names) > 20 else names)
        remedy = f"its models are {shown}" if names else "it has none yet, so train one"
        raise ModelError(f"There is no model {self.name!r} in {self.database}; {remedy}.")
