"""`adaptive`'s steps that are taken without the lock: which are owed, and their sum."""

from collections.abc import Mapping

import orjson

from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Store, to_json


def owed(store: Store, model: ModelRow) -> set[str]:
    """The sources with documents that a sync has counted, and may not have stepped."""
    found = store.value(f"SELECT unstepped FROM {store.sql.models} WHERE id = :id", id=model.id)
    return set(orjson.loads(found))


def set_owed(store: Store, model: ModelRow, sources: set[str]) -> None:
    update = f"UPDATE {store.sql.models} SET unstepped = :sources WHERE id = :id"
    store.run(update, id=model.id, sources=to_json(sorted(sources)))


def add(store: Store, model: ModelRow, by_label_id: Mapping[str, Mapping[str, float]]) -> None:
    """Others' steps since then are kept, and a row that has gone since is left out."""
    sql = store.sql
    same_key = (
        "old.model_id = :model AND old.token = token.key "
        "AND old.label_id = CAST(label.key AS bigint)"
    )
    store.run(
        f"""INSERT INTO {sql.counts} AS c (model_id, token, label_id, count, adjustment)
            SELECT old.model_id, old.token, old.label_id, 0, CAST(token.value AS float8)
            FROM {sql.members(":nudges")} AS label
            CROSS JOIN {sql.members("label.value")} AS token
            {sql.probe(sql.counts, "old", same_key)}
            ORDER BY 2, 3
            ON CONFLICT (model_id, token, label_id)
            DO UPDATE SET adjustment = c.adjustment + excluded.adjustment""",
        model=model.id,
        nudges=to_json(by_label_id, sort=True),
    )
    model.touch()
