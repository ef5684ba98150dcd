"""The keys that triggers note, and how each follower of a table gets its share of them.

Triggers append to one inbox, whoever follows. Any follower deals the inbox out to the lists
of unread notes, and clears its own once it has learned the rows. So a key comes at least once.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import orjson

from sqlnb.store.connection.database import Database, Store, to_json
from sqlnb.store.host_tables.cells import id_of, key_of
from sqlnb.store.host_tables.inbox import AT_ONCE, deal, drop_stragglers, tables
from sqlnb.store.host_tables.table_names import TableName
from sqlnb.store.host_tables.triggers_postgres import OWN_NOTES

_MOST_CLAIMED = 200  # notes that may lie in the inbox though this follower needs none of them
_IS_MINE = "table_name = :table AND follower = :name"
_IS_UNCLAIMED = "c.table_name = :table AND replace(c.claimed, :tag, '') = c.claimed"


class Follower(NamedTuple):
    table: TableName
    name: str
    key_type: type

    def parameters(self) -> dict[str, str]:
        return {"table": self.table.qualified, "name": self.name, "tag": to_json(self.name)}


@dataclass
class Noted:
    """Ids, each by what happened to its row last."""

    written: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    everything: bool = False  # any row may have changed
    numbers: list[int] = field(default_factory=list)  # of the notes, for `clear`

    def __bool__(self) -> bool:
        return bool(self.written or self.deleted or self.everything or self.numbers)


def take(database: Database, follower: Follower) -> Noted:
    """The follower's oldest notes. From the first call on, none is missed."""
    with database.reading() as store:
        changes, followers, unread = tables(store)
        is_known, has_unread, has_news = store.run(
            f"""SELECT EXISTS (SELECT 1 FROM {followers}
                               WHERE table_name = :table AND name = :name),
                       EXISTS (SELECT 1 FROM {unread} WHERE {_IS_MINE}),
                       EXISTS (SELECT 1 FROM {changes} AS c WHERE {_IS_UNCLAIMED})
                       OR (SELECT max(id) FROM {changes}) - (SELECT min(id) FROM {changes})
                          > {_MOST_CLAIMED}""",
            **follower.parameters(),
        )[0]
        if is_known and (has_unread or not has_news):
            return _unread(store, follower) if has_unread else Noted()
    with database.writing() as store:
        store.run(
            f"""INSERT INTO {followers} (table_name, name) VALUES (:table, :name)
                ON CONFLICT DO NOTHING""",
            **follower.parameters(),
        )
        while deal(store) == AT_ONCE and not _unread(store, follower):
            pass  # so far, all were for others
        drop_stragglers(store)
        return _unread(store, follower)


def clear(store: Store, noted: Noted) -> int:
    """Remove what `take` gave. Returns how many of the notes no one else had removed."""
    sql = store.sql
    numbers = f"SELECT n FROM {sql.rows(':numbers', n='bigint')} AS numbers"
    among = f"= ANY(ARRAY({numbers}))" if sql.name == "postgresql" else f"IN ({numbers})"
    statement = f"DELETE FROM {tables(store)[2]} WHERE id {among} RETURNING id"
    return len(store.run(statement, numbers=to_json([[n] for n in noted.numbers])))


def claim(store: Store, follower: Follower) -> Noted:
    """What the open transaction has noted, which `take` will then leave out for this follower.

    On SQLite, where no other can be writing, that is all in the inbox.
    """
    changes, found = tables(store)[0], []
    if store.sql.name == "sqlite":
        rows = store.run(
            f"""UPDATE {changes} AS c SET claimed = claimed || :tag
                WHERE {_IS_UNCLAIMED} RETURNING id, deleted, written""",
            **follower.parameters(),
        )
        for _, deleted, written in sorted(map(tuple, rows)):
            found += [(deleted, True)] if deleted is not None else []
            found += [(written, False)] if written is not None or deleted is None else []
    elif own := store.value(f"SELECT current_setting('{OWN_NOTES}', true)"):
        # An upsert reaches the rows with no scan, which under SERIALIZABLE would count as a read
        # of other transactions' notes.
        rows = store.run(
            f"""INSERT INTO {changes} AS c (id, table_name, claimed)
                SELECT CAST(n AS bigint), '', '' FROM unnest(string_to_array(:own, ' ')) AS n
                ON CONFLICT (id) DO UPDATE SET claimed = c.claimed || :tag WHERE {_IS_UNCLAIMED}
                RETURNING id, deleted, written, table_name""",
            own=own.strip(),
            **follower.parameters(),
        )
        for _, deleted, written, _ in sorted(tuple(row) for row in rows if row[3]):
            found += [(key, True) for key in _keys(deleted or "[]")]
            found += [(key, False) for key in _keys(written or ("[]" if deleted else "[null]"))]
    return _noted(store, follower, found)


@contextmanager
def unnoticed(store: Store, follower: Follower) -> Iterator[None]:
    """For a follower's own transaction: what it writes in here is no news to it."""
    while store.sql.name == "sqlite" and deal(store):
        pass  # or the app's notes would be claimed too
    yield
    claim(store, follower)


def add(store: Store, follower: Follower, ids: Iterable[str | None]) -> None:
    """Note these rows as written, for this follower alone. None stands for every row."""
    store.run(
        f"""INSERT INTO {tables(store)[2]} (table_name, follower, row_key, is_deleted)
            SELECT CAST(:table AS text), CAST(:name AS text), id, 0
            FROM {store.sql.rows(":ids", id="text")} AS ids""",
        ids=to_json([[id] for id in ids]),
        **follower.parameters(),
    )


def note_everything(store: Store, table: TableName) -> None:
    """Have all who follow the table read it whole."""
    _, followers, unread = tables(store)
    store.run(
        f"""INSERT INTO {unread} (table_name, follower, is_deleted)
            SELECT table_name, name, 0 FROM {followers} WHERE table_name = :table""",
        table=table.qualified,
    )


def disband(store: Store, table: TableName) -> None:
    """Forget the table's notes and followers."""
    for own in tables(store):
        store.run(f"DELETE FROM {own} WHERE table_name = :table", table=table.qualified)


def _keys(listed: str) -> list[str | None]:
    keys: list[str | None] = orjson.loads(listed)
    return keys


def _unread(store: Store, follower: Follower) -> Noted:
    rows = store.run(
        f"""SELECT id, row_key, is_deleted FROM {tables(store)[2]} WHERE {_IS_MINE}
            ORDER BY table_name, follower, id LIMIT {AT_ONCE}""",
        **follower.parameters(),
    )
    noted = _noted(store, follower, (row[1:] for row in rows))
    noted.numbers = [row[0] for row in rows]
    return noted


def _noted(store: Store, follower: Follower, notes: Iterable[Sequence[object]]) -> Noted:
    last: dict[str | None, object] = {}
    for key, is_deleted in notes:
        if store.sql.name == "postgresql" and isinstance(key, str):
            key = key_of(key, follower.key_type)
        last[None if key is None else id_of(key)] = is_deleted
    return Noted(
        [id for id, is_deleted in last.items() if id is not None and not is_deleted],
        [id for id, is_deleted in last.items() if id is not None and is_deleted],
        None in last,
    )
