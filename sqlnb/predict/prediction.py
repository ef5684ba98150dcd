"""From a document's scores to an answer with honest probabilities. Knows no database."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from operator import itemgetter
from typing import Literal, NamedTuple, TypeAlias

import orjson

Reason: TypeAlias = Literal["untrained", "one_label", "no_known_tokens", "unsure"]

_TIE = 2.0**22  # adding it rounds a score to 1e-9, so that the order of a sum breaks no tie


@dataclass(frozen=True)
class Prediction:
    """The answer for one document."""

    label: str | None
    """None when there is no answer."""
    probability: float
    """The leading label's, also when it is too low to answer; 0 with no evidence."""
    reason: Reason | None
    """Why there is no answer."""
    probabilities: dict[str, float] = field(default_factory=dict)
    """Every label's, best first; empty with no evidence."""
    scores: dict[str, float] = field(default_factory=dict)
    """Every label's raw sum under the method."""
    known: float = 0.0
    """The share of the document's words that the model has seen."""


class Fit(NamedTuple):
    """What `calibrate` stores for a method."""

    factor: float = 1.0
    exponent: float = 0.0
    threshold: float = 0.0


@lru_cache(maxsize=64)
def stored_fit(calibration: str, method: str) -> Fit:
    """The fit for a method, from the JSON in a model's row."""
    return Fit(**orjson.loads(calibration).get(method, {}))


def known_share(known_words: float, words: float, known_tokens: float, tokens: float) -> float:
    """A pair is no word, but a mapping may hold nothing else."""
    return known_words / words if words else known_tokens / max(tokens, 1)


class Scores(NamedTuple):
    """What the database says about one document. The sequences go by label."""

    method: str
    fit: Fit
    labels: Sequence[str]
    documents: Sequence[int]
    scores: Sequence[float]
    evidence: float  # the largest sum of terms
    known_tokens: float
    known: float

    def ranking(self) -> list[int]:
        """The labels' positions, best first, ties by name."""
        ranking = sorted(range(len(self.labels)), key=self.labels.__getitem__)
        ranking.sort(key=[_TIE - score for score in self.scores].__getitem__)
        return ranking

    def size(self) -> float:
        """How much the document says: raw sums grow more overconfident with it."""
        return 1 + (self.evidence if self.method == "balanced" else self.known_tokens)

    def sharpness(self, ranking: list[int]) -> float:
        """What scores are multiplied by before the softmax, when nothing has been fitted."""
        if self.method == "laplace":
            return 1.0  # the textbook posterior
        if self.method == "ratio":
            return 0.1 / math.pow(self.known_tokens, 0.7)
        few, many = sorted((self.documents[ranking[0]], self.documents[ranking[1]]))
        maturity = few / (few + 3.5 * math.pow(many / few, 0.7))
        size = self.size()
        return maturity * min(size, 4 * math.sqrt(math.log(len(ranking))) / math.pow(size, 0.75))


def predict(scored: Scores | None, min_probability: float | None = None) -> Prediction:
    if scored is None:
        return Prediction(None, 0.0, "untrained")
    ranking = scored.ranking()
    labels, values = scored.labels, scored.scores
    if len(ranking) > 1:
        labels, values = map(itemgetter(*ranking), (labels, values))
    scores = dict(zip(labels, values, strict=True))
    if len(labels) == 1 or not scored.known_tokens:
        reason: Reason = "one_label" if len(labels) == 1 else "no_known_tokens"
        return Prediction(None, 0.0, reason, {}, scores, scored.known)

    factor, exponent, threshold = scored.fit
    sharpness = scored.sharpness(ranking) * factor * math.pow(scored.size(), exponent)
    best = values[0]
    odds = [math.exp(sharpness * (value - best)) for value in values]
    total = sum(odds)
    probabilities = dict(zip(labels, [odd / total for odd in odds], strict=True))
    probability = 1 / total
    if probability < (threshold if min_probability is None else min_probability):
        return Prediction(None, probability, "unsure", probabilities, scores, scored.known)
    return Prediction(labels[0], probability, None, probabilities, scores, scored.known)
