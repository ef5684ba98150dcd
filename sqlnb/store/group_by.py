"""Classifying: one read-only statement on the live counts. The formulas are in `methods.py`."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlnb.store.connection.database import Store, to_json
from sqlnb.store.dialects.dialect import Dialect
from sqlnb.store.methods import METHODS, Formula
from sqlnb.store.schema import REVISION
from sqlnb.text.tokenizers import Tokenizer

TERM_SCALE = 2**52  # a batch's terms travel as integers, which convert to text far faster


class Settings(NamedTuple):
    """What a reader assumes about a model. A statement returns no rows unless it still holds."""

    tokenizer: Tokenizer
    stored_method: str
    method: str


@cache
def group_by(sql: Dialect, settings: Settings) -> str:
    """Every label's score for `:document`, a JSON object of token counts."""
    formula = METHODS[settings.method](sql)
    return f"""{_model_and_document(sql, settings, formula, formula.frequency)},
known AS MATERIALIZED (
    SELECT coalesce(sum(frequency), 0) AS frequency,
           coalesce(sum(frequency * {formula.offset}), 0) AS offsets,
           sum(n) AS tokens,
           sum(CASE WHEN token LIKE '% %' THEN 0 ELSE n END) AS words
    FROM document WHERE statistic IS NOT NULL
),
sums AS (
    SELECT label_id, sum(term) AS evidence
    FROM (
        SELECT c.label_id, frequency * ({formula.term}) AS term
        {_stored_counts(sql, formula)}
        UNION ALL  -- a label with no count still gets its score
        SELECT l.id, 0 FROM model {sql.probe(sql.labels, "l", "l.model_id = model.id")}
    ) AS terms
    GROUP BY label_id
)
SELECT l.name AS label,
       {formula.prior} + known.frequency * {formula.base} + known.offsets + evidence AS score,
       evidence, l.documents, known.tokens AS known_tokens, known.words AS known_words,
       model.calibration
FROM sums CROSS JOIN model CROSS JOIN known
{sql.join_label("sums.label_id")}"""


def _model_and_document(sql: Dialect, settings: Settings, formula: Formula, frequency: str) -> str:
    tokenizer = settings.tokenizer
    return f"""WITH model AS MATERIALIZED (
    SELECT m.id, m.vocabulary, m.calibration,
           CAST(count(*) AS float8) AS k,
           CAST(sum(l.documents) AS float8) AS all_documents,
           CAST(avg(l.tokens) AS float8) AS mean,
           CAST(avg(l.tokens) * 0.02 AS float8) AS padding{sql.label_index}
    FROM {sql.models} AS m
    {sql.probe(sql.labels, "l", "l.model_id = m.id")}
    WHERE m.name = :model AND m.method = '{settings.stored_method}'
      AND m.tokenizer = '{tokenizer.name}' AND m.tokenizer_version = '{tokenizer.version}'
      AND (SELECT version_num FROM {sql.version}) = '{REVISION}'
    GROUP BY m.id
),
document AS MATERIALIZED (
    SELECT d.token, n, {frequency} AS frequency, (
            SELECT {formula.statistic}
            FROM {sql.counts} AS c {sql.join_label("c.label_id") if formula.needs_label else ""}
            WHERE c.model_id = model.id AND c.token = d.token
        ) AS statistic  -- NULL for a token that the model has never seen
    FROM model CROSS JOIN (
        SELECT key AS token, CAST(value AS float8) AS n
        FROM {sql.members(":document")}{sql.expect_few}
    ) AS d
)"""


def _stored_counts(sql: Dialect, formula: Formula) -> str:
    return f"""FROM model CROSS JOIN document AS d
        {sql.probe(sql.counts, "c", "c.model_id = model.id AND c.token = d.token")}
        {sql.join_label("c.label_id") if formula.needs_label else ""}
        WHERE statistic IS NOT NULL"""


def score(store: Store, model: str, settings: Settings, counts: Mapping[str, int]) -> Sequence[Any]:
    return store.run(group_by(store.sql, settings), model=model, document=to_json(counts))


def printable(sql: Dialect, model: str, settings: Settings, counts: Mapping[str, int]) -> str:
    """The statement with its parameters written in, for a SQL client."""
    values = {"model": model, "document": json.dumps(counts, ensure_ascii=False)}

    def literal(match: re.Match[str]) -> str:
        return "'{}'".format(values[match[1]].replace("'", "''")) if match[1] else ":"

    statement = re.sub(r"\\:|:(model|document)\b", literal, group_by(sql, settings))
    return f"{statement}\nORDER BY score DESC, label;"


def terms(
    store: Store, model: str, settings: Settings, numbered: Mapping[str, int]
) -> Sequence[Any]:
    """For summing a batch elsewhere, each label's id, name, documents, prior, base and calibration.

    One of the rows ends with a string: for all terms their token's number, then their label id
    (0 for a token's offset), then their scaled value.
    """
    sql = store.sql
    formula = METHODS[settings.method](sql)
    offsets = f"UNION ALL SELECT n, 0, {formula.offset} FROM document WHERE statistic IS NOT NULL"
    statement = f"""{_model_and_document(sql, settings, formula, "0")}
        SELECT l.id, l.name, l.documents, CAST({formula.prior} AS float8),
               CAST({formula.base} AS float8), model.calibration,
               CASE WHEN row_number() OVER () = 1 THEN (
                   SELECT {sql.joined("CAST(n AS bigint)")} || ' ' || {sql.joined("label_id")}
                          || ' ' || {sql.joined(f"CAST(term * {TERM_SCALE} AS bigint)")}
                   FROM (
                       SELECT n, c.label_id, {formula.term} AS term {_stored_counts(sql, formula)}
                       {offsets if formula.offset != "0" else ""}
                   ) AS terms
               ) END
        FROM model {sql.probe(sql.labels, "l", "l.model_id = model.id")}"""
    return store.run(statement, model=model, document=to_json(numbered, sort=True))


def frequencies(store: Store, method: str, counts: Iterable[int]) -> list[float]:
    """How much the method weighs a token that a document holds so many times."""
    sql = store.sql
    statement = f"""SELECT {METHODS[method](sql).frequency}
                    FROM {sql.rows(":counts", n="float8")} AS counts ORDER BY n"""
    return [weight for (weight,) in store.run(statement, counts=to_json([[n] for n in counts]))]
