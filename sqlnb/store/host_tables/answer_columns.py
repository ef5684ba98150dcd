"""Write answers into a host's table, as values of its columns' types."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, TypeAlias
from uuid import UUID

import sqlalchemy as sa

from sqlnb.errors import InputError
from sqlnb.store.connection.database import Store, to_json
from sqlnb.store.host_tables.cells import python_type
from sqlnb.store.host_tables.host_table import HostTable, as_literal
from sqlnb.store.host_tables.quoting import escaped, quoted

Answer: TypeAlias = tuple[object, object, float]  # a row's key, its value and its probability

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


class AnswerColumns:
    def __init__(self, table: HostTable, into: str, probability_into: str | None) -> None:
        self._table = table
        self.label = table.column(into)
        self.probability = None if probability_into is None else table.column(probability_into)
        self._type = table.types[self.label.name]
        if self.probability is not None:
            type_ = table.types[self.probability.name]
            is_whole = getattr(type_, "scale", None) == 0 and table.is_postgres
            if is_whole or python_type(type_) not in (float, Decimal, str, object):
                raise InputError(
                    f"A probability does not fit the column {self.probability.name!r}, of type "
                    f"{type_}; use one of type real."
                )

    def value(self, labels: Sequence[str], *, multilabel: bool) -> object:
        """What the column holds for these labels. Tags are an array, or else a JSON list."""
        type_ = self._type
        if isinstance(type_, sa.JSON):
            return to_json(labels if multilabel else labels[0])
        if not multilabel:
            return self._convert(labels[0], type_)
        if isinstance(type_, sa.ARRAY):
            return to_json([self._convert(label, type_.item_type) for label in labels])
        return self._convert(to_json(labels), type_)

    def _convert(self, label: str, type_: Any) -> object:
        is_strict = self._table.is_postgres
        try:
            if isinstance(type_, sa.Boolean):
                return _BOOLEANS[label.lower()]
            if isinstance(type_, sa.Integer):
                return int(label)
            if isinstance(type_, sa.Numeric | sa.Float):
                return str(Decimal(label)) if is_strict else float(label)
            if not is_strict:
                return label
            if isinstance(type_, sa.Uuid):
                return str(UUID(label))
            fits = not isinstance(type_, sa.ARRAY | sa.LargeBinary | sa.Date | sa.DateTime)
            fits &= len(label) <= (getattr(type_, "length", None) or len(label))
            if fits and label in getattr(type_, "enums", [label]):
                return label
        except (KeyError, ValueError, ArithmeticError):
            if not is_strict and type(type_) is sa.NUMERIC:  # as SQLite reads an unknown type
                return label
        raise InputError(
            f"The label {label!r} does not fit the column {self.label.name!r}, "
            f"of type {self._type}."
        )

    def write(self, store: Store, answers: Sequence[Answer]) -> None:
        """The caller has locked the rows."""
        table = self._table
        names = [column.name for column in (self.label, self.probability) if column is not None]
        if not table.is_postgres:
            changes = ", ".join(f"{quoted(name)} = ?" for name in names)
            store.connection.exec_driver_sql(
                f"UPDATE {table.quoted} SET {changes} WHERE {quoted(table.id.name)} = ?",
                [(*values[: len(names)], key) for key, *values in answers],
            )
            return
        value = "a.value ->> 1"
        if isinstance(self._type, sa.ARRAY):
            value = f"ARRAY(SELECT jsonb_array_elements_text(CAST({value} AS jsonb)))"
        key, *cells = (
            f"CAST({text} AS {table.sql_types[name]})"
            for name, text in zip(
                [table.id.name, *names], ["a.value ->> 0", value, "a.value ->> 2"], strict=False
            )
        )
        changes = ", ".join(f"{quoted(n)} = {cell}" for n, cell in zip(names, cells, strict=True))
        update = escaped(f"UPDATE {table.quoted} AS t SET {changes}")
        where = escaped(f"t.{quoted(table.id.name)} = {key}")
        store.run(
            f"{update} FROM {store.sql.elements(':answers')} AS a WHERE {where}",
            answers=to_json([(as_literal(key), *values) for key, *values in answers]),
        )
