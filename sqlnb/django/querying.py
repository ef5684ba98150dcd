"""Read the rows of a Django model as they are stored, whatever its managers would show."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from typing import Any
from uuid import UUID

from django.core.exceptions import FieldDoesNotExist
from django.db import connections, models

from sqlnb.errors import InputError
from sqlnb.follow.track.recipe import Getter, Recipe, Row
from sqlnb.follow.track.tracked import PAGE, TrackedClass
from sqlnb.store.connection.database import Database, Store
from sqlnb.store.host_tables import cells

_KEY_TYPES = [
    (models.IntegerField, int),
    (models.UUIDField, UUID),
    (models.DecimalField, Decimal),
    (models.BinaryField, bytes),
    (models.DateTimeField, datetime),
    (models.DateField, date),
]


class DjangoClass(TrackedClass):
    def __init__(self, cls: Any, recipe: Recipe) -> None:
        if cls._meta.abstract or not cls._meta.pk.concrete:
            raise InputError("track needs a model with a table, whose primary key is one column.")
        self.cls, self.recipe = cls, recipe
        self.root = root_of(cls)
        self.key = self.root._meta.pk
        named = list(filter(None, map(self._first_field, recipe.getters())))
        self.relations = [field for field, rest in named if field.is_relation and rest]
        self.label_column = getattr(_field(cls, recipe.label), "column", None)
        if recipe.wishes.multilabel and not self.label_column and not self.relations:
            self.relations = list(cls._meta.many_to_many)  # a function may read any of them
        is_plain = len(named) == len(list(recipe.getters())) and not callable(recipe.model)
        is_plain &= not any(getattr(field, "generated", False) for field, _ in named)
        names = (name for field, _ in named for name in (field.name, getattr(field, "attname", "")))
        self.read_fields = set(names) if is_plain else None  # None if any may matter

    def _first_field(self, getter: Getter) -> tuple[Any, str] | None:
        if callable(getter):
            return None
        first, _, rest = getter.partition(".")
        if not hasattr(self.cls, first):
            raise InputError(f"{self.cls.__name__} has no attribute {first!r}.")
        field = _field(self.cls, first)
        is_plain = first == getattr(field, "attname", None) and not field.many_to_many
        is_flag = getter == self.recipe.when and field and field.many_to_one
        if field and field.is_relation and not (rest or is_plain or is_flag):
            raise InputError(
                f"{first!r} is a relation; name one of its fields, as in '{first}.name'."
            )
        return field and (field, rest)

    @property
    def key_type(self) -> type:
        field = self.key
        while field.is_relation:
            field = field.target_field
        return next((type_ for kind, type_ in _KEY_TYPES if isinstance(field, kind)), str)

    @property
    def spans_tables(self) -> bool:
        return bool(self.relations) or self.cls._meta.concrete_model is not self.root

    def id_of(self, key: object, alias: str) -> str:
        return cells.id_of(_as_read(self.key.to_python(key), self.key, alias))

    def rows(
        self, database: Database, store: Store, ids: Sequence[str], *, lock: bool = False
    ) -> Iterator[Row]:
        keys = [cells.key_of(id, self.key_type) for id in ids]
        if lock and store.sql.name == "postgresql":
            # As `select_for_update` would, but that knows only of Django's own transactions.
            own = models.QuerySet(self.root, using=_alias(database)).filter(pk__in=keys)
            sql, values = own.order_by("pk").values("pk").query.get_compiler(own.db).as_sql()
            with connections[own.db].cursor() as cursor:
                cursor.execute(f"{sql} FOR NO KEY UPDATE", values)
        return self._rows(database, self._all(database).filter(pk__in=keys))

    def page(self, database: Database, store: Store, after: str | None) -> Iterator[Row]:
        found = self._all(database).order_by("pk")
        found = found if after is None else found.filter(pk__gt=cells.key_of(after, self.key_type))
        return self._rows(database, found[:PAGE])

    def row_of(self, database: Database, id: str, instance: object) -> Row | None:
        is_ours = isinstance(instance, self.cls._meta.concrete_model)
        return Row(id, instance, partial(_attribute, _alias(database))) if is_ours else None

    def _all(self, database: Database) -> Any:
        names = (
            getattr(field, "get_accessor_name", lambda f=field: f.name)()
            for field in self.relations
        )
        return models.QuerySet(self.cls, using=_alias(database)).order_by().prefetch_related(*names)

    def _rows(self, database: Database, found: Any) -> Iterator[Row]:
        alias = _alias(database)
        return (Row(self.id_of(each.pk, alias), each, partial(_attribute, alias)) for each in found)


def root_of(cls: Any) -> Any:
    """The model whose table has the key, which its children and proxies share."""
    cls = cls._meta.concrete_model
    while cls._meta.pk.remote_field and cls._meta.pk.remote_field.parent_link:
        cls = cls._meta.pk.related_model._meta.concrete_model
    return cls


def _alias(database: Database) -> str:
    connection: Any = database.given
    return str(connection.alias)


def _field(cls: Any, name: Getter) -> Any:
    try:
        return cls._meta.get_field(name)
    except FieldDoesNotExist:
        related = cls._meta.related_objects
        return next((field for field in related if field.get_accessor_name() == name), None)


def _attribute(alias: str, instance: Any, path: str) -> object:
    name, _, rest = path.partition(".")
    value = getattr(instance, name, None) if rest else getattr(instance, name)
    if not rest:
        is_model = isinstance(instance, models.Model)
        return _as_read(value, _field(instance, name) if is_model else None, alias)
    if isinstance(value, models.Manager):
        related = () if instance.pk is None else value.all()
        return sorted((_attribute(alias, each, rest) for each in related), key=str)
    return None if value is None else _attribute(alias, value, rest)


def _as_read(value: Any, field: Any, alias: str) -> object:
    """A field's value as `sync` reads its column."""
    if field is None or value is None or isinstance(value, models.Model):
        return value
    while field.is_relation:
        field = field.target_field
    connection = connections[alias]
    if isinstance(field, models.DecimalField) and connection.vendor == "sqlite":
        return float(value)
    is_respelled = models.UUIDField | models.DateField | models.TimeField | models.FileField
    return field.get_db_prep_value(value, connection) if isinstance(field, is_respelled) else value
