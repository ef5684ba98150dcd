"""Read the rows of a mapped class as they are stored, whatever the app's Sessions would show."""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import repeat
from operator import getitem
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.orm import Mapper, RelationshipProperty, Session, selectinload, undefer

from sqlnb.errors import InputError
from sqlnb.follow.track.recipe import Getter, Recipe, Row
from sqlnb.follow.track.tracked import PAGE, TrackedClass
from sqlnb.store.connection.database import Database, Store
from sqlnb.store.host_tables import cells


class _NoListeners:
    def __getattr__(self, _event: str) -> "_NoListeners":
        return self

    def __call__(self, *_: object) -> None:
        pass

    def __iter__(self) -> Iterator[object]:
        return iter(())

    def __bool__(self) -> bool:
        return False


class _Reader(Session):
    """Hears none of the hooks that the app has set on every Session, such as a tenant's filter."""

    dispatch: Any = _NoListeners()


class MappedClass(TrackedClass):
    def __init__(self, mapper: Mapper[Any], recipe: Recipe) -> None:
        self.mapper, self.recipe, self.key = mapper, recipe, mapper.primary_key[0]
        self.paths = [self._path(getter) for getter in recipe.getters()]
        label = self.column(recipe.label)
        self.label_column = None if label is None else label.name

    def _path(self, getter: Getter) -> list[str]:
        """Only the first name is checked: the classes that it leads to may not be mapped yet."""
        if callable(getter):
            return []
        first, *rest = getter.split(".")
        if inspect.getattr_static(self.mapper.class_, first, None) is None:  # would run a hybrid
            raise InputError(f"{self.mapper.class_.__name__} has no attribute {first!r}.")
        mapped = self.mapper.get_property(first) if self.mapper.has_property(first) else None
        if isinstance(mapped, RelationshipProperty) and not rest and getter != self.recipe.when:
            raise InputError(
                f"{first!r} is a relationship; name one of its attributes, as in '{first}.name'."
            )
        return [first, *rest]

    def column(self, getter: Getter) -> sa.Column[Any] | None:
        column = self.mapper.columns.get(getter) if isinstance(getter, str) else None
        return column if isinstance(column, sa.Column) else None

    def relationships(self) -> list[tuple[RelationshipProperty[Any], str | None]]:
        """Those that the lesson rests on, each with the attribute that is read at its far end."""
        known = self.mapper.relationships
        named = [(known[p[0]], (*p, None)[1]) for p in self.paths if p and p[0] in known]
        if self.column(self.recipe.label) is None and self.recipe.wishes.multilabel and not named:
            return [(each, None) for each in known if each.secondary is not None]  # maybe tags
        return named

    @property
    def spans_tables(self) -> bool:
        inherits = any(len(mapper.tables) > 1 for mapper in self.mapper.self_and_descendants)
        return inherits or bool(self.relationships())

    def rows(
        self, database: Database, store: Store, ids: Sequence[str], *, lock: bool = False
    ) -> Iterator[Row]:
        select = self._by_keys
        if lock:  # the one that its UPDATE takes
            select = select.with_for_update(key_share=True, of=self.key.table)
        type_ = key_type(self.key, store.connection.dialect)
        keys = [cells.key_of(id, type_) for id in ids]
        return self._read(store.connection, select, keys=keys)

    def page(self, database: Database, store: Store, after: str | None) -> Iterator[Row]:
        select = self._all.order_by(self.key).limit(PAGE)
        if after is not None:
            key = cells.key_of(after, key_type(self.key, store.connection.dialect))
            select = select.where(self.key > sa.literal(key, _AsStored()))
        return self._read(store.connection, select)

    def row_of(self, database: Database, id: str, instance: object) -> Row | None:
        if not isinstance(instance, self.mapper.class_):
            return None
        if id and not sa.inspect(instance).has_identity:
            return None  # a savepoint has taken it back
        given: Any = database.given
        bind = given.get_bind(self.mapper) if hasattr(given, "get_bind") else given
        return Row(id, instance, partial(_attribute, bind.dialect))

    @cached_property  # on first use, when the mappers can be configured
    def _all(self) -> sa.Select[Any]:
        if self._columns:
            key = self.mapper.get_property_by_column(self.key).class_attribute
            return sa.select(key, *(getattr(self.mapper.class_, name) for name in self._columns))
        loads = [selectinload(each.class_attribute) for each, _ in self.relationships()]
        return sa.select(self.mapper).options(undefer("*"), *loads)

    @cached_property
    def _by_keys(self) -> sa.Select[Any]:
        return self._all.where(
            self.key.in_(sa.bindparam("keys", type_=_AsStored(), expanding=True))
        )

    @cached_property
    def _columns(self) -> dict[str, Any]:
        """By name, the types of all that is read, if that is only columns of one table."""
        found = {str(getter): self.column(getter) for getter in self.recipe.getters()}
        types = {name: column.type for name, column in found.items() if column is not None}
        is_plain = len(types) == len(found) and not self.mapper.inherits
        return types if is_plain and not callable(self.recipe.model) else {}

    def _read(self, connection: sa.Connection, select: Any, **values: object) -> Iterator[Row]:
        dialect = connection.dialect
        if self._columns:  # no function needs an object, which takes far longer to make
            for key, *found in connection.execute(select, values).all():
                read = map(cells.as_read, found, self._columns.values(), repeat(dialect))
                by_name = dict(zip(self._columns, read, strict=True))
                yield Row(id_of(key, self.key, dialect), by_name, getitem)
            return
        with _Reader(connection, join_transaction_mode="rollback_only", autoflush=False) as reader:
            for instance in reader.scalars(select, values).unique().all():
                id = id_of(sa.inspect(instance).identity[0], self.key, dialect)
                yield Row(id, instance, partial(_attribute, dialect))


class _AsStored(sa.types.UserDefinedType[Any]):
    """Hands a key to the driver as it is: an id spells what is stored, not what the app sees."""

    cache_ok = True


def id_of(key: object, column: sa.ColumnElement[Any], dialect: sa.Dialect) -> str:
    return cells.id_of(cells.as_read(key, column.type, dialect))


def key_type(column: sa.ColumnElement[Any], dialect: sa.Dialect) -> type:
    """Of the keys as the driver takes them."""
    type_ = column.type
    while isinstance(type_, sa.TypeDecorator):
        type_ = type_.type_engine(dialect)
    if isinstance(type_, sa.Uuid):
        return UUID if type_.native_uuid and dialect.supports_native_uuid else str
    found = cells.python_type(type_)
    if dialect.name == "sqlite" and found not in (int, bytes):
        return float if isinstance(type_, sa.Numeric | sa.Float) else str
    return found


def _attribute(dialect: sa.Dialect, instance: object, path: str) -> object:
    name, _, rest = path.partition(".")
    value = getattr(instance, name)
    if not rest:
        mapper = getattr(instance, "__mapper__", None)
        column = None if mapper is None else mapper.columns.get(name)
        return cells.as_read(value, getattr(column, "type", None), dialect)
    if isinstance(value, Iterable):
        related = value.values() if isinstance(value, dict) else value
        return sorted((_attribute(dialect, each, rest) for each in related), key=str)
    return None if value is None else _attribute(dialect, value, rest)
