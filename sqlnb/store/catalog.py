"""A model's own row: its settings, and the lock that orders its writers."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import orjson

from sqlnb.store.connection.database import Store, to_json
from sqlnb.text.tokenizers import Tokenizer


@dataclass
class ModelRow:
    id: int
    name: str
    tokenizer: str
    tokenizer_version: str
    method: str
    vocabulary: int
    calibration: dict[str, Any]
    label_columns: dict[str, str]
    updated_at: object


def stamp(moment: datetime | None = None) -> str:
    """A moment, by default now, as UTC text of one width: SQLite compares it as text."""
    return (moment or datetime.now(UTC)).isoformat(" ", "microseconds")


def find(store: Store, name: str, *, lock: bool = False) -> ModelRow | None:
    """Every writer locks this row first, so that writers of one model queue and never deadlock."""
    rows = store.run(
        f"""SELECT id, name, tokenizer, tokenizer_version, method, vocabulary, calibration,
                   label_columns, updated_at
            FROM {store.sql.models} WHERE name = :name {store.sql.lock_row if lock else ""}""",
        name=name,
    )
    if not rows:
        return None
    *settings, calibration, label_columns, updated_at = rows[0]
    return ModelRow(
        *[*settings, orjson.loads(calibration), orjson.loads(label_columns), updated_at]
    )


def create(store: Store, name: str, tokenizer: Tokenizer, method: str) -> ModelRow:
    """Create and lock a model, or lock the one that another writer has just created."""
    store.run(
        f"""INSERT INTO {store.sql.models} (name, tokenizer, tokenizer_version, method,
                                            vocabulary, calibration, label_columns, updated_at)
            VALUES (:name, :tokenizer, :version, :method,
                    0, '{{}}', '{{}}', {store.sql.cast(":now", "timestamptz")})
            ON CONFLICT (name) DO NOTHING""",
        name=name,
        tokenizer=tokenizer.name,
        version=tokenizer.version,
        method=method,
        now=stamp(),
    )
    return find(store, name, lock=True) or create(store, name, tokenizer, method)


def save(store: Store, model: ModelRow) -> None:
    """End every change with this: it is also how a REPEATABLE READ writer sees that it lost."""
    store.run(
        f"""UPDATE {store.sql.models}
            SET tokenizer = :tokenizer, tokenizer_version = :version, method = :method,
                vocabulary = :vocabulary, calibration = :calibration, label_columns = :columns,
                updated_at = {store.sql.cast(":now", "timestamptz")}
            WHERE id = :model""",
        model=model.id,
        tokenizer=model.tokenizer,
        version=model.tokenizer_version,
        method=model.method,
        vocabulary=model.vocabulary,
        calibration=to_json(model.calibration),
        columns=to_json(model.label_columns),
        now=stamp(),
    )


def clear(store: Store, model: ModelRow) -> None:
    for table in (store.sql.counts, store.sql.documents, store.sql.labels):
        store.run(f"DELETE FROM {table} WHERE model_id = :model", model=model.id)
    model.vocabulary, model.calibration, model.label_columns = 0, {}, {}


def drop(store: Store, model: ModelRow) -> None:
    clear(store, model)
    store.run(f"DELETE FROM {store.sql.models} WHERE id = :model", model=model.id)


def summaries(store: Store) -> list[tuple[str, str, str, int, int, int]]:
    """Each model's name, tokenizer, method, labels, documents and vocabulary."""
    rows = store.run(
        f"""SELECT m.name, m.tokenizer, m.method, count(l.id),
                   CAST(coalesce(sum(l.documents), 0) AS bigint), m.vocabulary
            FROM {store.sql.models} AS m LEFT JOIN {store.sql.labels} AS l ON l.model_id = m.id
            GROUP BY m.id ORDER BY m.name"""
    )
    return list(map(tuple, rows))
