"""`sqlnb_pending`: lessons that are committed, and not yet in the counts.

Anyone appends, and only the holder of a model's lock changes or deletes its entries. Ids are not
in commit order, so nothing here remembers how far it has got: an entry waits until it is deleted.
An entry with an `error` is stuck.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from sqlnb.lessons import Key
from sqlnb.store.connection.database import Store, to_json

PAGE = 1_000
_PAGE_CHARACTERS = 2_000_000
_COLUMNS = "id, source, document_id, lesson, error"

NewEntry: TypeAlias = tuple[str, str, str, str]  # a model's name, a source, an id and a lesson


class Entry(NamedTuple):
    id: int
    source: str
    document_id: str
    lesson: str
    error: str | None

    @property
    def key(self) -> Key:
        return self.source, self.document_id


class Waiting(NamedTuple):
    """How many lessons are pending, how many of those are stuck, and why one is."""

    lessons: int = 0
    stuck: int = 0
    error: str | None = None


def append(store: Store, entries: Sequence[NewEntry]) -> None:
    """Reads nothing and locks nothing, so it is safe in any transaction of the host's."""
    store.run(_insert(store), entries=to_json(entries))


def append_and_get(store: Store, entries: Sequence[NewEntry]) -> list[Entry]:
    rows = store.run(f"{_insert(store)} RETURNING {_COLUMNS}", entries=to_json(entries))
    return sorted(map(Entry._make, rows))


def _insert(store: Store) -> str:
    rows = store.sql.rows(":entries", model="text", source="text", id="text", lesson="text")
    return f"""INSERT INTO {store.sql.pending} (model, source, document_id, lesson)
               SELECT * FROM {rows} AS entries"""


def page(store: Store, model: str) -> tuple[list[Entry], Entry | None]:
    """The oldest entries that wait, and one that is stuck."""
    rows = store.run(
        f"""SELECT {_COLUMNS} FROM (
                SELECT *, sum(length(lesson)) OVER (ORDER BY id) - length(lesson) AS earlier
                FROM (SELECT {_COLUMNS} FROM {store.sql.pending}
                      WHERE model = :model AND error IS NULL ORDER BY id LIMIT {PAGE}) AS oldest
            ) AS sized WHERE earlier < {_PAGE_CHARACTERS}
            UNION ALL SELECT {_COLUMNS} FROM ({_stuck(store)} LIMIT 1) AS stuck""",
        model=model,
    )
    entries = sorted(map(Entry._make, rows))
    stuck = next((entry for entry in entries if entry.error is not None), None)
    return [entry for entry in entries if entry is not stuck], stuck


def is_full(entries: Sequence[Entry]) -> bool:
    """Whether more may follow this page."""
    return len(entries) == PAGE or sum(len(e.lesson) for e in entries) >= _PAGE_CHARACTERS


def oldest(store: Store, model: str) -> int | None:
    """The id of the first entry that waits."""
    found: int | None = store.value(
        f"""SELECT id FROM {store.sql.pending}
            WHERE model = :model AND error IS NULL ORDER BY id LIMIT 1""",
        model=model,
    )
    return found


def count(store: Store, model: str) -> Waiting:
    ((waiting, stuck, error),) = store.run(
        f"""SELECT (SELECT count(*) FROM {store.sql.pending}
                    WHERE model = :model AND error IS NULL), count(*), max(error)
            FROM {store.sql.pending} WHERE model = :model AND error IS NOT NULL""",
        model=model,
    )
    return Waiting(waiting + stuck, stuck, error)


def delete(store: Store, ids: Iterable[int]) -> None:
    listed = ", ".join(f"{id:d}" for id in ids)
    if store.sql.name == "sqlite":
        condition, listed = "IN (SELECT value FROM json_each(:ids))", f"[{listed}]"
    else:  # by index, whatever the planner believes of a table that is mostly empty
        condition, listed = "= ANY(CAST(CAST(:ids AS text) AS bigint[]))", f"{{{listed}}}"
    store.run(f"DELETE FROM {store.sql.pending} WHERE id {condition}", ids=listed)


def mark_stuck(store: Store, entry: Entry, error: str) -> None:
    statement = f"UPDATE {store.sql.pending} SET error = :error WHERE id = :id"
    store.run(statement, id=entry.id, error=error)


def release_stuck(store: Store, model: str) -> None:
    store.run(
        f"UPDATE {store.sql.pending} SET error = NULL WHERE model = :model AND error IS NOT NULL",
        model=model,
    )


def all_stuck(store: Store, model: str) -> Iterator[Entry]:
    statement = _stuck(store, "AND (source, document_id) > (:source, :id)") + f" LIMIT {PAGE}"
    source = id = ""
    while rows := store.run(statement, model=model, source=source, id=id):
        yield from map(Entry._make, rows)
        source, id = rows[-1][1:3]


def erase_stuck(
    store: Store, model: str, *, keys: Sequence[Key] | None = None, source: str | None = None
) -> None:
    """All of a model's stuck entries, or only those of these keys or of this source."""
    listed = store.sql.rows(":keys", source="text", id="text")
    store.run(
        f"""DELETE FROM {store.sql.pending} WHERE model = :model AND error IS NOT NULL
            {"" if keys is None else f"AND (source, document_id) IN {listed}"}
            {"" if source is None else "AND source = :source"}""",
        model=model,
        keys=to_json(keys),
        source=source,
    )


def _stuck(store: Store, condition: str = "") -> str:
    return f"""SELECT {_COLUMNS} FROM {store.sql.pending}
               WHERE model = :model AND error IS NOT NULL {condition}
               ORDER BY source, document_id"""
