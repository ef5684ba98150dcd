"""List, rename, merge and drop a model's labels."""

from typing import NamedTuple

from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Store


class LabelRow(NamedTuple):
    id: int
    documents: int
    tokens: int
    documents_by_id: int
    tokens_by_id: int


def by_name(store: Store, model: ModelRow) -> dict[str, LabelRow]:
    rows = store.run(
        f"""SELECT name, {", ".join(LabelRow._fields)} FROM {store.sql.labels}
            WHERE model_id = :model ORDER BY name""",
        model=model.id,
    )
    return {name: LabelRow(*numbers) for name, *numbers in rows}


def rename(store: Store, model: ModelRow, label: LabelRow, name: str) -> None:
    store.run(
        f"UPDATE {store.sql.labels} SET name = :name WHERE model_id = :model AND id = :label",
        model=model.id,
        label=label.id,
        name=name,
    )


def merge(store: Store, model: ModelRow, label: LabelRow, into: LabelRow) -> None:
    sql = store.sql
    for statement in (
        f"""INSERT INTO {sql.counts} AS c (model_id, token, label_id, count, by_id)
            SELECT model_id, token, CAST(:into AS bigint), count, by_id FROM {sql.counts}
            WHERE model_id = :model AND label_id = :id
            ON CONFLICT (model_id, token, label_id) DO UPDATE
            SET count = c.count + excluded.count, by_id = c.by_id + excluded.by_id""",
        f"UPDATE {sql.documents} SET label_id = :into WHERE model_id = :model AND label_id = :id",
        f"""UPDATE {sql.labels}
            SET documents = documents + :documents, tokens = tokens + :tokens,
                documents_by_id = documents_by_id + :documents_by_id,
                tokens_by_id = tokens_by_id + :tokens_by_id
            WHERE model_id = :model AND id = :into""",
    ):
        store.run(statement, model=model.id, into=into.id, **label._asdict())
    drop(store, model, label)


def drop(store: Store, model: ModelRow, label: LabelRow) -> None:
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
