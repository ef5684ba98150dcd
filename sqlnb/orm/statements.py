"""Which rows a statement writes, whether a flush made it or the app did.

Its parameters tell if they name the keys. Otherwise it is asked to return them, and where it
cannot, its WHERE is run first.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import sqlalchemy as sa
from sqlalchemy.sql import operators


class Statement:
    """An INSERT, UPDATE or DELETE that is about to run."""

    def __init__(
        self, connection: sa.Connection, clause: Any, parameters: Sequence[Mapping[str, Any]]
    ) -> None:
        self.connection, self.clause, self.parameters = connection, clause, parameters

    @cached_property
    def _compiled(self) -> Any:
        keys = list(self.parameters[0])
        return self.clause.compile(dialect=self.connection.dialect, column_keys=keys)

    @property
    def _sql(self) -> str:
        return str(self._compiled)

    @property
    def table(self) -> object:
        """With joined inheritance, the ORM runs one statement for each of the class's tables."""
        named = self.clause.table
        return named if type(named) is sa.Table else self._compiled.dml_compile_state.dml_table

    @property
    def _is_aliased(self) -> bool:
        return isinstance(self.clause.table, sa.Alias)

    @property
    def may_replace(self) -> bool:
        """Whether an INSERT may change rows that are there."""
        return bool(re.search(r"\bDO UPDATE\b|\bOR REPLACE\b", self._sql, re.IGNORECASE))

    def assigns(self, column: sa.Column[Any]) -> bool:
        """Whether an UPDATE sets the column. SET has `name=`, where a comparison has spaces."""
        name = self.connection.dialect.identifier_preparer.quote(column.name)
        return self.clause.is_update and bool(re.search(rf" {re.escape(name)}[=[]", self._sql))

    def given(self, column: sa.Column[Any]) -> list[Any] | None:
        """The values that it writes into the column, if all are among its parameters."""
        values = [each.get(column.key) for each in self.parameters]
        return None if any(value is None for value in values) else values

    def named(self, column: sa.Column[Any]) -> list[Any] | None:
        """The values that it picks rows by, if its WHERE has `column = :value`."""
        where = self.clause.whereclause
        is_conjunction = getattr(where, "operator", None) is operators.and_
        for term in where.clauses if is_conjunction else [where]:
            is_equality = getattr(term, "operator", None) is operators.eq and term.left in {column}
            if is_equality and isinstance(bound := term.right, sa.BindParameter):
                return [each.get(bound.key, bound.effective_value) for each in self.parameters]
        return None

    def matching(self, column: sa.Column[Any]) -> list[Any]:
        """The column's values in the rows that its WHERE picks now."""
        if re.match(r"WITH\b.*\((INSERT|UPDATE|DELETE)\b", self._sql, re.DOTALL):
            return []  # to ask would be to write twice
        where = self.clause.whereclause
        column = self.clause.table.corresponding_column(column) if self._is_aliased else column
        select = sa.select(column) if where is None else sa.select(column).where(where)
        return [v for each in self.parameters for v in self.connection.scalars(select, each)]

    def ask_for(self, column: sa.Column[Any]) -> bool:
        """Have it return the column without the app's noticing, if it can."""
        # Not beside a RETURNING of the app's, nor on an alias or a table that can have none.
        if self.clause.exported_columns or self._is_aliased or not column.table.implicit_returning:
            return False
        # The ORM takes what an UPDATE or DELETE returns for the primary key.
        is_key = list(column.table.primary_key) in ([column],)
        if not self.clause.is_insert and (len(self.parameters) > 1 or not is_key):
            return False
        if self.clause.is_insert and self.clause.select is not None:  # which has no defaults
            self.clause = self.clause.returning(column).execution_options(preserve_rowcount=True)
        else:
            self.clause = self.clause.return_defaults(column, supplemental_cols=[column])
        return True


def returned(result: sa.CursorResult[Any], column: sa.Column[Any]) -> list[Any]:
    """What `ask_for` asked for."""
    rows = result.returned_defaults_rows or (result.all() if result.returns_rows else ())
    if result.rowcount < 0:  # an older aiosqlite dialect counts no rows that it returns
        result.rowcount = len(rows)
    return [row._mapping[column] for row in rows]
