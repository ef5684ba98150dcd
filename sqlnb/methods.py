"""The scoring formulas. Each is written once, and run as SQL or on NumPy arrays.

    score(label) = (prior + Σ frequency · term + missing) / norm + bias

The sum goes over the stored count rows of the document's tokens, so one GROUP BY computes it.
`missing` makes up for the rows that a label lacks. A formula reads its operands from `v`:

    of a count row   count, adjustment, and its label's tokens
    of a token       frequency, summary; sum(...) and max(...) go over its rows
    of a label       documents, tokens, bias, and evidence, which is the sum above
    of the model     k labels, their mean tokens, padding, vocabulary, all_documents,
                     most_documents, most_tokens; total(...) goes over the known tokens
"""

import math
from collections.abc import Callable
from typing import Any

from sqlnb.errors import InputError

EVERY = ""
"""The hidden label that every document of a multilabel model teaches."""

PADDING = 0.02  # of the mean: keeps a label with few tokens from being scaled up without bound


class Formula:
    summary_name = "total"

    def frequency(self, n: Any, weight: Any, ln: Callable[[Any], Any]) -> Any:
        """How much a token counts that the document holds `n` times."""
        return n

    def summary(self, v: Any) -> Any:
        """One number for each token, from its rows."""
        return v.sum(v.count)

    def term(self, v: Any) -> Any:
        raise NotImplementedError

    def prior(self, v: Any) -> Any:
        return v.ln(v.documents / v.all_documents)

    def missing(self, v: Any) -> Any:
        return 0

    def norm(self, v: Any) -> Any:
        return 1

    def bias(self, v: Any) -> Any:
        return 0

    def score(self, v: Any) -> Any:
        return (self.prior(v) + v.evidence + self.missing(v)) / self.norm(v) + self.bias(v)


class Laplace(Formula):
    """Textbook multinomial naive Bayes: Σ n · ln((count + 1) / (tokens + vocabulary))."""

    def term(self, v: Any) -> Any:
        return v.ln(v.count + 1)

    def missing(self, v: Any) -> Any:
        return -v.total(v.frequency) * v.ln(v.tokens + v.vocabulary)


class Ratio(Formula):
    """The classic map/reduce classifier: Σ n · ln(count / total)."""

    _NO_ROW = math.log(1.18e-38)

    def term(self, v: Any) -> Any:
        return v.ln(v.count) + -self._NO_ROW

    def prior(self, v: Any) -> Any:
        return 0

    def missing(self, v: Any) -> Any:
        return v.total(v.frequency * (self._NO_ROW - v.ln(v.summary)))


class Balanced(Formula):
    """Counts as if all labels were of one size, each token weighed by how well it parts them."""

    summary_name = "strength"

    def frequency(self, n: Any, weight: Any, ln: Callable[[Any], Any]) -> Any:
        return weight * (1 + ln(n))

    def summary(self, v: Any) -> Any:
        """0 for a token spread evenly, 1 for a token of one label."""
        share = self._share(v)
        unevenness = v.k * v.sum(v.square(share)) / v.square(v.sum(share)) - 1
        return v.sqrt(v.greatest(0, unevenness - 1e-12) / v.greatest(1, v.k - 1))  # 1e-12: rounding

    def term(self, v: Any) -> Any:
        return v.summary * v.ln(1 + v.mean * self._share(v))

    def strength(self, v: Any) -> Any:
        return v.summary

    def _share(self, v: Any) -> Any:
        return v.count / (v.tokens + v.padding)


class BalancedTags(Balanced):
    """Each tag is `Balanced` against all other documents, which `EVERY`, the largest, gives."""

    summary_name = "total"

    def summary(self, v: Any) -> Any:
        return v.max(v.count)

    def term(self, v: Any) -> Any:
        p = self._rescaled(v, v.count, v.tokens)
        q = self._rescaled(v, v.summary - v.count, v.most_tokens - v.tokens)
        return abs(p - q) / (p + q) * v.ln((1 + p) / (1 + q)) + self._against(v)

    def prior(self, v: Any) -> Any:
        return v.ln((v.documents + 0.5) / (v.most_documents - v.documents + 0.5))

    def missing(self, v: Any) -> Any:
        return -v.total(v.frequency * self._against(v))

    def strength(self, v: Any) -> Any:
        return 1

    def _against(self, v: Any) -> Any:
        """What a token says against a tag that has never had it."""
        return v.ln(1 + v.summary / (2 + PADDING))

    def _rescaled(self, v: Any, count: Any, tokens: Any) -> Any:
        return count / (2 * tokens / v.most_tokens + PADDING)


class Adaptive(Formula):
    """Counts, and on top of them an adjustment on each row that is learned from mistakes."""

    _TRUST = 0.8  # in the counts

    def __init__(self, counts: Balanced) -> None:
        self.counts, self.summary_name = counts, counts.summary_name

    def frequency(self, n: Any, weight: Any, ln: Callable[[Any], Any]) -> Any:
        return self.counts.frequency(n, weight, ln)

    def summary(self, v: Any) -> Any:
        return self.counts.summary(v)

    def term(self, v: Any) -> Any:
        return self._TRUST * self.counts.term(v) + self.counts.strength(v) * v.adjustment

    def prior(self, v: Any) -> Any:
        return self._TRUST * self.counts.prior(v)

    def missing(self, v: Any) -> Any:
        return self._TRUST * self.counts.missing(v)

    def norm(self, v: Any) -> Any:
        return v.sqrt(0.25 + v.total(v.square(self.feature(v))))

    def feature(self, v: Any) -> Any:
        """What a token's adjustments are multiplied by."""
        return v.frequency * self.counts.strength(v)


class AdaptiveTags(Adaptive):
    def bias(self, v: Any) -> Any:
        return v.bias


METHODS: dict[str, Formula] = {
    "balanced": Balanced(),
    "adaptive": Adaptive(Balanced()),
    "laplace": Laplace(),
    "ratio": Ratio(),
}
TAG_METHODS: dict[str, Formula] = {
    "balanced": BalancedTags(),
    "adaptive": AdaptiveTags(BalancedTags()),
}
DEFAULT_METHOD = "balanced"


def check_method(name: str) -> str:
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}; choose from {', '.join(METHODS)}.")
    return name


def formula_of(method: str, multilabel: bool) -> Formula:
    if multilabel and method not in TAG_METHODS:
        raise InputError(
            f"A multilabel model scores with {' or '.join(TAG_METHODS)}, not with {method}."
        )
    return (TAG_METHODS if multilabel else METHODS)[check_method(method)]
