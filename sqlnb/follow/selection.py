"""Some rows of a table of the host's."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

from sqlnb.errors import InputError
from sqlnb.model import Model
from sqlnb.store.connection.database import Database, Location, Store
from sqlnb.store.host_table import HostTable


class Selection(NamedTuple):
    """Some rows of a table, as the user names them."""

    table: str
    id: str
    text: str | Sequence[str]
    fields: str | Sequence[str] | None
    where: str | None
    db: "Location | None"


class SelectedRows:
    def __init__(self, model: Model, selection: Selection) -> None:
        self.is_elsewhere = selection.db is not None
        self.database = model.database if selection.db is None else Database(selection.db)
        if not self.database.exists():
            raise InputError(f"There is no database at {self.database}, so no table to read.")
        self.database.flush()
        with self.database.reading() as store:
            self.table = HostTable(store.connection, selection.table, selection.id, selection.where)
        if not selection.text:
            raise InputError("Name at least one text column.")
        names = [selection.text] if isinstance(selection.text, str) else selection.text
        self.texts = list(map(self.table.column, names))

    def pages(
        self, columns: list[Any], condition: Any, within: Store | None = None
    ) -> Iterator[Sequence[Any]]:
        """Rows of the id, these columns and the texts; read `within` if it is their database."""
        after = None
        while True:
            is_open = within and not self.is_elsewhere
            with nullcontext(within) if is_open else self.database.reading() as store:
                assert store
                rows = self.table.page(store.connection, [*columns, *self.texts], after, condition)
            if not rows:
                return
            yield rows
            after = rows[-1][0]
