"""From a document's scores to an answer. Knows no database."""

import math
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from sqlnb.predict.confidence import (
    OUT_OF_REACH,
    Lead,
    Panel,
    Scores,
    as_list,
    lead_of,
    probabilities,
    ranking,
)

Reason: TypeAlias = Literal["untrained", "one_label", "no_known_tokens", "unsure", "off_topic"]

TAG_THRESHOLD = 0.5
_set = object.__setattr__


class _Lazy:
    """Most callers read only the label, so `predict` leaves the rest until it is read."""

    __slots__ = ("_later",)

    if not TYPE_CHECKING:  # or a type checker would accept any name

        def __getattr__(self, name: str) -> Any:
            if name not in ("probabilities", "scores", "labels"):
                raise AttributeError(f"'Prediction' object has no attribute {name!r}")
            details = _details(self.label, *self._later)
            for key, value in details.items():
                _set(self, key, value)
            return details[name]

        __dict__ = property(lambda self: self.as_dict())  # so that `vars` shows every field


@dataclass(frozen=True, slots=True)
class Prediction(_Lazy):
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
    labels: list[str] = field(default_factory=list)
    """Every label that is given, best first: at most one, unless the model is multilabel."""

    def as_dict(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}


def predict(
    scores: Scores | None, min_probability: float | None = None, lead: Lead | None = None
) -> Prediction:
    if scores is None or not scores.panel.labels:
        return Prediction(None, 0.0, "untrained")
    panel = scores.panel
    threshold = threshold_of(scores, min_probability)
    reason: Reason | None = None
    if len(panel.labels) == 1 and not panel.multilabel:
        label, lead, reason = None, None, "one_label"
    elif not scores.known_tokens:
        label, lead, reason = None, None, "no_known_tokens"
    else:
        lead = lead or lead_of(scores)
        reason = doubt(panel, scores.known, lead.probability, lead.is_tied, threshold)
        is_given = reason is None and lead.probability >= threshold
        label = panel.labels[lead.position] if is_given else None
    prediction = object.__new__(Prediction)
    _set(prediction, "label", label)
    _set(prediction, "probability", lead.probability if lead else 0.0)
    _set(prediction, "reason", reason)
    _set(prediction, "known", scores.known)
    _set(prediction, "_later", (scores, lead, threshold))
    return prediction


def doubt(
    panel: Panel, known: float, probability: float, is_tied: bool, threshold: float
) -> Reason | None:
    """Why a document that has a leading label gets no answer, if it gets none."""
    if 0 < threshold < math.inf and known < panel.fit.floor:
        return "off_topic"
    if panel.multilabel:  # no tags is an answer, unless no probability would do
        return "unsure" if threshold == math.inf else None
    return "unsure" if is_tied or probability < threshold else None


def threshold_of(scores: Scores, min_probability: float | None) -> float:
    if min_probability is not None:
        return min_probability
    if scores.panel.fit.threshold == OUT_OF_REACH:
        return math.inf
    return scores.panel.fit.threshold or (TAG_THRESHOLD if scores.panel.multilabel else 0.0)


def _details(
    label: str | None, scores: Scores, lead: Lead | None, threshold: float
) -> dict[str, Any]:
    panel, values = scores.panel, as_list(scores.values)
    order = ranking(values)
    chances: dict[str, float] = {}
    if lead:
        unranked = probabilities(panel, values, lead.sharpness)
        chances = {panel.labels[at]: unranked[at] for at in order}
        chances[panel.labels[lead.position]] = lead.probability  # to the last digit
    given = [label] if label else []
    if label and panel.multilabel:
        given = [name for name, chance in chances.items() if chance >= threshold]
    ranked = {panel.labels[at]: values[at] for at in order}
    return {"probabilities": chances, "scores": ranked, "labels": given}
