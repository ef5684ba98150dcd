"""A tracked table, whichever ORM it belongs to: what its rows teach as they are stored."""

import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import sqlalchemy as sa

from sqlnb import workers
from sqlnb.errors import InputError
from sqlnb.follow.track.recipe import Reading, Recipe, Row
from sqlnb.learn import deferred
from sqlnb.store.connection.alchemy import mapped_schema
from sqlnb.store.connection.database import Database, Store
from sqlnb.store.host_tables import cells, families, surroundings, table_names
from sqlnb.store.host_tables.notes import Follower
from sqlnb.store.host_tables.surroundings import Surroundings
from sqlnb.values import check_id

PAGE = 500  # rows

Lessons = dict[tuple[str, str], str]
"""By model and id."""

_log = logging.getLogger("sqlnb")


class TrackedClass(ABC):
    """What an ORM's front provides for each call of `track`."""

    recipe: Recipe
    label_column: str | None

    @property
    @abstractmethod
    def spans_tables(self) -> bool:
        """Whether two transactions can change one row's lesson at the same time."""

    @abstractmethod
    def rows(
        self, database: Database, store: Store, ids: Sequence[str], *, lock: bool = False
    ) -> Iterator[Row]:
        """Fresh copies of those that exist, past any filter of the app's. At most `PAGE` ids."""

    @abstractmethod
    def page(self, database: Database, store: Store, after: str | None) -> Iterator[Row]:
        """The next `PAGE` rows in order of key."""

    @abstractmethod
    def row_of(self, database: Database, id: str, instance: object) -> Row | None:
        """The app's own object, if it is of this class and, given an id, was not rolled back."""

    def read(
        self, database: Database, store: Store, ids: Iterable[str], *, lock: bool = False
    ) -> Iterator[Reading]:
        for some in workers.chunks(ids, most=PAGE):
            yield from map(self.recipe.read, self.rows(database, store, some, lock=lock))

    def read_objects(self, database: Database, objects: Mapping[str, object]) -> Iterator[Reading]:
        rows = (self.row_of(database, id, instance) for id, instance in objects.items())
        return map(self.recipe.read, filter(None, rows))

    def marks(self, source: str, model: str) -> dict[str, str]:
        marks = {source: self.label_column} if self.label_column else {}
        return marks | families.mark(source, model) if callable(self.recipe.model) else marks


class Site(NamedTuple):
    """A tracked table in one database, as a transaction of the host's saw it."""

    follower: Follower
    own_schema: str | None
    surroundings: Surroundings

    @property
    def source(self) -> str:
        return self.follower.table.source


class TrackedTable:
    """All the trackers of a table act as one, so that a row can pass from one to another."""

    def __init__(self, schema: str | None, name: str, key_type: type, own_schema: str | None):
        self.schema, self.name, self.key_type = schema, name, key_type
        self.own_schema = own_schema  # of sqlnb's tables
        self.classes: list[TrackedClass] = []
        self._found: dict[Hashable, tuple[table_names.TableName, str | None]] = {}

    @property
    def named_models(self) -> set[str]:
        return {each.recipe.model for each in self.classes if isinstance(each.recipe.model, str)}

    @property
    def choosers(self) -> list[TrackedClass]:
        """Those whose rows choose their own model."""
        return [each for each in self.classes if callable(each.recipe.model)]

    @property
    def spans_tables(self) -> bool:
        return any(each.spans_tables for each in self.classes)

    def site(self, database: Database, store: Store) -> Site:
        around = surroundings.of(store)
        bind = database.given
        schema = mapped_schema(bind, self.schema) if isinstance(bind, sa.Connection) else None
        key = database.identity, schema, around.search_path, around.role
        if (found := self._found.get(key)) is None:
            table = table_names.locate(store.connection, self.schema, self.name)
            found = table, surroundings.own_schema(store)
            if found[1] or store.sql.name == "sqlite":  # or they are yet to be made
                self._found[key] = found
        models = sorted(self.named_models) + ["*"] * bool(self.choosers)
        name = f"track {' '.join(models)}"[:200]
        return Site(Follower(found[0], name, self.key_type), found[1], around)

    def chosen(self, database: Database, ids: Collection[str]) -> Iterator[tuple[str, str]]:
        """Each id with the model that its row chooses, and goes on choosing until it is written."""
        if not self.choosers or not ids:
            return
        with database.writing() as store:
            for each, some in product(self.choosers, workers.chunks(ids, most=PAGE)):
                for row in each.rows(database, store, some, lock=True):
                    with suppress(Exception):  # the app's function, so it chose none
                        if model := each.recipe.model_of(row.instance):
                            yield row.id, model

    def lessons(
        self,
        source: str,
        readings: Iterable[tuple[TrackedClass, Reading]],
        earlier: Mapping[str, Collection[str]],
    ) -> Lessons:
        """What the rows teach. Each id in `earlier` is forgotten by any model that it has left."""
        named = self.named_models
        lessons = {
            (model, spelled): deferred.FORGET
            for id, chosen in earlier.items()
            for model, spelled in product(named.union(chosen), self._spellings(id))
        }
        for each, (id, model, example, problem) in readings:
            if problem:
                _log.warning("Row %s teaches nothing. %s", id[:50], problem)
            elif model and example:
                wishes, marks = each.recipe.wishes_for(model), each.marks(source, model)
                lessons[model, id] = deferred.write(example, wishes, marks)
        return lessons

    def _spellings(self, id: str) -> Iterator[str]:
        """The ids that a model may hold this row under."""
        former = cells.former_id(cells.key_of(id, bytes)) if self.key_type is bytes else None
        for spelled in (id, former):
            with suppress(InputError):
                yield check_id(spelled)

    def recipe_for(self, model: str) -> Recipe:
        """Of those that may teach the model, the one that asks for the highest precision."""
        named = [each for each in self.classes if each.recipe.model == model]
        recipes = (each.recipe for each in named or self.choosers or self.classes)
        return max(recipes, key=lambda recipe: recipe.precision or 0)


def writes_to(tables: Iterable[str]) -> re.Pattern[str]:
    """Finds SQL that may write one of these tables. A false alarm costs a look at the notes."""
    verbs = r"into|update(?:\s+or\s+\w+)?|delete\s+from|copy|truncate\b[^;]{0,1000}?"
    names = "|".join(map(re.escape, tables))
    return re.compile(rf"\b(?:{verbs})\s+(?:only\s+)?(?:\S+\.)?\W?(?:{names})\b", re.IGNORECASE)
