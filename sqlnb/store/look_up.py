"""Read the raw count rows of some tokens, for a formula that is run on arrays."""

from functools import cache
from itertools import count
from typing import NamedTuple

import orjson

from sqlnb.methods import Adaptive, Formula
from sqlnb.store.catalog import ModelRow, added, is_unchanged
from sqlnb.store.connection.database import Store, to_json
from sqlnb.store.dialects.dialect import Dialect


class Asked(NamedTuple):
    """If the model still has the `mark`, only the rows of the `lacking` tokens are read."""

    tokens: list[str]
    mark: str = ""
    lacking: list[str] = []  # noqa: RUF012


class Found(NamedTuple):
    """Columns travel as JSON arrays, which is several times quicker than a tuple for each row."""

    mark: str
    vocabulary: int
    labels: str | None  # the id, name, documents, tokens, bias and taught_at of each
    rows: str  # the columns: token's position, label id, count and, if asked for, adjustment

    def has_rows(self) -> bool:
        return not self.rows.startswith(("[[]", "[null"))


def _mark(sql: Dialect, revision: str) -> str:
    # The time tells apart the models that have not been written since they were migrated.
    return f"({added('m.mark', revision)} || {sql.moment('m.updated_at')})"


@cache
def _statement(sql: Dialect, revision: str, adjusted: bool, is_confirming: bool) -> str:
    mark = _mark(sql, revision)
    label = ["l.id", "l.name", "l.documents", "l.tokens"]
    label += [added("l.bias", revision), added("l.taught_at", revision)]
    columns = ["CAST(t.value AS integer)", "c.label_id", "c.count"]
    columns += [added("c.adjustment", revision)] * adjusted
    tokens = f"CASE WHEN {mark} = :mark THEN :lacking ELSE :tokens END"
    return f"""
        SELECT {mark}, m.vocabulary,
            CASE WHEN {mark} <> :mark THEN (
                SELECT CAST({sql.gather}({sql.array}({", ".join(label)})) AS text)
                FROM {sql.labels} AS l WHERE l.model_id = m.id) END,
            (SELECT CAST({sql.array}({", ".join(f"{sql.gather}({c})" for c in columns)}) AS text)
             FROM (SELECT key, value FROM {sql.members(tokens)}{sql.expect_few}) AS t
             {sql.probe(sql.counts, "c", "c.model_id = m.id AND c.token = t.key")})
        FROM {sql.models} AS m
        WHERE m.name = :model {f"AND {is_unchanged(sql, revision)}" if is_confirming else ""}"""


def run(
    store: Store, model: ModelRow, formula: Formula, asked: Asked, *, is_locked: bool = False
) -> Found | None:
    """None if `model` is outdated, which it cannot be under its lock or in a snapshot."""
    found = store.run(
        _statement(store.sql, model.revision, isinstance(formula, Adaptive), not is_locked),
        model=model.name,
        edition=model.edition,
        mark=asked.mark,
        tokens=_numbered(asked.tokens, is_likely=not asked.mark),
        lacking=_numbered(asked.lacking, is_likely=True),
    )
    return Found(*found[0]) if found else None


def _numbered(tokens: list[str], *, is_likely: bool) -> str:
    """Sorted, if they are likely to be read, as the index is."""
    return to_json(dict(zip(tokens, count())), sort=is_likely) if tokens else "{}"


def all_tokens(store: Store, model: ModelRow, mark: str, most_rows: int) -> list[str] | None:
    """The whole vocabulary; None if the model no longer has the `mark`, or has more rows."""
    sql = store.sql
    found = store.value(
        f"""SELECT (SELECT CAST({sql.gather}(token) AS text) FROM (
                        SELECT token FROM {sql.counts} WHERE model_id = m.id LIMIT :most) AS c)
            FROM {sql.models} AS m
            WHERE m.name = :model AND {_mark(sql, model.revision)} = :mark""",
        model=model.name,
        mark=mark,
        most=most_rows + 1,
    )
    tokens: list[str] | None = found and orjson.loads(found)
    return tokens if tokens and len(tokens) <= most_rows else None
