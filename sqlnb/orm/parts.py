"""The tables that a tracked row's lesson is spread over, and how each leads back to the row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import RelationshipProperty

from sqlnb import workers
from sqlnb.follow.track.tracked import PAGE, TrackedTable
from sqlnb.orm.rows import MappedClass, id_of


@dataclass(eq=False)
class Part:
    """A table that holds part of what a tracked row teaches."""

    tracked: TrackedTable
    column: Any  # which leads to the row
    read: set[Any] | None  # the columns that matter; None if any may
    is_own: bool = False  # one of the class's tables, not of a relationship's
    to_keys: sa.Select[Any] | None = None  # unless `column` holds the row's key

    def ids(self, connection: sa.Connection, values: Sequence[object]) -> list[str]:
        values, key = [value for value in values if value is not None], self.column
        if self.to_keys is not None:
            (key,) = self.to_keys.selected_columns
            selects = (
                self.to_keys.where(self.column.in_(v)) for v in workers.chunks(values, most=PAGE)
            )
            values = [found for select in selects for found in connection.scalars(select)]
        return [id_of(value, key, connection.dialect) for value in values]


def parts_of(tracked: TrackedTable, each: MappedClass) -> Iterator[Part]:
    mapper, recipe = each.mapper, each.recipe
    columns: set[Any] = {
        each.column(getter) for getter in recipe.getters() if "." not in str(getter)
    }
    for relationship, attribute in each.relationships():
        columns |= relationship.local_columns
        yield from _related(tracked, each, relationship, attribute)
    if isinstance(mapper.polymorphic_on, sa.Column):
        columns.add(mapper.polymorphic_on)
    # What a function reads, or the database computes, cannot be seen from here.
    is_plain = not any(map(callable, (recipe.model, *recipe.getters()))) and not any(
        column is None or column.server_onupdate for column in columns
    )
    is_plain &= all(len(path) <= 2 and path[0] in mapper.attrs for path in each.paths if path)
    heirs = (heir for heir in mapper.self_and_descendants if each.key.table in heir.tables)
    tables = {table for heir in heirs for table in heir.tables}
    for table in tables:
        if isinstance(table, sa.Table) and (key := _key_in(table, each.key)) is not None:
            yield Part(
                tracked,
                key,
                {key, *(c for c in columns if c is not None and c.table is table)}
                if is_plain
                else None,
                is_own=True,
            )


def _key_in(table: sa.Table, key: sa.ColumnElement[Any]) -> sa.Column[Any] | None:
    """With joined inheritance, each table has the key in a column of its own."""
    own = list(table.primary_key) if table is not key.table else [key]
    return own[0] if len(own) == 1 else None  # type: ignore[return-value]


def _related(
    tracked: TrackedTable, each: MappedClass, link: RelationshipProperty[Any], attribute: str | None
) -> Iterator[Part]:
    target, own_tables = link.mapper, each.mapper.tables
    for near, far in link.local_remote_pairs or ():
        if near.primary_key and near.table in own_tables and isinstance(far, sa.Column):
            yield Part(tracked, far, None)  # an association, or a child's foreign key
    if attribute and target.base_mapper is not each.mapper.base_mapper:
        column = target.columns.get(attribute)
        read = None if column is None else {column, *link.remote_side}
        owners = sa.select(each.key).select_from(each.mapper).join(link.class_attribute)
        yield Part(tracked, target.primary_key[0], read, to_keys=owners)
