"""Why a document got its answer, and what marks a label."""

from dataclasses import dataclass

from sqlnb.manage.upkeep import find_label
from sqlnb.model import Model
from sqlnb.predict.prediction import Prediction, predict
from sqlnb.store import scans
from sqlnb.text.record import Document


@dataclass(frozen=True)
class LabelExplanation:
    """`prior` and the values of `tokens` add up to `score`."""

    label: str
    score: float
    prior: float
    tokens: dict[str, float]


@dataclass(frozen=True)
class Explanation:
    prediction: Prediction
    labels: list[LabelExplanation]
    """The leading labels, best first."""
    unknown: list[str]
    """The words that the model has never seen, which count for nothing."""


@dataclass(frozen=True)
class TellingToken:
    token: str
    count: int
    share: float
    """The label's part of the token's occurrences, were all labels of one size."""


def explain(model: Model, document: Document, top: int) -> Explanation:
    from sqlnb.predict.batch import look_up

    lookup = look_up(model, [document])
    if lookup is None:
        return Explanation(predict(None), [], [])
    (scored,) = lookup.add_up()
    tokens = list(lookup.bags.numbers)  # one document holds each token once, in this order
    labels = []
    for label in scored.ranking()[:top]:
        parts = lookup.terms(label) + lookup.offsets + lookup.frequency * lookup.bases[label]
        known = [(t, p) for t, p, k in zip(tokens, parts.tolist(), lookup.known, strict=True) if k]
        by_weight = dict(sorted(known, key=lambda part: -part[1]))
        prior = float(lookup.priors[label])
        labels.append(
            LabelExplanation(scored.labels[label], scored.scores[label], prior, by_weight)
        )
    unknown = [
        t for t, known in zip(tokens, lookup.known, strict=True) if not known and " " not in t
    ]
    return Explanation(predict(scored), labels, unknown)


def telling_tokens(model: Model, label: str, top: int) -> list[TellingToken]:
    with model.inspecting() as (store, row):
        found = scans.telling(store, row, find_label(store, row, label).id, top)
    return [TellingToken(*token) for token in found]
