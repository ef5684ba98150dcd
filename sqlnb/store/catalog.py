"""A model's own row: its settings, and the lock that orders its writers."""

import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import orjson

from sqlnb.methods import check_method
from sqlnb.settings import Settings
from sqlnb.store import pending_table
from sqlnb.store.connection.database import Store, to_json
from sqlnb.store.dialects.dialect import Dialect
from sqlnb.text.tokenizers import stored_tokenizer

_JSON = ("fields", "calibration", "label_columns")
_SETTINGS = ("tokenizer", "tokenizer_version", "method", "multilabel", "base", *_JSON[:2])
_STORED = (*_SETTINGS, "label_columns", "vocabulary", "mark", "unfitted")
_ADDED = {  # what the columns that revision 0001 lacks would hold
    **dict.fromkeys(["multilabel", "unfitted", "bias", "taught_at", "adjustment"], "0"),
    **dict.fromkeys(["fields", "tag_ids"], "'[]'"),
    **dict.fromkeys(["base", "mark"], "''"),
}


@dataclass
class ModelRow:
    id: int
    name: str
    revision: str  # of the tables that it was read from
    edition: str  # all that an answer depends on besides the counts, as `is_unchanged` wants it
    updated_at: str
    tokenizer: str
    tokenizer_version: str
    method: str
    multilabel: int
    base: str
    fields: list[str]
    calibration: dict[str, Any]
    label_columns: dict[str, str]
    vocabulary: int
    mark: str
    unfitted: int
    # Known only to the holder of the lock:
    is_blank: bool = field(default=False, compare=False)  # just made, so its settings are open
    has_stuck_lessons: bool = field(default=False, compare=False)

    def settings(self) -> Settings:
        return Settings(
            stored_tokenizer(self.tokenizer, self.tokenizer_version),
            check_method(self.method),
            bool(self.multilabel),
            tuple(self.fields),
            self.base or None,
        )

    def set(self, settings: Settings) -> None:
        self.tokenizer, self.tokenizer_version = settings.tokenizer.name, settings.tokenizer.version
        self.method, self.multilabel = settings.method, int(settings.multilabel)
        self.fields, self.base = list(settings.fields), settings.base or ""

    def touch(self) -> None:
        """Note a change to the model's other rows. Random: a counter repeats after a rollback."""
        self.mark = secrets.token_hex(8)

    def stored(self) -> dict[str, object]:
        values = {name: getattr(self, name) for name in _STORED}
        return values | {name: to_json(values[name]) for name in _JSON}


def stamp(moment: datetime | None = None) -> str:
    """A moment, by default now, as UTC text of one width: SQLite compares it as text."""
    return (moment or datetime.now(UTC)).isoformat(" ", "microseconds")


def added(column: str, revision: str) -> str:
    """A column, or its default on tables too old to have it, which can still be read."""
    return _ADDED.get(column.partition(".")[2], column) if revision == "0001" else column


def _edition(sql: Dialect, revision: str) -> str:
    settings = " || ".join(added(f"m.{name}", revision) for name in _SETTINGS)
    return f"(SELECT version_num FROM {sql.version}) || {settings}"


def is_unchanged(sql: Dialect, revision: str) -> str:
    """True of the model `m` while its settings and the tables' revision are `:edition`."""
    return f"{_edition(sql, revision)} = :edition"


def find(
    store: Store, name: str, revision: str, *, lock: bool = False, wait: bool = True
) -> ModelRow | None:
    """Every writer locks this row first, so that writers of one model queue and never deadlock.

    Unless it may `wait`, a row that another has locked is not found.
    """
    sql = store.sql
    locking = f"{sql.lock_row}{'' if wait else ' SKIP LOCKED'}" if lock and sql.lock_row else ""
    rows = store.run(
        f"""SELECT m.id, {_edition(sql, revision)}, {sql.moment("m.updated_at")},
                   {", ".join(added(f"m.{column}", revision) for column in _STORED)}
            FROM {sql.models} AS m WHERE name = :name {locking}""",
        name=name,
    )
    if not rows:
        return None
    id, edition, updated_at, *values = rows[0]
    stored = dict(zip(_STORED, values, strict=True))
    stored |= {column: orjson.loads(stored[column]) for column in _JSON}
    return ModelRow(id, name, revision, edition, updated_at, **stored)


def create(store: Store, name: str, revision: str, settings: Settings) -> ModelRow:
    """Create and lock a model, or lock the one that another writer has just created."""
    created = store.run(
        f"""INSERT INTO {store.sql.models}
                (name, tokenizer, tokenizer_version, method, multilabel,
                 vocabulary, calibration, label_columns, updated_at)
            VALUES (:name, :tokenizer, :version, :method, :multilabel,
                    0, '{{}}', '{{}}', {store.sql.cast(":now", "timestamptz")})
            ON CONFLICT (name) DO NOTHING RETURNING id""",
        name=name,
        tokenizer=settings.tokenizer.name,
        version=settings.tokenizer.version,
        method=settings.method,
        multilabel=int(settings.multilabel),
        now=stamp(),
    )
    if (row := find(store, name, revision, lock=True)) is None:
        return create(store, name, revision, settings)
    row.is_blank = bool(created)
    return row


def exists(store: Store, name: str) -> bool:
    return bool(store.run(f"SELECT 1 FROM {store.sql.models} WHERE name = :name", name=name))


def save(store: Store, model: ModelRow) -> None:
    """Every change ends with this: it is also how a REPEATABLE READ writer sees that it lost."""
    model.touch()
    store.run(
        f"""UPDATE {store.sql.models}
            SET {", ".join(f"{column} = :{column}" for column in _STORED)},
                updated_at = {store.sql.cast(":now", "timestamptz")}
            WHERE id = :model""",
        model=model.id,
        now=stamp(),
        **model.stored(),
    )


def clear(store: Store, model: ModelRow) -> None:
    for table in (store.sql.counts, store.sql.documents, store.sql.labels):
        store.run(f"DELETE FROM {table} WHERE model_id = :model", model=model.id)
    pending_table.erase_stuck(store, model.name)
    model.vocabulary, model.calibration, model.label_columns = 0, {}, {}
    model.touch()


def drop(store: Store, model: ModelRow) -> None:
    clear(store, model)
    delete(store, model)


def delete(store: Store, model: ModelRow) -> None:
    store.run(f"DELETE FROM {store.sql.models} WHERE id = :model", model=model.id)


def documents_in(store: Store, model: ModelRow) -> int:
    counted = "AND name = ''" if model.multilabel else ""  # the hidden label, which all teach
    statement = f"SELECT sum(documents) FROM {store.sql.labels} WHERE model_id = :model {counted}"
    return int(store.value(statement, model=model.id) or 0)


def summaries(store: Store) -> list[tuple[str, str, str, int, int, int]]:
    """Each model's name, tokenizer, method, labels, documents and vocabulary."""
    rows = store.run(
        f"""SELECT m.name, m.tokenizer, m.method, count(nullif(l.name, '')),
                   CAST(coalesce(max(CASE WHEN l.name = '' THEN l.documents END),
                                 sum(l.documents), 0) AS bigint), m.vocabulary
            FROM {store.sql.models} AS m LEFT JOIN {store.sql.labels} AS l ON l.model_id = m.id
            GROUP BY m.id ORDER BY m.name"""
    )
    return list(map(tuple, rows))
