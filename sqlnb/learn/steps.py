"""`adaptive`'s step: move the adjustments on a document's rows towards its true labels.

The counts are written first, and each document is then scored without its own. So one document
and a million are learned by the same step.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from sqlnb import workers
from sqlnb.learn.scratch import Scratch
from sqlnb.lessons import Lesson
from sqlnb.methods import Adaptive, formula_of
from sqlnb.model import Model, Setup
from sqlnb.predict.arrays import Array, spans
from sqlnb.predict.confidence import sigmoid
from sqlnb.predict.unlearned import Excerpt
from sqlnb.store import labels, weights
from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Store

Cell: TypeAlias = tuple[str, int, float]  # a token, a label's id and a value

ONE_AT_A_TIME, IN_BULK = (1.5,), (2.5, 0.8)  # the size of the step in each pass
_MARGIN = 1.0  # the true label's handicap: a narrow win is still something to learn from
_BIAS_RATE = 0.05
_LEAST_ERROR = 0.01
_OVERDUE = 3  # times the gap that a label's share of the documents leads one to expect
_PART_CHARACTERS = 40_000_000  # of the lessons' JSON that is in memory at once
PART_SCORES = 4_000_000  # documents times labels
_ROWS_AT_ONCE = 200_000


class _Prepared(NamedTuple):
    """All of a document's step that does not depend on the adjustments."""

    token: Array
    feature: Array  # of each token, over the norm
    own_rows: Array
    own_labels: list[int]
    by_counts: Array  # each label's score


def learn(model: Model, store: Store, row: ModelRow, lessons: Scratch[Lesson]) -> None:
    """Take the steps for lessons whose counts the locked model holds."""
    setup = adaptive_setup(row)
    order = list(range(len(lessons)))
    random.Random(0).shuffle(order)  # so that a file sorted by label is as good as any
    pace = ONE_AT_A_TIME if len(order) == 1 else IN_BULK
    most = PART_SCORES // (labels.number(store, row) or 1) if len(order) > 1 else 1
    for part in workers.chunks(
        lessons.drain(order), lambda x: len(x.tokens), most=most, characters=_PART_CHARACTERS
    ):
        if not row.vocabulary:  # later lessons of the same call took all back
            return
        excerpt = Excerpt(model, store, setup, part)
        before = excerpt.rows.adjustment.copy()
        work = partial(take, excerpt, range(len(part)), pace)
        model.database.compute(work) if len(part) > 1 else work()
        _write(store, row, excerpt, (excerpt.rows.adjustment != before).nonzero()[0])
        del excerpt, work, part


def adaptive_setup(row: ModelRow) -> Setup:
    return Setup(row, row.settings(), "adaptive", formula_of("adaptive", bool(row.multilabel)))


def take(excerpt: Excerpt, lessons: Sequence[int], pace: Sequence[float] = IN_BULK) -> None:
    """Change the excerpt's adjustments, biases and clocks, in memory only."""
    prepared = [step for lesson in lessons if (step := _prepare(excerpt, lesson))]
    is_rival = _rivals(excerpt, (step.own_labels for step in prepared), len(prepared))
    shuffle = random.Random(0).shuffle
    for rate in pace:
        shuffle(prepared)
        for step in prepared:
            _step(excerpt, step, is_rival, rate)


def _prepare(excerpt: Excerpt, lesson: int) -> _Prepared | None:
    formula, entries = excerpt.setup.formula, excerpt.entries(lesson)
    assert isinstance(formula, Adaptive)
    own = excerpt.own_labels(lesson)
    if own is None or (found := excerpt.without(lesson, adjusted=False)) is None:
        return None
    feature = excerpt.bags.frequency[entries].copy()  # a new token has the full strength
    feature[found.is_known] = formula.feature(found.v)
    feature /= formula.norm(found.v)
    by_counts = excerpt.values(found) - formula.bias(found.v)
    own_rows = found.own_rows.astype(np.int32)
    return _Prepared(excerpt.bags.token[entries], feature, own_rows, own, by_counts)


def _rivals(excerpt: Excerpt, taught: Iterable[list[int]], documents: int) -> Array:
    """Which labels may lose. One that is overdue may not: the stream is sorted by label."""
    found = excerpt.labels
    times = Counter(position for own in taught for position in own)
    clock = found.taught_at.max() + documents
    gap = clock - found.taught_at
    for position, n in times.items():
        gap[position], found.taught_at[position] = documents / n, clock
    total = found.most_documents if excerpt.setup.settings.multilabel else found.all_documents
    is_rival: Array = gap * found.documents <= _OVERDUE * total
    others = found.documents.copy()
    others[list(times)] = 0
    if others @ is_rival < others.sum() / 2:
        is_rival &= others == 0  # the few that are left just happened to come last
    return is_rival


def _step(excerpt: Excerpt, step: _Prepared, is_rival: Array, rate: float) -> None:
    rows, bias = excerpt.rows, excerpt.labels.bias
    sizes = rows.sizes[step.token]
    at = spans(excerpt.starts[step.token], sizes)
    label, feature = rows.label[at], step.feature.repeat(sizes)
    learned = rows.adjustment[at] * feature
    learned[step.own_rows] = 0  # without this document, these rows would not be there
    scores = step.by_counts + np.bincount(label, learned, len(bias))
    if excerpt.setup.settings.multilabel:
        chances = sigmoid(np, scores + bias)
        error = -chances * is_rival
        error[step.own_labels] = 1 - chances[step.own_labels]
        error[0] = 0  # the hidden label
        bias += _BIAS_RATE * error
    else:
        (own,) = step.own_labels
        scores[own] -= _MARGIN
        odds = np.exp(scores - scores.max())
        error = odds * is_rival / -odds.sum()
        error[own] -= error.sum()  # it gains what its rivals lose
        error[own] *= 1 + 2 / excerpt.labels.documents[own]  # and more while it has few rows
    error *= np.abs(error) > _LEAST_ERROR
    if error.any():
        rows.adjustment[at] += (rate * error)[label] * feature


def _write(store: Store, row: ModelRow, excerpt: Excerpt, changed: Array) -> None:
    cells = keyed(excerpt, changed, excerpt.rows.adjustment)
    for some in workers.chunks(cells, most=_ROWS_AT_ONCE):
        weights.set_adjustments(store, row, by_label_id(some))
    taught_at = excerpt.labels.taught_at
    kept = slice(None) if row.multilabel else taught_at == taught_at.max()
    weights.set_labels(store, row, label_figures(excerpt, kept))


def keyed(excerpt: Excerpt, rows: Array, values: Array) -> Iterator[Cell]:
    """These rows' values as they are stored, each with its row's key."""
    tokens, ends = list(excerpt.bags.numbers), excerpt.rows.sizes.cumsum()
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        at = rows[start : start + _ROWS_AT_ONCE]
        yield from zip(
            map(tokens.__getitem__, ends.searchsorted(at, "right").tolist()),
            excerpt.labels.ids[excerpt.rows.label[at]].tolist(),
            values[at].round(6).tolist(),
            strict=True,
        )


def by_label_id(cells: Iterable[Cell]) -> dict[str, dict[str, float]]:
    found: dict[int, dict[str, float]] = defaultdict(dict)
    for token, label_id, value in cells:
        found[label_id][token] = value
    return {str(label_id): values for label_id, values in found.items()}


def label_figures(excerpt: Excerpt, kept: Array | slice) -> list[tuple[int, float, int]]:
    """For `weights.set_labels`."""
    found = excerpt.labels
    clocks = found.taught_at[kept].astype(np.int64).tolist()
    biases = found.bias[kept].round(6).tolist()
    return list(zip(found.ids[kept].tolist(), biases, clocks, strict=True))
