"""Follow a table as it changes: learn the rows that its triggers note, and answer new ones."""

import hashlib
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice
from threading import Event
from typing import NamedTuple, TypeAlias

from sqlnb.errors import BusyError, DatabaseError, InputError, NoModelError
from sqlnb.follow.filling import Filled, Filler
from sqlnb.follow.labelled_rows import LabelledRows
from sqlnb.follow.selection import Selection
from sqlnb.follow.syncing import Synced
from sqlnb.measure.self_calibration import keep_up
from sqlnb.model import Model
from sqlnb.store.connection import drivers
from sqlnb.store.connection.database import Database, Store
from sqlnb.store.host_tables import notes, table_names, triggers
from sqlnb.store.host_tables.table_names import TableName
from sqlnb.store.upgrades import revisions

Report: TypeAlias = Callable[[Synced, Filled], object]

_IDLE = 0.1  # seconds between looks for notes
_INSPECTION = 2.0  # and between looks at the triggers and the model
_LONGEST_BACK_OFF = 5.0
_MOST_FAILURES = 5  # in a row, of a database that can be reached
_SECOND_CHANCES = 10  # unanswered rows that are asked again for each row that is learned
_log = logging.getLogger("sqlnb")


class Plan(NamedTuple):
    """What to learn and what to answer, as the user names it."""

    selection: Selection
    label: str
    date: str | None
    source: str | None
    precision: float | None
    allow_empty: bool
    into: str | None
    probability_into: str | None
    min_probability: float | None


def watch(model: Model, plan: Plan, stop: Event | None, report: Report | None) -> None:
    if plan.probability_into and not plan.into:
        raise InputError("A probability goes beside an answer; name its column with `into`.")
    _check_commits(model.database)
    watcher = _Watcher(Model(model.database, model.name, model.wishes, cache=True), plan)
    stop, failures, back_off = stop or Event(), 0, 0.0
    while not stop.is_set():
        is_reachable = False
        try:
            if back_off:
                watcher.open()  # the table may have been altered
            is_reachable = True
            done = watcher.look()
        except (DatabaseError, NoModelError) as error:
            failures += is_reachable and not isinstance(error, BusyError)
            if failures > _MOST_FAILURES:
                raise
            if not back_off:
                _log.warning("%s Trying again.", error)
            back_off = min(2 * back_off or _IDLE, _LONGEST_BACK_OFF)
            model.database.pause(back_off)
            continue
        failures, back_off = 0, 0.0
        if done is None:
            model.database.pause(_IDLE)
        elif report:
            report(*done)


class _Watcher:
    def __init__(self, model: Model, plan: Plan) -> None:
        self._model, self._plan = model, plan
        self._filler: Filler | None = None
        self._is_first = self._must_read_all = True
        self._next_inspection = 0.0
        self.open()
        if self._filler:
            self._filler.check_labels()
        self._installed = self._database.query(self._triggers)
        if self._installed is None:
            raise InputError(self._how_to_add())
        with self._database.writing() as store:
            revisions.ensure_writable(store, self._database)

    def open(self) -> None:
        model, plan, before = self._model, self._plan, self._filler
        self._rows = LabelledRows(model, plan.selection, plan.label, plan.date, plan.source)
        table, self._database = self._rows.selected.table, self._rows.selected.database
        _check_commits(self._database)
        # Watchers that do the same job share their notes, and a restarted one finds its own.
        job = repr((str(model.database), model.database.schema, plan.selection[:-1], plan[1:]))
        name = f"watch {model.name[:100]} {hashlib.blake2s(job.encode()).hexdigest()[:16]}"
        self._follower = notes.Follower(self._database.query(self._noted), name, table.key_type)
        if plan.into:
            every_row = plan.selection._replace(where=None)
            self._filler = Filler(
                model, every_row, plan.into, plan.label, plan.min_probability, plan.probability_into
            )
            self._filler.around_write = partial(notes.unnoticed, follower=self._follower)
            if before:
                self._filler.busy, self._filler.unanswered = before.busy, before.unanswered

    def look(self) -> tuple[Synced, Filled] | None:
        """Deal with what is new, if anything is."""
        noted = notes.take(self._database, self._follower)  # first, so that nothing is missed
        is_due = time.monotonic() > self._next_inspection
        if is_due:
            self._inspect_triggers()
        if is_due or noted:
            # It may have been dropped or replaced.
            row, source = self._model.find(), self._rows.selected.table.name.source
            self._must_read_all |= row is None or source not in row.label_columns
        if self._must_read_all or noted.everything:
            done = self._read_all()
        elif noted or (is_due and self._filler and self._filler.busy):
            done = self._read(noted)
        else:
            return None
        if noted:
            with self._database.writing() as store:
                notes.clear(store, noted)
        return done

    def _read_all(self) -> tuple[Synced, Filled]:
        if not self._is_first:
            self.open()
        synced = self._rows.sync(self._plan.precision, self._plan.allow_empty or not self._is_first)
        filled = self._filler.fill() if self._filler else Filled(0, 0)
        self._is_first = self._must_read_all = False
        return synced, filled

    def _read(self, noted: notes.Noted) -> tuple[Synced, Filled]:
        synced = self._rows.sync(self._plan.precision, True, ids=[*noted.written, *noted.deleted])
        filled = Filled(0, 0)
        if filler := self._filler:
            # The model has changed, so some rows that it could not answer get another chance.
            again = synced.learned * _SECOND_CHANCES
            ids = [*noted.written, *filler.busy, *islice(filler.unanswered, again)]
            filled = filler.fill(dict.fromkeys(ids))
        if synced.learned or synced.forgotten:  # last, so that no answer waits for a fit
            keep_up(self._model, self._plan.precision)
        return synced, filled

    def _inspect_triggers(self) -> None:
        self._next_inspection = time.monotonic() + _INSPECTION
        installed = self._database.query(self._triggers)
        if installed != self._installed:
            self._must_read_all |= installed is not None
            if installed is None:
                _log.warning("%s Until then, its changes are not seen.", self._how_to_add())
        self._installed = installed

    def _triggers(self, store: Store) -> triggers.Installed | None:
        found, table = triggers.installed(store, self._follower.table), self._rows.selected.table
        is_other_key = found and self._follower.table == table.name and found.key != table.id.name
        return None if is_other_key else found

    def _noted(self, store: Store) -> TableName:
        """The table with the triggers: for a view, the one that `source` names."""
        name = self._rows.selected.table.name
        if self._plan.source and not triggers.installed(store, name):
            with suppress(InputError):
                return table_names.find(store.connection, self._plan.source)
        return name

    def _how_to_add(self) -> str:
        name, id = self._follower.table.source, self._rows.selected.table.id.name
        return (
            f"The table {name!r} has no triggers that note its column {id!r}; add them with "
            f"`sqlnb triggers --table {name}{'' if id == 'id' else f' --id-column {id}'}`."
        )


def _check_commits(database: Database) -> None:
    def commits(store: Store) -> bool:
        return drivers.autocommits(store) and not drivers.in_transaction(store)

    if database.borrowed and not database.query(commits):
        raise InputError("`watch` commits as it goes; give it a path, a URL or an Engine.")
