"""Fit the two numbers that make probabilities match how often answers are right."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sqlnb.predict import confidence
from sqlnb.predict.confidence import Fit, Scores, sigmoid

_RIVALS = 50  # labels further down add next to nothing
_FLOOR = 0.005  # under a probability, so that a few wrong labels do not flatten everything else


def fit(results: Sequence[tuple[Scores, tuple[str, ...]]]) -> tuple[float, float]:
    """The factor and the exponent, for scores with evidence and their true labels."""
    multilabel = results[0][0].panel.multilabel
    width = min(_RIVALS, max(len(scores.values) for scores, _ in results))
    logits = np.full((len(results), width), -np.inf)
    is_true, sizes = np.zeros(logits.shape, bool), np.zeros(len(results))
    for at, (scores, labels) in enumerate(results):
        panel, values = scores.panel._replace(fit=Fit()), np.asarray(scores.values)
        order = (confidence.TIE - values).argsort(kind="stable")[:width]
        leaders = panel.documents[order[0]], panel.documents[order[min(1, len(order) - 1)]]
        figures = panel, scores.evidence, scores.known_tokens
        sharpness = confidence.sharpness(confidence.PLAIN, *figures, *leaders)
        logits[at, : len(order)] = values[order] * sharpness
        judged = order.tolist() if multilabel else order[:1].tolist()
        is_true[at, : len(judged)] = [panel.labels[position] in labels for position in judged]
        sizes[at] = math.log(confidence.size(*figures))
    if not multilabel:
        logits, is_true = logits - logits[:, :1], is_true[:, :1]
    usual = float(sizes.mean())
    sizes -= usual  # centred, so that the two parameters move independently

    def loss(log_factor: float, exponent: float) -> float:
        sharp = logits * np.exp(log_factor + exponent * sizes)[:, None]
        said: Any = sigmoid(np, sharp) if multilabel else 1 / np.exp(sharp).sum(1)
        said = said.reshape(is_true.shape)
        surprise = -np.log(np.where(is_true, said, 1 - said) + _FLOOR).sum()
        # The penalties keep a small sample from moving the fit far.
        return float(surprise) + 0.5 * log_factor**2 + 2 * exponent**2

    log_factor, exponent = _minimize(loss)
    return math.exp(log_factor - exponent * usual), exponent


def _minimize(loss: Callable[[float, float], float]) -> tuple[float, float]:
    """A compass search: two smooth parameters need no more."""
    best, step = (loss(0, 0), 0.0, 0.0), 0.5
    while step > 0.004:
        _, x, y = best
        around = [(x + step, y), (x - step, y), (x, y + step), (x, y - step)]
        nearby = min((loss(x, y), x, y) for x, y in around if abs(y) <= 2)
        best, step = (nearby, step) if nearby[0] < best[0] else (best, step / 2)
    return best[1:]
