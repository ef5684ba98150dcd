"""The rows that a transaction has written, and the lessons that it stores for them."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from sqlnb import workers
from sqlnb.errors import Error
from sqlnb.follow.track.tracked import PAGE, Site, TrackedTable
from sqlnb.store import pending_table
from sqlnb.store.connection.database import Database, Store
from sqlnb.store.host_tables import families, notes

_OTHERS_NOTES = 2_000  # that one commit learns, which takes about a second
_OBJECTS = 1_000  # that are kept alive until the commit


class Stored(NamedTuple):
    models: set[str]  # that have lessons pending
    notes: float  # how many noted rows to learn at most: all of its own, and some of others'


@dataclass
class Touched:
    """Rows of one table, by id."""

    table: TrackedTable
    changed: dict[str, set[str]] = field(default_factory=dict)  # and the models that each chose
    inserted: dict[str, object] = field(default_factory=dict)  # and the app's object, or None
    unannounced: set[str] = field(default_factory=set)  # new or changed, as by an upsert
    has_raw_sql: bool = False  # which may have changed any of them again

    def __bool__(self) -> bool:
        return bool(self.changed or self.inserted or self.unannounced)

    def add_object(self, id: str, instance: object) -> None:
        self.inserted[id] = instance if len(self.inserted) < _OBJECTS else None

    def will_change(self, database: Database, ids: Collection[str]) -> None:
        """Call this before the rows are written, since they may then choose other models."""
        for id in ids:
            self.changed.setdefault(id, set())
        try:
            for id, model in self.table.chosen(database, ids):
                self.changed[id].add(model)
        except Error:  # if the rows cannot be had, the app's own statement will say so
            self.unannounced.update(ids)

    def store(
        self, site: Site, database: Database, store: Store, *, inside: bool, at_once: bool
    ) -> Stored:
        """Append the lessons, and note the rows that must be read after the commit."""
        is_news, noted = bool(self), notes.Noted()
        # SQLite cannot tell whose notes are whose, and a heap of other apps' is learned in parts.
        most = 2 * (len(self.changed) + len(self.inserted)) + _OTHERS_NOTES
        if 0 < site.surroundings.notes <= (math.inf if self.has_raw_sql else most):
            noted = notes.claim(store, site.follower)
        self._add(noted)
        # To read a row back is to read its neighbours in the index, and under SERIALIZABLE that
        # can fail their writers. An UPDATE or DELETE has read them already, and an INSERT has not.
        may_read = at_once or not site.surroundings.is_serializable
        later: set[str | None] = {None} if noted.everything else set()
        if may_read:
            self._find_earlier_models(store, site.source)
        else:
            later |= self.unannounced | {id for id, row in self.inserted.items() if row is None}
        if self.table.spans_tables and not at_once:  # another commit may change another part
            later.update(self.changed)
            if not may_read:  # not even those: the app has read only the part that it changed
                later.update(self.inserted)
                self.changed, self.inserted = {}, {}
        models = self._append(site.source, database, store, may_read, lock=not inside)
        if later:
            notes.add(store, site.follower, later)
        if later or self.has_raw_sql:
            return Stored(models, math.inf)
        # A write that left no note shows that there are no triggers, so others have left none.
        is_quiet = is_news and inside and may_read and not (noted or self.table.spans_tables)
        return Stored(models, 0 if is_quiet and not at_once else _OTHERS_NOTES)

    def _add(self, noted: notes.Noted) -> None:
        for id in chain(noted.written, noted.deleted):
            if self.has_raw_sql or (id not in self.changed and id not in self.inserted):
                self.unannounced.add(id)
        for id in noted.deleted:
            self.changed.setdefault(id, set())

    def _find_earlier_models(self, store: Store, source: str) -> None:
        for id in self.unannounced:
            self.changed.setdefault(id, set())
        if self.table.choosers and self.unannounced:
            for id, model in families.holders(store, source, list(self.unannounced)):
                self.changed[id].add(model)

    def _append(
        self, source: str, database: Database, store: Store, may_read: bool, *, lock: bool
    ) -> set[str]:
        models: set[str] = set()
        for ids in workers.chunks(self.inserted | self.changed, most=PAGE):
            changed = {id: self.changed[id] for id in ids if id in self.changed}
            at_hand = {} if may_read else {id: self.inserted[id] for id in ids if id not in changed}
            readings = [
                (each, reading)
                for each in self.table.classes
                for reading in chain(
                    each.read(database, store, ids if may_read else changed, lock=lock),
                    each.read_objects(database, at_hand),
                )
            ]
            if lessons := self.table.lessons(source, readings, changed):
                entries = [(model, source, id, lesson) for (model, id), lesson in lessons.items()]
                for some in workers.chunks(entries, _size, most=PAGE, characters=10_000_000):
                    pending_table.append(store, some)
                models.update(model for model, _ in lessons)
        return models


def _size(entry: pending_table.NewEntry) -> int:
    return len(entry[-1])
