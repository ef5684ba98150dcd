"""Documents with an id: remember what each taught, so that it can be replaced or forgotten."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import orjson

from sqlnb.lessons import Counts, Key, Lesson
from sqlnb.store import labels, upsert
from sqlnb.store.catalog import ModelRow, added, stamp
from sqlnb.store.connection.database import Store, to_json
from sqlnb.values import as_moment

_PAGE = 2_000


class Put(NamedTuple):
    known: int  # of the ids, before
    taught: list[Lesson]  # those that say something new


class Counted(dict[Key, Lesson | None]):
    """Lessons with the sum of their counts, which then need not be added up under the lock."""

    counts: Counts


def put(store: Store, model: ModelRow, lessons: Mapping[Key, Lesson | None]) -> Put:
    """Make each id teach its lesson, or nothing."""
    if not lessons:
        return Put(0, [])
    known = find(store, model, list(lessons))
    is_counted = isinstance(lessons, Counted)
    change = lessons.counts if isinstance(lessons, Counted) else Counts()
    written: dict[Key, Lesson] = {}
    forgotten: list[Key] = []
    taught: list[Lesson] = []
    for key, new in lessons.items():
        old = known.get(key)
        if new == old or (new and old and new._replace(date=new.date or old.date) == old):
            if new and is_counted:
                change.add_lesson(new, -1)
            continue
        if old:
            change.add_lesson(old, -1)
        if new:
            if not is_counted:
                change.add_lesson(new, 1)
            written[key] = new
            if not old or old[:3] != new[:3]:
                taught.append(new)
        else:
            forgotten.append(key)
    label_ids = upsert.add(store, model, change, by_id=True)
    if written:
        _write(store, model, written, label_ids)
    if forgotten:
        delete = store.sql.delete(store.sql.documents, source="text", id="text")
        store.run(delete, model=model.id, keys=to_json(forgotten))
    return Put(len(known), taught)


def find(store: Store, model: ModelRow, keys: Sequence[Key]) -> dict[Key, Lesson]:
    sql, same_key = store.sql, "d.model_id = :model AND d.source = k.source AND d.id = k.id"
    rows = store.run(
        f"""SELECT {_columns(store, model)}
            FROM {sql.rows(":keys", source="text", id="text")} AS k
            {sql.probe(sql.documents, "d", same_key)}""",
        model=model.id,
        keys=to_json(keys),
    )
    return dict(_lessons(store, model, rows))


def everything(store: Store, model: ModelRow) -> Iterator[tuple[Key, Lesson]]:
    last = ("", "")
    while rows := store.run(
        f"""SELECT {_columns(store, model)} FROM {store.sql.documents} AS d
            WHERE {store.sql.after("source", "id")}
            ORDER BY d.model_id, d.source, d.id LIMIT {_PAGE}""",
        model=model.id,
        source=last[0],
        id=last[1],
    ):
        yield from _lessons(store, model, rows)
        last = rows[-1][:2]


def keys(
    store: Store, model: ModelRow, *, source: str | None = None, before: datetime | None = None
) -> list[Key]:
    is_earlier = f"AND date < {store.sql.cast(':before', 'timestamptz')}" if before else ""
    rows = store.run(
        f"""SELECT source, id FROM {store.sql.documents}
            WHERE model_id = :model {"" if source is None else "AND source = :source"} {is_earlier}
            ORDER BY source, id""",
        model=model.id,
        before=before and stamp(before),
        source=source,
    )
    return list(map(tuple, rows))


def _columns(store: Store, model: ModelRow) -> str:
    label = f"SELECT name FROM {store.sql.labels} WHERE model_id = d.model_id AND id = d.label_id"
    tags, date = added("d.tag_ids", model.revision), store.sql.moment("d.date")
    return f"d.source, d.id, ({label}), {tags}, d.weight, d.tokens, d.digest, {date}"


def _lessons(store: Store, model: ModelRow, rows: Sequence[Any]) -> Iterator[tuple[Key, Lesson]]:
    found = labels.by_name(store, model) if rows and model.multilabel else {}
    names = {label.id: name for name, label in found.items()}
    for source, id, label, tag_ids, weight, tokens, digest, date in rows:
        tags = sorted(names[tag] for tag in orjson.loads(tag_ids) if tag in names) if names else ()
        yield (source, id), Lesson((label, *tags), weight, tokens, digest, as_moment(date))


def _write(
    store: Store, model: ModelRow, lessons: dict[Key, Lesson], label_ids: dict[str, int]
) -> None:
    now, rows = stamp(), []
    for key, ((label, *tags), weight, tokens, digest, date) in lessons.items():
        tag_ids = to_json([label_ids[tag] for tag in tags]) if tags else "[]"
        moment = stamp(date) if date else now
        rows.append((*key, label_ids[label], tag_ids, weight, tokens, digest, moment))
    columns = store.sql.rows(
        ":rows",
        source="text",
        id="text",
        label_id="bigint",
        tag_ids="text",
        weight="integer",
        tokens="text",
        digest="text",
        date="timestamptz",
    )
    store.run(
        f"""INSERT INTO {store.sql.documents}
                (model_id, source, id, label_id, tag_ids, weight, tokens, digest, date)
            SELECT CAST(:model AS integer), r.* FROM {columns} AS r WHERE true
            ON CONFLICT (model_id, source, id) DO UPDATE
            SET label_id = excluded.label_id, tag_ids = excluded.tag_ids, weight = excluded.weight,
                tokens = excluded.tokens, digest = excluded.digest, date = excluded.date""",
        model=model.id,
        rows=to_json(rows),
    )


def fingerprints(
    store: Store, model: ModelRow, source: str, *, after: str = "", ids: Sequence[str] | None = None
) -> Sequence[Any]:
    """Id, digest, label ids and date: enough to see that a row is unchanged. A page, or `ids`."""
    sql, same_source = store.sql, "d.model_id = :model AND d.source = :source"
    if ids is None:
        rows = f"""{sql.documents} AS d WHERE {same_source} AND d.id > :after
                   ORDER BY d.model_id, d.source, d.id LIMIT {_PAGE * 5}"""
    else:
        same_key = f"{same_source} AND d.id = k.id"
        rows = f"{sql.rows(':ids', id='text')} AS k {sql.probe(sql.documents, 'd', same_key)}"
    return store.run(
        f"SELECT d.id, d.digest, d.label_id, d.tag_ids, {sql.moment('d.date')} FROM {rows}",
        model=model.id,
        source=source,
        after=after,
        ids=to_json([[id] for id in ids or ()]),
    )


def has_source(store: Store, model: ModelRow, source: str) -> bool:
    first = f"""SELECT source FROM {store.sql.documents} WHERE model_id = :model
                AND source >= :source ORDER BY model_id, source LIMIT 1"""
    return bool(store.value(first, model=model.id, source=source) == source)
