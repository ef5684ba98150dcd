"""Some rows of a table of the host's, and the documents that they make."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from sqlnb import workers
from sqlnb.errors import InputError
from sqlnb.model import Model
from sqlnb.store.connection.database import Database, Location, Store
from sqlnb.store.host_tables.host_table import (
    PAGE_BYTES,
    PAGE_ROWS,
    Column,
    Condition,
    HostTable,
    Rows,
)
from sqlnb.text.record import Document, from_columns


class Selection(NamedTuple):
    """Some rows of a table, as the user names them."""

    table: str
    id: str
    text: str | Sequence[str]
    fields: str | Sequence[str] | None  # None for those that the model has learned from
    where: str | None
    db: "Location | None"


class SelectedRows:
    """A row is read as its key, its texts, its fields, and then any `extra` columns."""

    def __init__(self, model: Model, selection: Selection, known_fields: Sequence[str]) -> None:
        self.is_elsewhere = selection.db is not None
        self.database = model.database if selection.db is None else Database(selection.db)
        if not self.database.exists():
            raise InputError(f"There is no database at {self.database}, so no table to read.")
        self.database.flush()
        with self.database.reading() as store:
            self.table = HostTable(store.connection, selection.table, selection.id, selection.where)
        self.texts = list(map(self.table.column, as_names(selection.text)))
        self.fields = self._fields(selection.fields, known_fields)
        self.columns = [*self.texts, *self.fields.values()]
        if not self.columns:
            raise InputError("Name at least one text column.")
        self._first_field = 1 + len(self.texts)

    def _fields(self, asked: str | Sequence[str] | None, known: Sequence[str]) -> dict[str, Column]:
        spellings = {name.casefold(): name for name in known}
        found = {}
        for name in known if asked is None else as_names(asked):
            try:
                column = self.table.column(name)
            except InputError as error:
                why = f"The model has learned from the field {name!r}. " if name in known else ""
                raise InputError(f"{why}{error}") from None
            found[name if name in known else spellings.get(name.casefold(), column.name)] = column
        return found

    def document(self, row: Sequence[Any]) -> Document:
        at = self._first_field
        fields = dict(zip(self.fields, row[at:], strict=False)) if self.fields else None
        return from_columns(row[1:at], fields)

    def pages(
        self, extra: list[Column], which: Condition, ids: Iterable[str] | None = None
    ) -> Iterator[Rows]:
        """All rows that meet the condition, or those among `ids`. Each page is read by itself."""
        columns, after = [*self.columns, *extra], None
        for some in self._bounded(ids or ()):
            with self.database.reading() as store:
                page = self.table.some(store.connection, columns, which, some)
            yield page
        while ids is None:
            with self.database.reading() as store:
                page = self.table.page(store.connection, columns, which, after)
            if not page:
                return
            after = next(reversed(page.values()))[0]
            yield page

    def _bounded(self, ids: Iterable[str]) -> Iterator[list[str]]:
        for some in workers.chunks(ids, most=PAGE_ROWS):
            with self.database.reading() as store:
                sizes = self.table.sizes(store.connection, self.columns, some)
            there = (id for id in some if id in sizes)
            yield from workers.chunks(
                there, sizes.__getitem__, most=PAGE_ROWS, characters=PAGE_BYTES
            )

    def beside(self, store: Store) -> AbstractContextManager[Store]:
        """The table's database, for one who holds the model's open as `store`."""
        return self.database.reading() if self.is_elsewhere else nullcontext(store)


def as_names(names: str | Sequence[str] | None) -> list[str]:
    return list(filter(None, [names] if isinstance(names, str) else names or ()))
