"""What the rows of one tracked class teach, as they are stored."""

import enum
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import sqlalchemy as sa
from sqlalchemy.orm import Mapper, Session, undefer

from sqlnb import workers
from sqlnb.store.table_names import locate
from sqlnb.text.example import Example, check_example
from sqlnb.text.record import from_columns
from sqlnb.values import as_text, check_name

Getter: TypeAlias = str | Callable[[Any], Any]

_log = logging.getLogger("sqlnb")


@contextmanager
def forgiving(id: object) -> Iterator[None]:
    """A row that cannot teach is no reason to refuse the app's own write."""
    try:
        yield
    except sa.exc.DBAPIError:
        raise
    except Exception as error:
        _log.warning("Row %r teaches nothing: %r", id, error)


@dataclass(eq=False)
class Tracker:
    mapper: Mapper[Any]
    model: str | Callable[[Any], object]
    texts: Sequence[Getter]
    label: Getter
    when: Getter | None
    date: Getter | None
    tokenizer: str | None
    method: str | None
    schema: str | None

    def key(self, row: object) -> Any:
        return self.mapper.primary_key_from_instance(row)[0]

    def id(self, key: object, connection: sa.Connection) -> str:
        return _as_stored(key, self.mapper.primary_key[0], connection)

    def source(self, connection: sa.Connection) -> str:
        table: Any = self.mapper.base_mapper.local_table
        return locate(connection, table.schema, table.name).source

    def column(self, getter: Getter) -> sa.Column[Any] | None:
        column = self.mapper.columns.get(getter) if isinstance(getter, str) else None
        return column if isinstance(column, sa.Column) else None

    def may_have_changed(self, row: Any) -> bool:
        key = self.mapper.get_property_by_column(self.mapper.primary_key[0]).key
        getters = [
            getter for getter in (key, *self.texts, self.label, self.when, self.date) if getter
        ]
        columns = map(self.column, getters)
        if callable(self.model) or any(
            c is None or c.onupdate or c.server_onupdate for c in columns
        ):
            return True  # what a function or the database does cannot be seen from here
        return any(sa.inspect(row).attrs[name].history.has_changes() for name in getters)

    def stored_model(self, connection: sa.Connection, key: object) -> str | None:
        """The model that a row belongs to before it is written."""
        if not callable(self.model):
            return self.model
        lock = {"key_share": True, "of": self.mapper}  # the one that its UPDATE takes next
        with _reader(connection) as reader, forgiving(key):
            row = reader.get(self.mapper, key, with_for_update=lock)
            return None if row is None else self._model_of(row)
        return None

    def examples(self, connection: sa.Connection, keys: list[Any]) -> list[tuple[str, Example]]:
        """The model and example of each of these rows that exists and teaches."""
        found = []
        with _reader(connection) as reader:
            for some in workers.chunks(keys, most=500):
                rows = sa.select(self.mapper).where(self.mapper.primary_key[0].in_(some))
                for row in reader.scalars(rows.options(undefer("*"))).unique().all():
                    with forgiving(self.key(row)):
                        if (example := self._example(row, connection)) and (
                            model := self._model_of(row)
                        ):
                            found.append((model, example))
        return found

    def _model_of(self, row: object) -> str | None:
        name = as_text(self.model(row)) if callable(self.model) else self.model
        return check_name(name, "model name") if name else None

    def _example(self, row: object, connection: sa.Connection) -> Example | None:
        if self.when and not _get(row, self.when):
            return None
        label = _as_stored(_get(row, self.label), self.column(self.label), connection)
        if not label.strip():
            return None
        cells = [_get(row, getter) for getter in self.texts]
        text = cells[0] if isinstance(cells[0], Mapping) else from_columns(cells)
        date = _get(row, self.date) if self.date else None
        return check_example((text, label, self.id(self.key(row), connection), date))


def _reader(connection: sa.Connection) -> Session:
    """Reads rows without disturbing the app's own objects."""
    return Session(connection, join_transaction_mode="rollback_only", autoflush=False)


def _get(row: object, getter: Getter) -> Any:
    return getter(row) if callable(getter) else getattr(row, getter)


def _as_stored(value: object, column: Any, connection: sa.Connection) -> str:
    """A value as `sync` would read it from the table: an Enum or UUID in its stored spelling."""
    type_, dialect = getattr(column, "type", None), connection.dialect
    if value is not None and isinstance(type_, sa.Enum | sa.Uuid | sa.TypeDecorator):
        process = type_.dialect_impl(dialect).bind_processor(dialect)
        value = process(value) if process else value
    is_bare_member = isinstance(value, enum.Enum) and not isinstance(value, str | int)
    return as_text(getattr(value, "name", None) if is_bare_member else value)
