"""Write what `adaptive` keeps beside the counts: rows' adjustments, labels' biases and clocks."""

from collections.abc import Mapping

from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Store, to_json


def set_adjustments(
    store: Store, model: ModelRow, by_label_id: Mapping[str, Mapping[str, float]]
) -> None:
    """The rows must exist. An UPSERT, unlike a join, is sure to find them by their key."""
    sql = store.sql
    store.run(
        f"""INSERT INTO {sql.counts} (model_id, token, label_id, count, adjustment)
            SELECT CAST(:model AS integer), token.key {sql.bytewise}, CAST(label.key AS bigint),
                   0, CAST(token.value AS float8)
            FROM {sql.members(":adjustments")} AS label
            CROSS JOIN {sql.members("label.value")} AS token
            ORDER BY 2, 3
            ON CONFLICT (model_id, token, label_id)
            DO UPDATE SET adjustment = excluded.adjustment""",
        model=model.id,
        adjustments=to_json(by_label_id, sort=True),
    )
    model.touch()


def set_labels(store: Store, model: ModelRow, labels: list[tuple[int, float, int]]) -> None:
    """For each label's id, its bias and when it was last taught."""
    sql = store.sql
    store.run(
        f"""UPDATE {sql.labels} AS l SET bias = new.bias, taught_at = new.taught_at
            FROM {sql.rows(":labels", id="bigint", bias="float8", taught_at="bigint")} AS new
            WHERE l.model_id = :model AND l.id = new.id""",
        model=model.id,
        labels=to_json(labels),
    )
    model.touch()


def clear(store: Store, model: ModelRow) -> None:
    for statement in (
        f"UPDATE {store.sql.counts} SET adjustment = 0 WHERE model_id = :model AND adjustment <> 0",
        f"UPDATE {store.sql.labels} SET bias = 0, taught_at = 0 WHERE model_id = :model",
    ):
        store.run(statement, model=model.id)
    model.touch()


def has_strays(store: Store, model: ModelRow) -> bool:
    """Whether an adjustment was set for a row that did not exist."""
    statement = f"SELECT 1 FROM {store.sql.counts} WHERE model_id = :model AND count = 0 LIMIT 1"
    return bool(store.value(statement, model=model.id))
