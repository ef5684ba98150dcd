"""`sync` for a table that the user names: its labelled rows, and their source."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from typing import Any

from sqlnb.errors import InputError
from sqlnb.follow.selection import SelectedRows, Selection
from sqlnb.follow.syncing import OUT_OF_SIGHT, Sync, Synced
from sqlnb.learn import training
from sqlnb.model import Model
from sqlnb.store import documents
from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Store
from sqlnb.store.host_tables import origins, table_names
from sqlnb.store.host_tables.host_table import HostTable
from sqlnb.store.host_tables.origins import Origin
from sqlnb.text.example import Example, label_of_cell
from sqlnb.values import as_moment, check_name


class LabelledRows:
    """A `Reader` whose rows end in their date, if they have one, and their label."""

    label_column = None  # `_record` stores it, under the table's name whatever the source

    def __init__(
        self, model: Model, selection: Selection, label: str, date: str | None, source: str | None
    ) -> None:
        row = model.find()
        settings = model.settings_of(row)
        self._model, self._multilabel = model, settings.multilabel
        self.selected = SelectedRows(model, selection, settings.fields)
        table = self.selected.table
        self._label = table.column(label).name
        self._extra = [*map(table.column, [date] if date else []), table.column(label)]
        self._is_dated, self._has_label = bool(date), self._extra[-1].is_not(None)
        self._origin = Origin(self._other_database(), table.name.schema, table.name.table)
        self._parent: HostTable | None = None
        self._former_source: str | None = None
        self.source = table.name.source if source is None else source
        if row and source is None:
            with model.database.reading() as store:
                self._choose_source(store, row)

    def sync(
        self,
        precision: float | None,
        allow_empty: bool,
        executor: Executor | None = None,
        ids: Sequence[str] | None = None,
    ) -> Synced:
        """Of the whole table, or of these rows."""
        at_first = self._record if ids is None else None
        job = Sync(self._model, self, precision, allow_empty, ids=ids, at_first=at_first)
        job.learn(self.selected.pages(self._extra, self._has_label, ids), executor)
        done = job.finish()
        if former := self._former_source:
            training.forget(self._model, [], None, former)
            self._former_source = None
        return done

    def example(self, id: str, row: Any) -> Example | None:
        if (label := label_of_cell(row[-1], self._multilabel)) is None:
            return None
        return Example(
            self.selected.document(row),
            check_name(label, "label") if isinstance(label, str) else label,
            check_name(id, "id"),
            as_moment(row[-2]) if self._is_dated and row[-2] is not None else None,
        )

    def reread(self, store: Store, ids: Sequence[str]) -> Mapping[str, Any]:
        table, columns = self.selected.table, [*self.selected.columns, *self._extra]
        with self.selected.beside(store) as its:
            found: dict[str, Any] = table.some(its.connection, columns, self._has_label, ids)
            if self._parent and (absent := [id for id in ids if id not in found]):
                of_any_kind = self._parent.sizes(its.connection, [], absent)
                of_others = of_any_kind.keys() - table.sizes(its.connection, [], absent).keys()
                found |= dict.fromkeys(of_others, OUT_OF_SIGHT)
        return found

    def _other_database(self) -> str:
        if not self.selected.is_elsewhere:
            return ""
        name, own = self.selected.database.query(origins.database_name), self._model.database
        return "" if own.exists() and own.query(origins.database_name) == name else name

    def _record(self, store: Store, row: ModelRow) -> None:
        row.label_columns[self.selected.table.name.source] = self._label
        origins.record(store, row, self.source, self._origin)

    def _choose_source(self, store: Store, row: ModelRow) -> None:
        """One table has one source, however it is reached, and one source has one table."""
        name, known = self.selected.table.name, origins.by_source(store, row)
        if known.get(name.table) == self._origin:  # it was on the search path then
            self.source = name.table
        elif parent := self._tracked_parent(store, row):
            self._parent, self.source = parent, parent.name.source
            return
        if before := self._other_origin(store, row, known.get(self.source)):
            raise InputError(
                f"Model {row.name!r} has learned {self.source!r} from {before}, and would forget "
                "those rows. Pass source= or --source: another name to learn both tables, or "
                f"{self.source!r} if this one takes the other's place."
            )
        is_respelled = self.source != name.qualified
        if is_respelled and known.get(name.qualified, self._origin) == self._origin:
            has_former = documents.has_source(store, row, name.qualified)
            self._former_source = name.qualified if has_former else None

    def _other_origin(self, store: Store, row: ModelRow, before: Origin | None) -> str | None:
        now = self._origin
        if before is None or not documents.has_source(store, row, self.source):
            return None
        if before.database != now.database:
            return f"the database {before.database}" if before.database else "its own database"
        is_namesake = before.table == now.table and before.schema != now.schema
        return f"the schema {before.schema!r}" if is_namesake else None

    def _tracked_parent(self, store: Store, row: ModelRow) -> HostTable | None:
        """Under joined inheritance, `track` stores a subclass's rows under its base's table."""
        table = self.selected.table
        if documents.has_source(store, row, self.source):
            return None
        with self.selected.beside(store) as its:
            for name, key in table_names.ancestors(its.connection, table.name, table.id.name):
                if row.label_columns.get(name.source) == self._label:
                    parent = HostTable(its.connection, name.source, key, None)
                    return None if self._label in parent.types else parent
        return None
