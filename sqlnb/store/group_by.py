"""Classifying: one read-only statement on the live counts. The formulas are in `methods.py`."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from sqlnb.methods import PADDING, Formula
from sqlnb.store.catalog import ModelRow, added, is_unchanged
from sqlnb.store.connection.database import Store, to_json
from sqlnb.store.dialects.dialect import Dialect
from sqlnb.store.expression import Operand, Sql
from sqlnb.store.schema import REVISION
from sqlnb.store.upgrades.table_locks import by_the_door


def text(sql: Dialect, formula: Formula, revision: str, condition: str) -> str:
    """Every label's score for `:document`, a JSON object of each token's frequency."""
    v, name = _Columns(sql, formula, revision), formula.summary_name
    summary, term, score = formula.summary(v), v.frequency * formula.term(v), formula.score(v)
    return f"""WITH model AS MATERIALIZED (  -- totals over the labels
    SELECT m.id, max(l.id) AS last_label{_totals(summary, term, score)}{sql.label_index}
    FROM {sql.models} AS m {sql.probe(sql.labels, "l", "l.model_id = m.id")}
    WHERE m.name = :model{condition} GROUP BY m.id
),
document AS MATERIALIZED (  -- a token that the model has never seen has no {name}
    SELECT d.token, d.frequency, (
        SELECT CASE WHEN count(*) > 0 THEN {summary} END
        FROM {sql.counts} AS c {_label_for(sql, summary)}
        WHERE c.model_id = model.id AND c.token = d.token
    ) AS {name}
    FROM model CROSS JOIN (
        SELECT key AS token, CAST(value AS float8) AS frequency
        FROM {sql.members(":document")}{sql.expect_few}) AS d
),
sums AS (
    SELECT label_id, sum(term) AS evidence FROM (
        SELECT c.label_id, {term} AS term
        FROM model CROSS JOIN document AS d
        {sql.probe(sql.counts, "c", "c.model_id = model.id AND c.token = d.token")}
        {_label_for(sql, term)} WHERE {name} IS NOT NULL
        UNION ALL  -- a label with none of the tokens still gets its score
        SELECT l.id, 0 FROM model {sql.probe(sql.labels, "l", "l.model_id = model.id")}
    ) AS terms GROUP BY label_id
)
SELECT l.name AS label, {score} AS score, evidence, l.documents,
    CASE WHEN l.id = model.last_label THEN (
        SELECT CAST({sql.gather}(token) AS text) FROM document WHERE {name} IS NULL) END AS unknown
FROM sums CROSS JOIN model
{sql.probe(sql.labels, "l", "l.id = sums.label_id AND l.model_id = model.id")}"""


class _Columns:
    """A formula's operands, as the statement names them."""

    count, tokens, frequency = Sql("c.count"), Sql("l.tokens"), Sql("frequency")
    documents, evidence = Sql("CAST(l.documents AS float8)"), Sql("evidence")

    def __init__(self, sql: Dialect, formula: Formula, revision: str) -> None:
        self.summary = Sql(formula.summary_name)
        self.adjustment, self.bias = (Sql(added(c, revision)) for c in ("c.adjustment", "l.bias"))
        self.ln, self.sqrt, self.greatest = map(_function, (sql.ln, sql.sqrt, sql.greatest))
        self.square = lambda value: Sql(f"{sql.pow}({value}, 2)")
        self.max = _function("max")
        for name in _TOTALS:
            setattr(self, name, Sql(f"model.{name}"))

    def sum(self, value: Sql) -> Sql:
        return Sql(f"CAST(sum({value}) AS float8)" if value is self.count else f"sum({value})")

    def total(self, value: Sql) -> Sql:
        known = f"FROM document WHERE {self.summary} IS NOT NULL"
        return Sql(f"(SELECT coalesce(sum({value}), 0) {known})")


_TOTALS = {
    "k": "count(*)",
    "mean": "avg(l.tokens)",
    "padding": f"{PADDING} * avg(l.tokens)",
    "all_documents": "sum(l.documents)",
    "most_documents": "max(l.documents)",
    "most_tokens": "max(l.tokens)",
    "vocabulary": "m.vocabulary",
}


def _function(name: str) -> Callable[..., Sql]:
    return lambda *arguments: Sql(f"{name}({', '.join(map(str, arguments))})")


def _totals(*parts: Operand) -> str:
    used = re.findall(r"model\.(\w+)", " ".join(map(str, parts)))
    return "".join(f", CAST({_TOTALS[name]} AS float8) AS {name}" for name in dict.fromkeys(used))


def _label_for(sql: Dialect, part: Sql) -> str:
    return sql.join_label("c.label_id") if "l.tokens" in part.text else ""


@cache
def _confirming(sql: Dialect, formula: Formula, revision: str) -> str:
    statement = text(sql, formula, revision, f" AND {is_unchanged(sql, revision)}")
    return by_the_door(sql, statement) if revision < REVISION else statement  # an upgrade is due


def run(
    store: Store, model: ModelRow, formula: Formula, frequencies: Mapping[str, float]
) -> Sequence[Any]:
    """No rows unless the model has labels, and is still set as `model` says."""
    statement = _confirming(store.sql, formula, model.revision)
    return store.run(
        statement, model=model.name, edition=model.edition, document=to_json(frequencies)
    )
