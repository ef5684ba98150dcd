"""The three scoring formulas, each written once, as the parts of one sum:

    score(label) = prior + Σ frequency(token) · (base(label) + offset(token) + term(token, label))

over the document's tokens that the model knows. `term` is zero where the label has no count for
the token, so only stored rows are read. A part may use `n` (the token's count in the document),
`c` (the count's row), `l` (its label's row), `model`, and `statistic` (an aggregate over the
token's rows).
"""

from collections.abc import Callable
from dataclasses import dataclass

from sqlnb.errors import InputError
from sqlnb.store.dialects.dialect import Dialect


@dataclass(frozen=True)
class Formula:
    prior: str
    frequency: str
    statistic: str
    base: str
    term: str
    offset: str = "0"
    needs_label: bool = False  # whether `statistic` and `term` read `l`


def balanced(sql: Dialect) -> Formula:
    # The count that the label would have if all labels were of one size, over model.mean.
    share = "c.count / (l.tokens + model.padding)"
    # 0 for a token spread evenly, 1 for a token of one label. 1e-12 absorbs rounding at 0.
    unevenness = f"model.k * sum({sql.pow}({share}, 2)) / {sql.pow}(sum({share}), 2) - 1 - 1e-12"
    return Formula(
        prior=_log_prior(sql),
        frequency=f"1 + {sql.ln}(n)",
        statistic=f"""CASE WHEN count(*) > 0 THEN {sql.sqrt}({sql.greatest}(0,
                       {unevenness}
                   ) / {sql.greatest}(1, model.k - 1)) END""",
        base="0",
        term=f"statistic * {sql.ln}(1 + model.mean * {share})",
        needs_label=True,
    )


def laplace(sql: Dialect) -> Formula:
    return Formula(
        prior=_log_prior(sql),
        frequency="n",
        statistic="min(c.label_id)",  # only tells that the token is known
        base=f"-{sql.ln}(CAST(l.tokens + model.vocabulary AS float8))",
        term=f"{sql.ln}(CAST(c.count + 1 AS float8))",
    )


def ratio(sql: Dialect) -> Formula:
    missing = f"{sql.ln}(CAST(1.18e-38 AS float8))"
    return Formula(
        prior="0",
        frequency="n",
        statistic="CAST(sum(c.count) AS float8)",
        base=missing,
        offset=f"-{sql.ln}(statistic)",
        term=f"{sql.ln}(CAST(c.count AS float8)) - {missing}",
    )


def _log_prior(sql: Dialect) -> str:
    return f"{sql.ln}(l.documents / model.all_documents)"


METHODS: dict[str, Callable[[Dialect], Formula]] = {
    "balanced": balanced,
    "laplace": laplace,
    "ratio": ratio,
}
DEFAULT_METHOD = "balanced"


def check_method(name: str) -> str:
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}; choose from {', '.join(METHODS)}.")
    return name
