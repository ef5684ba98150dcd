"""Let an ORM class teach a model in the commit that changes its rows.

A flush only notes which rows it touched. Just before the commit they are read back and learned,
models in name order. So the model's lock is the last one taken, which rules out deadlocks with
the app's own rows, and whatever a savepoint rolled back is simply not there to be read.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import sqlalchemy as sa
from sqlalchemy.orm import Mapper, Session, SessionTransaction, object_session

from sqlnb import training
from sqlnb.errors import InputError
from sqlnb.model import Model
from sqlnb.store import models
from sqlnb.store.database import Database
from sqlnb.store.host_table import source_of
from sqlnb.store.methods import check_method
from sqlnb.tables import joined
from sqlnb.tally import Tally, checked
from sqlnb.tokenizers import tokenizer_named
from sqlnb.values import Example, as_text, check_name

Getter: TypeAlias = str | Callable[[Any], Any]

_PENDING = "sqlnb"  # the key in Session.info
_ROWS_PER_SELECT = 500
_log = logging.getLogger("sqlnb")


def track(
    cls: type,
    *,
    model: str | Callable[[Any], str | None] = "default",
    text: Getter | Sequence[str],
    label: Getter,
    when: Getter | None = None,
    date: Getter | None = None,
    tokenizer: str | None = None,
    method: str | None = None,
    schema: str | None = None,
) -> None:
    """Keep a model in step with the rows of a mapped class, in every Session, sync or async.

    `text`, `label`, `when` and `date` each name an attribute or are a function of the row.
    `model` is a name, or a function of the row that gives one. A row teaches while it has a
    label and `when` is true of it.
    """
    mapper: object = sa.inspect(cls, raiseerr=False)
    if not isinstance(mapper, Mapper) or len(mapper.primary_key) != 1:
        raise InputError("track needs a mapped class whose primary key is one column.")
    texts: Sequence[Getter] = [text] if isinstance(text, str) or callable(text) else text
    for getter in (*texts, label, when, date):
        if isinstance(getter, str) and not hasattr(cls, getter):
            raise InputError(f"{cls.__name__} has no attribute {getter!r}.")
    if not callable(model):
        check_name(model, "model name")
    tokenizer, method = (
        tokenizer and tokenizer_named(tokenizer).name,
        method and check_method(method),
    )
    tracker = _Tracker(mapper, model, texts, label, when, date, tokenizer, method, schema)
    for name, listener in (
        ("after_insert", tracker.note),
        ("before_update", tracker.note_leaving),
        ("after_update", tracker.note_if_changed),
        ("before_delete", tracker.note_deleted),
    ):
        sa.event.listen(cls, name, listener, propagate=True)
    if not sa.event.contains(Session, "before_commit", _before_commit):
        sa.event.listen(Session, "before_commit", _before_commit)
        sa.event.listen(Session, "after_transaction_end", _after_transaction_end)


@dataclass
class _Pending:
    # For each row that was touched, the models that it may have taught before.
    rows: dict["_Tracker", dict[Any, set[str]]] = field(default_factory=dict)
    savepoint: SessionTransaction | None = None


@dataclass(eq=False)
class _Tracker:
    mapper: Mapper[Any]
    model: str | Callable[[Any], str | None]
    texts: Sequence[Getter]
    label: Getter
    when: Getter | None
    date: Getter | None
    tokenizer: str | None
    method: str | None
    schema: str | None

    def note(self, _mapper: object, _connection: object, row: Any) -> None:
        self._earlier_models(row, self.mapper.primary_key_from_instance(row)[0])

    def note_if_changed(self, mapper: object, connection: object, row: Any) -> None:
        if self._may_have_changed(row):
            self.note(mapper, connection, row)

    def note_leaving(self, mapper: object, connection: sa.Connection, row: Any) -> None:
        """An update may change the row's key, or move it to another model."""
        if self._may_have_changed(row):
            self.note_deleted(mapper, connection, row)

    def note_deleted(self, _mapper: object, connection: sa.Connection, row: Any) -> None:
        (key,) = sa.inspect(row).identity or self.mapper.primary_key_from_instance(row)
        earlier = self._earlier_models(row, key)
        if not callable(self.model):
            earlier.add(self.model)
            return
        with _reader(connection) as reader:
            stored = reader.get(
                self.mapper, key, with_for_update={"key_share": True, "of": self.mapper}
            )
            if stored is not None and (name := self.model(stored)):
                earlier.add(name)

    def _earlier_models(self, row: Any, key: object) -> set[str]:
        session = object_session(row)
        assert session is not None
        pending: _Pending = session.info.setdefault(_PENDING, _Pending())
        return pending.rows.setdefault(self, {}).setdefault(key, set())

    def _may_have_changed(self, row: Any) -> bool:
        key = self.mapper.get_property_by_column(self.mapper.primary_key[0]).key
        getters = [g for g in (key, *self.texts, self.label, self.when, self.date) if g]
        columns = [self._column(getter) for getter in getters]
        if callable(self.model) or any(
            c is None or c.onupdate or c.server_onupdate for c in columns
        ):
            return True  # what a function or the database does cannot be seen from here
        return any(sa.inspect(row).attrs[name].history.has_changes() for name in getters)

    def _column(self, getter: Getter) -> sa.Column[Any] | None:
        column = self.mapper.columns.get(getter) if isinstance(getter, str) else None
        return column if isinstance(column, sa.Column) else None

    def examples(
        self, connection: sa.Connection, touched: dict[Any, set[str]]
    ) -> dict[str, list[Example]]:
        """By model, what each touched row teaches now; an empty text makes a model forget it."""
        by_model = defaultdict(list)
        key_column, keys = self.mapper.primary_key[0], list(touched)
        with _reader(connection) as reader:
            for start in range(0, len(keys), _ROWS_PER_SELECT):
                some = keys[start : start + _ROWS_PER_SELECT]
                for key in some:
                    id = _as_stored(key, key_column, connection)
                    for name in touched[key]:
                        by_model[name].append(Example("", "", id))
                for row in reader.scalars(
                    sa.select(self.mapper).where(key_column.in_(some))
                ).unique():
                    model = self.model(row) if callable(self.model) else self.model
                    if model and (example := self._example(row, connection)):
                        by_model[model].append(example)
        return by_model

    def _example(self, row: Any, connection: sa.Connection) -> Example | None:
        if self.when and not _get(row, self.when):
            return None
        label = _as_stored(_get(row, self.label), self._column(self.label), connection)
        if not label.strip():
            return None
        (key,) = self.mapper.primary_key_from_instance(row)
        id = _as_stored(key, self.mapper.primary_key[0], connection)
        cells = [_get(row, getter) for getter in self.texts]
        text = cells[0] if isinstance(cells[0], Mapping) else joined(cells)
        return Example(text, label, id, _get(row, self.date) if self.date else None)

    def teach(self, connection: sa.Connection, name: str, examples: list[Example]) -> None:
        model = Model(Database(connection, self.schema), name, self.tokenizer, self.method)
        if not any(example.label for example in examples) and model.find() is None:
            return
        table: Any = self.mapper.base_mapper.local_table
        source = source_of(connection, table.schema, table.name)
        with model.learning() as (store, row):
            tokenizer, tally = model.settings_of(row).tokenizer, Tally()
            for example in examples:
                try:
                    tally.add(
                        checked(example._replace(label=example.label or "-")), tokenizer, source, 1
                    )
                except InputError as error:  # no reason to refuse the app's own write
                    _log.warning("Row %r of %r teaches nothing: %s", example.id, source, error)
            columns = dict(row.label_columns)
            if (column := self._column(self.label)) is not None:
                row.label_columns[source] = column.name
            if training.apply(store, row, tally) or row.label_columns != columns:
                models.save(store, row)


def _before_commit(session: Session) -> None:
    if savepoint := session.get_nested_transaction():
        # Releasing a savepoint is announced once; committing with it still open, twice.
        pending = session.info.setdefault(_PENDING, _Pending())
        if pending.savepoint is not savepoint:
            pending.savepoint = savepoint
            return
    session.flush()
    if _PENDING not in session.info:
        return
    lessons = []
    for tracker, touched in session.info[_PENDING].rows.items():
        connection = session.connection({"mapper": tracker.mapper})
        for name, examples in tracker.examples(connection, touched).items():
            lessons.append((name, tracker, connection, examples))
    for name, tracker, connection, examples in sorted(lessons, key=lambda lesson: lesson[0]):
        tracker.teach(connection, name, examples)


def _after_transaction_end(session: Session, transaction: SessionTransaction) -> None:
    if transaction.parent is None:
        session.info.pop(_PENDING, None)


def _reader(connection: sa.Connection) -> Session:
    """Reads rows as they are stored, without disturbing the app's own objects."""
    return Session(connection, join_transaction_mode="rollback_only", autoflush=False)


def _get(row: object, getter: Getter) -> Any:
    return getter(row) if callable(getter) else getattr(row, getter)


def _as_stored(value: object, column: Any, connection: sa.Connection) -> str:
    """A value as `sync` would read it from the table: an Enum or UUID in its stored spelling."""
    if column is not None and not isinstance(value, bool | None):
        dialect = connection.dialect
        if process := column.type.dialect_impl(dialect).bind_processor(dialect):
            value = process(value)
    return as_text(value)
