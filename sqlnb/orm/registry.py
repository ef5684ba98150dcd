"""All that `track` has been asked to follow in this process."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import sqlalchemy as sa

from sqlnb.follow.track.tracked import TrackedTable, writes_to
from sqlnb.orm.parts import Part, parts_of
from sqlnb.orm.rows import MappedClass, key_type

_tables: dict[tuple[sa.Table, str | None], TrackedTable] = {}
_classes: dict[sa.MetaData, list[tuple[TrackedTable, MappedClass]]] = defaultdict(list)


def add(mapped: MappedClass, own_schema: str | None) -> TrackedTable:
    table: Any = mapped.key.table
    if (table, own_schema) not in _tables:
        keys = key_type(
            mapped.key, sa.make_url("postgresql://").get_dialect()()
        )  # SQLite's notes need none
        _tables[table, own_schema] = TrackedTable(table.schema, table.name, keys, own_schema)
    tracked = _tables[table, own_schema]
    tracked.classes.append(mapped)
    _classes[table.metadata].append((tracked, mapped))
    for cached in (_parts, _patterns):
        cached.cache_clear()
    return tracked


def may_concern(clause: object) -> bool:
    """Whether this is a write to a table that is declared beside a tracked one."""
    table = clause.table if isinstance(clause, sa.Insert | sa.Update | sa.Delete) else None
    return getattr(_unaliased(table), "metadata", None) in _classes


def parts_in(table: Any) -> list[Part]:
    """What a write to this table may change."""
    table = _unaliased(table)
    return _parts(table.metadata).get(table, [])


def _unaliased(table: Any) -> Any:
    return table.element if isinstance(table, sa.Alias) else table


def mentioned_in(sql: str) -> Iterator[TrackedTable]:
    """The tables that raw SQL may change, by itself or through a cascade."""
    return (tracked for tracked, pattern in _patterns() if pattern.search(sql))


@cache
def _parts(metadata: sa.MetaData) -> dict[object, list[Part]]:
    found = defaultdict(list)
    for tracked, mapped in _classes[metadata]:
        for part in parts_of(tracked, mapped):
            found[part.column.table].append(part)
    return found


@cache
def _patterns() -> list[tuple[TrackedTable, re.Pattern[str]]]:
    # If a table has been mapped again, as by a module that was reloaded, SQL means the newest.
    newest = {(table.fullname, schema): (table, each) for (table, schema), each in _tables.items()}
    return [(tracked, writes_to(_with_parents(table))) for table, tracked in newest.values()]


def _with_parents(table: sa.Table) -> set[str]:
    found = [table]
    for each in found:
        for key in each.foreign_keys:
            with suppress(sa.exc.NoReferenceError):
                if key.column.table not in found:
                    found.append(key.column.table)
    return {each.name for each in found}
