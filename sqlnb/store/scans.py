"""Statements that read a whole model."""

from collections.abc import Iterator
from typing import Any

from sqlnb.store.catalog import ModelRow, added
from sqlnb.store.connection.database import Store

_PAGE = 20_000


def all_counts(store: Store, model: ModelRow) -> Iterator[Any]:
    """Each count's token, label id, count, part owned by ids and adjustment, in key order."""
    token, label = "", 0
    while rows := store.run(
        f"""SELECT token, label_id, count, by_id, {added("c.adjustment", model.revision)}
            FROM {store.sql.counts} AS c
            WHERE {store.sql.after("token", "label_id")}
            ORDER BY model_id, token, label_id LIMIT {_PAGE}""",
        model=model.id,
        token=token,
        label_id=label,
    ):
        yield from rows
        token, label, *_ = rows[-1]


def size(store: Store, model: ModelRow) -> tuple[int, int]:
    """How many counts the model has, and about how many bytes of data."""
    sql = store.sql
    rows, token_bytes, document_bytes = store.run(
        f"""SELECT count(*), coalesce(sum(length(token) + 12), 0),
                   (SELECT coalesce(sum(length(tokens) + length(id) + 72), 0)
                    FROM {sql.documents} WHERE model_id = :model)
            FROM {sql.counts} WHERE model_id = :model""",
        model=model.id,
    )[0]
    return rows, int(token_bytes + document_bytes)


def telling(store: Store, model: ModelRow, label_id: int, limit: int) -> list[Any]:
    """The tokens both frequent under a label and rare elsewhere, with count and share.

    A token's share is the label's part of it, were all labels of one size.
    """
    sql = store.sql
    rows = store.run(
        f"""WITH labels AS MATERIALIZED (
                SELECT id, CAST(tokens AS float8) AS tokens FROM {sql.labels}
                WHERE model_id = :model AND name <> ''
            ), shares AS (
                SELECT c.token, sum(CASE WHEN l.id = :label THEN c.count ELSE 0 END) AS count,
                       sum(CASE WHEN l.id = :label THEN c.count / l.tokens ELSE 0 END)
                       / sum(c.count / l.tokens) AS share
                FROM {sql.counts} AS c CROSS JOIN labels AS l
                WHERE c.model_id = :model AND l.id = c.label_id
                GROUP BY c.token
            )
            SELECT token, CAST(count AS bigint), share FROM shares
            WHERE share * (SELECT count(*) FROM labels) >= 1
            ORDER BY (share - 1.0 / (SELECT count(*) FROM labels)) * {sql.ln}(1.0 + count) DESC,
                     count DESC, token
            LIMIT :limit""",
        model=model.id,
        label=label_id,
        limit=limit,
    )
    return list(rows)
