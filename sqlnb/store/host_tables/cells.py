"""Spell a host's keys as ids, and read its cells one way, from the table or from an ORM."""

import enum
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from sqlnb.values import as_text

_HEX = "\\x"  # as Postgres writes bytes


def id_of(key: object) -> str:
    r"""The id of the row whose key is stored as `key`.

    >>> id_of(42), id_of(b"abc"), id_of(b"\xff\x00")
    ('42', 'abc', '\\xff00')
    """
    if type(key) in (int, str):  # most are, and a sync asks twice for every row
        return str(key)
    if not isinstance(key, bytes | memoryview):
        return as_text(key)
    text = as_text(bytes(key))
    is_clean = text.encode() == key and "\0" not in text and not text.startswith(_HEX)
    return text if is_clean else _HEX + key.hex()


def former_id(key: object) -> str | None:
    """The lossy id that sqlnb 1.0.0 stored for a binary key, if it differs and could be stored."""
    if isinstance(key, bytes | memoryview) and (text := as_text(bytes(key))) != id_of(key):
        return None if "\0" in text else text
    return None


def _bytes_of(id: str) -> bytes:
    return bytes.fromhex(id.removeprefix(_HEX)) if id.startswith(_HEX) else id.encode()


def _integer_of(id: str) -> int:
    if abs(number := int(id)) >> 63:
        raise ValueError("no column of integers holds it")
    return number


_PARSERS: dict[type, Callable[[str], object]] = {
    int: _integer_of,
    float: float,
    Decimal: Decimal,
    UUID: UUID,
    bytes: _bytes_of,
    date: date.fromisoformat,
    datetime: datetime.fromisoformat,
}


def key_of(id: str, type_: type) -> Any:
    """The key of this Python type that an id names; None if there can be no such key."""
    try:
        return _PARSERS.get(type_, str)(id)
    except (ValueError, ArithmeticError):
        return None


def python_type(type_: Any) -> type:
    """What `key_of` needs to know of a SQLAlchemy type."""
    try:
        found: type = getattr(type_, "data_type", type_).python_type  # a domain's own is unknown
    except NotImplementedError:
        return str
    return found


def as_read(value: object, type_: Any, dialect: sa.Dialect) -> object:
    """An ORM attribute's value, as `sync` reads it from a column of this type."""
    while isinstance(type_, sa.TypeDecorator) and not isinstance(type_, sa.PickleType):
        if type(type_).process_bind_param is not sa.TypeDecorator.process_bind_param:
            value = type_.process_bind_param(value, dialect)
        type_ = type_.type_engine(dialect)
    if isinstance(type_, sa.ARRAY) and isinstance(value, list | tuple):
        return [as_read(item, type_.item_type, dialect) for item in value]
    if value is not None and isinstance(type_, _respelled_by(dialect)):
        process = type_.dialect_impl(dialect).bind_processor(dialect)
        value = process(value) if process else value
    if isinstance(value, enum.Enum):
        return value.value if isinstance(value, str | int) else value.name
    return value


def _respelled_by(dialect: sa.Dialect) -> tuple[type[sa.types.TypeEngine[Any]], ...]:
    if dialect.name == "sqlite":
        return sa.Enum, sa.Uuid, sa.Numeric, sa.DateTime, sa.Date, sa.Time
    return sa.Enum, sa.Uuid
