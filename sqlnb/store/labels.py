"""List, rename, merge and drop a model's labels."""

from typing import NamedTuple

from sqlnb.errors import ModelError
from sqlnb.store.catalog import ModelRow, added
from sqlnb.store.connection.database import Store
from sqlnb.store.upgrades.table_locks import by_the_door
from sqlnb.values import check_name


class LabelRow(NamedTuple):
    id: int
    documents: int
    tokens: int
    documents_by_id: int
    tokens_by_id: int
    bias: float
    taught_at: int


def by_name(store: Store, model: ModelRow) -> dict[str, LabelRow]:
    columns = (added(f"l.{column}", model.revision) for column in LabelRow._fields)
    rows = store.run(
        f"""SELECT name, {", ".join(columns)} FROM {store.sql.labels} AS l
            WHERE model_id = :model ORDER BY name""",
        model=model.id,
    )
    return {name: LabelRow(*numbers) for name, *numbers in rows}


def named(store: Store, model: ModelRow, name: str) -> LabelRow:
    found = by_name(store, model)
    if check_name(name, "label") not in found:
        raise ModelError(f"Model {model.name!r} has no label {name!r}; `sqlnb labels` lists them.")
    return found[name]


def number(store: Store, model: ModelRow) -> int | None:
    """How many labels the model of this name has; None if none."""
    statement = f"""SELECT nullif(count(*), 0) FROM {store.sql.labels}
                    WHERE model_id = (SELECT id FROM {store.sql.models} WHERE name = :model)"""
    found: int | None = store.value(by_the_door(store.sql, statement), model=model.name)
    return found


def rename(store: Store, model: ModelRow, label: LabelRow, name: str) -> None:
    model.touch()
    store.run(
        f"UPDATE {store.sql.labels} SET name = :name WHERE model_id = :model AND id = :label",
        model=model.id,
        label=label.id,
        name=name,
    )


def merge(store: Store, model: ModelRow, label: LabelRow, into: LabelRow) -> None:
    sql = store.sql
    for statement in (
        f"""INSERT INTO {sql.counts} AS c (model_id, token, label_id, count, by_id, adjustment)
            SELECT model_id, token, CAST(:into AS bigint), count, by_id, adjustment
            FROM {sql.counts}
            WHERE model_id = :model AND label_id = :id
            ON CONFLICT (model_id, token, label_id) DO UPDATE
            SET count = c.count + excluded.count, by_id = c.by_id + excluded.by_id,
                adjustment = (c.adjustment * c.count + excluded.adjustment * excluded.count)
                             / (c.count + excluded.count)""",
        f"UPDATE {sql.documents} SET label_id = :into WHERE model_id = :model AND label_id = :id",
        f"""UPDATE {sql.labels}
            SET documents = documents + :documents, tokens = tokens + :tokens,
                documents_by_id = documents_by_id + :documents_by_id,
                tokens_by_id = tokens_by_id + :tokens_by_id,
                taught_at = {sql.greatest}(taught_at, :taught_at)
            WHERE model_id = :model AND id = :into""",
    ):
        store.run(statement, model=model.id, into=into.id, **label._asdict())
    drop(store, model, label)


def drop(store: Store, model: ModelRow, label: LabelRow) -> None:
    """A tag's id may stay in its documents' `tag_ids`: no other label ever gets it."""
    model.touch()
    sql = store.sql
    for table, column in (
        (sql.counts, "label_id"),
        (sql.documents, "label_id"),
        (sql.labels, "id"),
    ):
        statement = f"DELETE FROM {table} WHERE model_id = :model AND {column} = :label"
        store.run(statement, model=model.id, label=label.id)
    distinct = f"SELECT count(DISTINCT token) FROM {sql.counts} WHERE model_id = :model"
    model.vocabulary = store.value(distinct, model=model.id)
    model.fields = model.fields if model.vocabulary else []
