"""Fit probabilities, and a threshold, to documents of known label. Knows no database."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from sqlnb.errors import InputError
from sqlnb.predict import confidence
from sqlnb.predict.confidence import Fit, Scores

FEWEST_DOCUMENTS = 50
_RIVALS = 50  # labels further down add next to nothing to a softmax


@dataclass(frozen=True)
class Calibration:
    """What `calibrate` stored, with figures on the documents that it was fitted to."""

    method: str
    documents: int
    factor: float
    exponent: float
    threshold: float
    coverage: float
    """The share of the documents that reach the threshold."""
    precision: float
    """The share of those that are right."""


def calibrate(results: Iterable[tuple[Scores | None, str]], precision: float | None) -> Calibration:
    import numpy as np

    total, method, gaps, sizes, outcomes = 0, "", [], [], []
    for scored, label in results:
        total += 1
        if scored and scored.known_tokens and len(scored.panel.labels) > 1:
            panel = scored.panel._replace(fit=Fit())
            ranking, method = confidence.ranking(confidence.as_list(scored.values)), panel.method
            scores = np.array(scored.values)[ranking[:_RIVALS]]
            gaps.append(
                (scores - scores[0]) * confidence.lead_of(scored._replace(panel=panel)).sharpness
            )
            sizes.append(math.log(confidence.size(panel, scored.evidence, scored.known_tokens)))
            outcomes.append(panel.labels[ranking[0]] == label)
    if len(gaps) < FEWEST_DOCUMENTS:
        raise InputError(
            f"The sample is too small: the model can answer {len(gaps)} of its documents, and "
            f"calibrating takes at least {FEWEST_DOCUMENTS}. Nothing was stored."
        )
    gap, right, usual = np.array(gaps), np.array(outcomes), float(np.mean(sizes))
    size = np.array(sizes) - usual  # centred, so that the two parameters move independently

    def probabilities(log_factor: float, exponent: float) -> Any:
        return 1 / np.exp(gap * np.exp(log_factor + exponent * size)[:, None]).sum(axis=1)

    def loss(log_factor: float, exponent: float) -> float:
        leading = probabilities(log_factor, exponent)
        # The floor keeps a few wrong labels from flattening everything else.
        surprise = -np.log(np.where(right, leading, 1 - leading) + 0.005).sum()
        # The penalties keep a small sample from moving the fit far.
        return float(surprise) + 0.5 * log_factor**2 + 2 * exponent**2

    log_factor, exponent = _minimize(loss)
    leading = probabilities(log_factor, exponent)
    threshold = 0.0 if precision is None else _lowest_threshold(leading, right, precision)
    answered = right[leading >= threshold]
    factor = math.exp(log_factor - exponent * usual)
    fit = Fit(factor, exponent, threshold)
    return Calibration(method, total, *fit, len(answered) / total, float(answered.mean()))


def _minimize(loss: Callable[[float, float], float]) -> tuple[float, float]:
    """A compass search: two smooth parameters need no more."""
    best, step = (loss(0, 0), 0.0, 0.0), 0.5
    while step > 0.004:
        _, x, y = best
        around = [(x + step, y), (x - step, y), (x, y + step), (x, y - step)]
        nearby = min((loss(x, y), x, y) for x, y in around if abs(y) <= 2)
        best, step = (nearby, step) if nearby[0] < best[0] else (best, step / 2)
    return best[1:]


def _lowest_threshold(probabilities: Any, right: Any, precision: float) -> float:
    import numpy as np

    # Fewer answers than this could all be right by luck.
    fewest = max(20, math.ceil(3 / (1 - precision) - 1e-9)) if precision < 1 else math.inf
    if len(right) < fewest:
        needs = f"at least {fewest:,} documents" if precision < 1 else "endless documents"
        raise InputError(
            f"The sample is too small: showing a precision of {precision:g} takes {needs}, "
            f"and there are {len(right):,}. Nothing was stored."
        )
    order = np.argsort(-probabilities)
    falling, answered = probabilities[order], np.arange(1, len(order) + 1)
    reached = np.cumsum(right[order]) / answered
    following = np.append(falling[1:], 0.0)
    can_cut = (falling - following > 1e-9) & (answered >= fewest)
    cuts = np.flatnonzero(can_cut & (reached >= precision))
    if not len(cuts):
        raise InputError(
            f"A precision of {precision:g} is out of reach: the best that a threshold gives on "
            f"{fewest} or more of these documents is {reached[can_cut].max():.3f}. "
            "Ask for less, or train more. Nothing was stored."
        )
    return float(falling[cuts[-1]]) - 1e-10
