"""Documents with an id: remember what each taught, so that it can be replaced or forgotten."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from sqlnb.learn.tally import Counts, Key, Lesson
from sqlnb.store import upsert
from sqlnb.store.catalog import ModelRow, stamp
from sqlnb.store.connection.database import Store, to_json
from sqlnb.values import as_moment

_PAGE = 2_000


def put(store: Store, model: ModelRow, lessons: Mapping[Key, Lesson | None]) -> tuple[int, bool]:
    """Make each id teach its lesson, or nothing. Tells how many were known, if any changed."""
    if not lessons:
        return 0, False
    known = _find(store, model, list(lessons))
    change = Counts()
    written: dict[Key, Lesson] = {}
    forgotten: list[Key] = []
    for key, new in lessons.items():
        old = known.get(key)
        if new == old or (new and old and new._replace(date=new.date or old.date) == old):
            continue
        if old:
            change.add_lesson(old, -1)
        if new:
            change.add_lesson(new, 1)
            written[key] = new
        else:
            forgotten.append(key)
    label_ids = upsert.add(store, model, change, by_id=True)
    if written:
        _write(store, model, written, label_ids)
    if forgotten:
        delete = store.sql.delete(store.sql.documents, source="text", id="text")
        store.run(delete, model=model.id, keys=to_json(forgotten))
    return len(known), bool(written or forgotten)


def _find(store: Store, model: ModelRow, keys: list[Key]) -> dict[Key, Lesson]:
    sql, same_key = store.sql, "d.model_id = :model AND d.source = k.source AND d.id = k.id"
    rows = store.run(
        f"""SELECT {_columns(store)}
            FROM {sql.rows(":keys", source="text", id="text")} AS k
            {sql.probe(sql.documents, "d", same_key)}""",
        model=model.id,
        keys=to_json(keys),
    )
    return dict(map(_keyed_lesson, rows))


def _columns(store: Store) -> str:
    label = f"SELECT name FROM {store.sql.labels} WHERE model_id = d.model_id AND id = d.label_id"
    return f"d.source, d.id, ({label}), d.weight, d.tokens, d.digest, d.date"


def _keyed_lesson(row: Any) -> tuple[Key, Lesson]:
    source, id, label, weight, tokens, digest, date = row
    return (source, id), Lesson(label, weight, tokens, digest, as_moment(date))


def _write(
    store: Store, model: ModelRow, lessons: dict[Key, Lesson], label_ids: dict[str, int]
) -> None:
    now = stamp()
    rows = store.sql.rows(
        ":rows",
        source="text",
        id="text",
        label_id="bigint",
        weight="integer",
        tokens="text",
        digest="text",
        date="timestamptz",
    )
    store.run(
        f"""INSERT INTO {store.sql.documents}
                (model_id, source, id, label_id, weight, tokens, digest, date)
            SELECT CAST(:model AS integer), r.* FROM {rows} AS r WHERE true
            ON CONFLICT (model_id, source, id) DO UPDATE
            SET label_id = excluded.label_id, weight = excluded.weight, tokens = excluded.tokens,
                digest = excluded.digest, date = excluded.date""",
        model=model.id,
        rows=to_json(
            [
                (*key, label_ids[label], weight, tokens, digest, stamp(date) if date else now)
                for key, (label, weight, tokens, digest, date) in lessons.items()
            ]
        ),
    )


def keys_before(store: Store, model: ModelRow, moment: datetime, source: str | None) -> list[Key]:
    rows = store.run(
        f"""SELECT source, id FROM {store.sql.documents}
            WHERE model_id = :model AND date < {store.sql.cast(":moment", "timestamptz")}
            AND source = coalesce(:source, source)""",
        model=model.id,
        moment=stamp(moment),
        source=source,
    )
    return list(map(tuple, rows))


def fingerprints(store: Store, model: ModelRow, source: str, *, dated: bool) -> dict[str, str]:
    """By id, the digest, label id and if asked the date: enough to see that a row is unchanged."""
    rows = store.run(
        f"""SELECT id, digest || label_id {", date" if dated else ""} FROM {store.sql.documents}
            WHERE model_id = :model AND source = :source""",
        model=model.id,
        source=source,
    )
    if dated:
        return {id: f"{mark} {as_moment(date)}" for id, mark, date in rows}
    return dict(rows)


def everything(store: Store, model: ModelRow) -> Iterator[tuple[Key, Lesson]]:
    last = ("", "")
    while rows := store.run(
        f"""SELECT {_columns(store)} FROM {store.sql.documents} AS d
            WHERE {store.sql.after("source", "id")}
            ORDER BY d.model_id, d.source, d.id LIMIT {_PAGE}""",
        model=model.id,
        source=last[0],
        id=last[1],
    ):
        yield from map(_keyed_lesson, rows)
        last = rows[-1][:2]
