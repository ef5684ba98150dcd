"""How far a document's scores can be trusted. Knows no database.

Raw sums are overconfident, so they are multiplied by a sharpness before the softmax. The
functions take numbers and `PLAIN`, or NumPy and an array with an entry for each document.
"""

import math
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

from sqlnb.errors import InputError

PLAIN = SimpleNamespace(minimum=min, maximum=max)
TIE = 2.0**22  # adding it rounds a score to 1e-9, so that the order of a sum breaks no tie
OUT_OF_REACH = 1.0  # the stored threshold while a precision cannot be kept: nothing passes it


class Fit(NamedTuple):
    """What calibrating stores for a method."""

    factor: float = 1.0
    exponent: float = 0.0
    threshold: float = 0.0
    floor: float = 0.0  # of `known`: under a threshold, a less familiar text is off topic
    precision: float = 0.0  # that the threshold is for
    automatic: bool = False  # the factor and exponent come from the model's own documents
    documents: int = 0  # how many the model had when it last fitted itself; 0 if it never did
    pool: int = 0  # how many of those the sample was drawn from


def stored_fit(calibration: Mapping[str, Any], method: str) -> Fit:
    return Fit(**calibration.get(method, {}))


def check_fit(numbers: Mapping[str, Any]) -> dict[str, Any]:
    """A fit from an export, as it is stored."""
    fit = Fit._make(type(usual)(given) for usual, given in zip(Fit(), Fit(**numbers), strict=True))
    if not (
        0 < fit.factor < math.exp(20)
        and abs(fit.exponent) < 9
        and all(0 <= share <= 1 for share in (fit.threshold, fit.floor, fit.precision))
        and all(0 <= number < 2**63 for number in (fit.documents, fit.pool))
    ):
        raise InputError("The calibration is out of range.")
    return {name: getattr(fit, name) for name in numbers}


class Panel(NamedTuple):
    """What the scores of all documents share, under one state of a model."""

    method: str
    multilabel: bool
    fit: Fit
    labels: Sequence[str]  # sorted
    documents: Sequence[float]  # of each label
    all_documents: float
    base: str | None  # the model that it leans on


class Scores(NamedTuple):
    """What a model says about one document."""

    panel: Panel
    values: Any  # a list or an array, with a score for each of the panel's labels
    evidence: float  # the largest sum of terms
    known_tokens: float  # how many of its tokens are evidence
    known: float  # the share of its words that the model has seen


class Lead(NamedTuple):
    """The label that is ahead."""

    position: int
    is_tied: bool
    sharpness: float
    probability: float


def known_share(known_words: Any, words: Any, known_tokens: Any, tokens: Any) -> Any:
    """The share of the words, or of the tokens where a document has no word."""
    wordless = words == 0
    return (known_words + wordless * known_tokens) / (words + wordless * (tokens + (tokens == 0)))


def size(panel: Panel, evidence: Any, known_tokens: Any) -> Any:
    """How much a document says: raw sums grow more overconfident with it."""
    return 1 + (evidence if panel.method == "balanced" and not panel.multilabel else known_tokens)


def sharpness(
    m: Any, panel: Panel, evidence: Any, known_tokens: Any, first: Any, second: Any
) -> Any:
    """`first` and `second` are the numbers of documents of the two leading labels."""
    said = size(panel, evidence, known_tokens)
    if panel.method in ("laplace", "adaptive"):
        unfitted: Any = 1.0  # the textbook posterior; or trained to be a probability
    elif panel.method == "ratio":
        unfitted = 0.1 / m.maximum(known_tokens, 1) ** 0.7
    elif panel.multilabel:
        unfitted = 3 / said**0.75
    else:
        few, many = m.minimum(first, second), m.maximum(first, second)
        maturity = few / (few + 3.5 * (many / few) ** 0.7)
        spread = 4 * math.sqrt(math.log(len(panel.labels)))
        unfitted = maturity * m.minimum(said, spread / said**0.75)
    return unfitted * panel.fit.factor * said**panel.fit.exponent


def lead_of(scores: Scores) -> Lead:
    """For one document, without NumPy. `Batch` does the same for many."""
    panel, values = scores.panel, as_list(scores.values)
    behind = [TIE - value for value in values]
    best = min(behind)
    first = behind.index(best)
    behind[first] = math.inf
    second = behind.index(min(behind))
    documents = panel.documents[first], panel.documents[second]
    factor = sharpness(PLAIN, panel, scores.evidence, scores.known_tokens, *documents)
    probability = probabilities(panel, values, factor)[first]
    return Lead(first, behind[second] == best, factor, probability)


def probabilities(panel: Panel, values: Sequence[float], sharpness: float) -> list[float]:
    if panel.multilabel:
        return [sigmoid(math, sharpness * value) for value in values]
    best = max(values)
    odds = [math.exp(sharpness * (value - best)) for value in values]
    total = sum(odds)
    return [odd / total for odd in odds]


def sigmoid(m: Any, value: Any) -> Any:
    """By tanh, which cannot overflow. `m` is `math` or NumPy."""
    return 0.5 + 0.5 * m.tanh(0.5 * value)


def ranking(values: Sequence[float]) -> list[int]:
    """The labels' positions, best first, ties by name."""
    return sorted(range(len(values)), key=[TIE - value for value in values].__getitem__)


def as_list(values: Any) -> Sequence[float]:
    found: Sequence[float] = values if isinstance(values, list | tuple) else values.tolist()
    return found
