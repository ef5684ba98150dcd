"""Read the raw count rows of some tokens, for a formula that is run on arrays."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from sqlnb.store.catalog import ModelRow, added, is_unchanged
from sqlnb.store.connection.database import Store, to_json
from sqlnb.store.dialects.dialect import Dialect


class Found(NamedTuple):
    """Columns travel as JSON arrays, which is several times quicker than a tuple for each row."""

    mark: str
    vocabulary: int
    labels: str | None  # the id, name, documents, tokens, bias and taught_at of each
    rows: str  # the columns: token's number, label id, count and, if asked for, adjustment

    def has_rows(self) -> bool:
        return not self.rows.startswith(("[[]", "[null"))


@cache
def _statement(sql: Dialect, revision: str, adjusted: bool, is_confirming: bool) -> str:
    # The time tells apart the models that have not been written since they were migrated.
    mark = f"({added('m.mark', revision)} || {sql.moment('m.updated_at')})"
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
    store: Store,
    model: ModelRow,
    tokens: Mapping[str, int],
    *,
    adjusted: bool,
    mark: str = "",
    lacking: Mapping[str, int] = {},
) -> Found | None:
    """The labels and the rows of numbered `tokens`; None if `model` is outdated.

    If the model still has the `mark`, only the rows of the `lacking` tokens are read.
    """
    found = store.run(
        _statement(store.sql, model.revision, adjusted, True),
        model=model.name,
        edition=model.edition,
        mark=mark,
        tokens=to_json(tokens, sort=not mark),  # in the index's order, where they will be used
        lacking=to_json(lacking, sort=True),
    )
    return Found(*found[0]) if found else None


def in_transaction(
    store: Store, model: ModelRow, tokens: Mapping[str, int], *, adjusted: bool
) -> Found:
    """`run`, for a caller who holds the model's lock or a snapshot."""
    statement, numbered = (
        _statement(store.sql, model.revision, adjusted, False),
        to_json(tokens, sort=True),
    )
    return Found(*store.run(statement, model=model.name, mark="", tokens=numbered, lacking="")[0])
