"""Add to `adaptive`'s adjustments what was worked out without the model's lock."""

from collections.abc import Mapping

from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Store, to_json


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
