"""Fit probabilities, a threshold and a floor to documents of known label. Knows no database."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from sqlnb.measure import thresholds
from sqlnb.measure.thresholds import Answer
from sqlnb.predict import leaning
from sqlnb.predict.confidence import OUT_OF_REACH, Fit, Scores

if TYPE_CHECKING:
    from sqlnb.measure.held_out import Scored

FEWEST_DOCUMENTS = 50
_UNLIKELY = 0.02  # no threshold for tags is lower


@dataclass(frozen=True)
class Calibration:
    """What was stored, with figures on the documents that it was fitted to."""

    method: str
    documents: int
    factor: float
    exponent: float
    threshold: float
    coverage: float
    """The share of the documents that are answered; with tags, of the true tags that are given."""
    precision: float
    """The share of the answers that are right."""
    floor: float = 0.0
    """Under a threshold, a text with a lower `known` than this is off topic."""
    unlearned: int = 0
    """How many of the documents the model had learned. Each was scored as if it had not."""


class Fitted(NamedTuple):
    fit: Fit
    calibration: Calibration
    problem: str | None  # why the fit falls short of what was asked


def fit(
    results: Sequence["Scored"], method: str, start: Fit, *, sharpen: bool, safely: bool
) -> Fitted:
    """`start` gives the precision, and the factor and exponent unless they are to be fitted."""
    from sqlnb.measure import sharpening  # with NumPy

    usable = [(r.own, r.trial.labels) for r in results if r.own and _has_lead(r.own)]
    found = start._replace(threshold=OUT_OF_REACH if start.precision else 0.0, floor=0.0)
    answers: list[Answer] = []
    multilabel = bool(usable and usable[0][0].panel.multilabel)
    true = sum(len(result.trial.labels) for result in results)
    problem: str | None
    if len(usable) < FEWEST_DOCUMENTS:
        problem = (
            f"The sample is too small: the model can answer {len(usable)} of its documents, and "
            f"calibrating takes at least {FEWEST_DOCUMENTS}."
        )
    else:
        if sharpen:
            factor, exponent = sharpening.fit(usable)
            found = found._replace(factor=factor, exponent=exponent)
        answers = [answer for result in results for answer in _answers(result, found)]
        found = _with_threshold(found, answers, true if multilabel else None, safely)
        problem = _shortfall(answers, found.precision) if found.threshold == OUT_OF_REACH else None
    floor = found.floor if found.threshold else 0
    given = [] if problem else [a for a in answers if a[0] >= found.threshold and a.known >= floor]
    right = sum(answer.is_right for answer in given)
    coverage = (right if multilabel else len(given)) / max(true, 1)
    summary = Calibration(
        method,
        len(results),
        found.factor,
        found.exponent,
        found.threshold,
        coverage,
        right / max(len(given), 1),
        found.floor,
        sum(result.was_learned for result in results),
    )
    return Fitted(found, summary, problem)


def _has_lead(scores: Scores) -> bool:
    return bool(scores.known_tokens) and len(scores.panel.labels) + scores.panel.multilabel > 1


def _answers(result: "Scored", found: Fit) -> Iterator[Answer]:
    """What `classify` would answer under this fit, were there no threshold."""
    own, labels = result.own, result.trial.labels
    if own is None:
        return
    said = leaning.mix(own._replace(panel=own.panel._replace(fit=found)), result.base, 0)
    if own.panel.multilabel:
        likely = ((tag, p) for tag, p in said.probabilities.items() if p >= _UNLIKELY)
        yield from (Answer(p, tag in labels, said.known) for tag, p in likely)
    elif said.label:
        yield Answer(said.probability, said.label in labels, said.known)


def _with_threshold(found: Fit, answers: list[Answer], tags: int | None, safely: bool) -> Fit:
    if not found.precision:
        if tags is None:
            return found._replace(floor=thresholds.floor(answers, 0))
        return found._replace(threshold=thresholds.best_f1(answers, tags))  # no promise, no floor
    if (cut := thresholds.lowest(answers, found.precision, safely=safely)) is None:
        return found
    floor = thresholds.floor(answers, cut.threshold)
    on_topic = [answer for answer in answers if answer.known >= floor]
    if recut := thresholds.lowest(on_topic, found.precision, safely=safely):
        return found._replace(threshold=recut.threshold, floor=floor)
    passing = (answer.known for answer in answers if answer.probability >= cut.threshold)
    return found._replace(threshold=cut.threshold, floor=min(floor, *passing))  # none to spare


def _shortfall(answers: list[Answer], precision: float) -> str:
    least = thresholds.fewest(precision)
    reached = [cut.precision() for cut in thresholds.cuts(answers) if cut.answers >= least]
    if not reached or max(reached) >= precision:
        needs = "more" if reached else f"at least {least:,}" if precision < 1 else "endless"
        return (
            f"The sample is too small: showing a precision of {precision:g} takes {needs} "
            f"documents, and there are {len(answers):,}."
        )
    return (
        f"A precision of {precision:g} is out of reach: the best that a threshold gives on "
        f"{least} or more of these documents is {max(reached):.3f}. Ask for less, or train more."
    )
