"""`adaptive`'s steps for the rows that a sync has counted.

They come last and in random order, since a table may be sorted by label. They are worked out
without the lock, on an excerpt of the model, and then written in short turns.
"""

import random
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import TypeAlias

from sqlnb import workers
from sqlnb.follow.turns import Turns
from sqlnb.learn import steps
from sqlnb.lessons import Key, Lesson
from sqlnb.methods import formula_of
from sqlnb.model import Model, Setup
from sqlnb.predict.arrays import Array
from sqlnb.predict.unlearned import Excerpt
from sqlnb.store import documents, labels, nudges, weights
from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Store

Turn: TypeAlias = Callable[[int], AbstractContextManager[tuple[Store, ModelRow]]]

_PART_CHARACTERS = 10_000_000
_PART_SCORES = 4_000_000  # documents times labels


def take_steps(model: Model, sizes: list[tuple[Key, int]], turns: Turns, turn: Turn) -> None:
    """`sizes` has each document's key, and the length of its lesson."""
    random.Random(0).shuffle(sizes)
    turns.start_small()
    k = model.database.query(partial(labels.number, model=model.require())) or 1
    parts = workers.chunks(
        sizes, lambda x: x[1], most=_PART_SCORES // k, characters=_PART_CHARACTERS
    )
    for part in parts:
        if excerpt := _excerpt(model, [key for key, _ in part]):
            before = excerpt.rows.adjustment.copy()
            steps.take(excerpt, range(len(excerpt.lessons)))
            _write(excerpt, excerpt.rows.adjustment - before, turns, turn)


def _excerpt(model: Model, keys: list[Key]) -> Excerpt | None:
    row, lessons = model.require(), list[Lesson]()
    for some in workers.chunks(keys, most=2_000):
        lessons += model.database.query(partial(documents.find, model=row, keys=some)).values()
    if not lessons:
        return None
    setup = Setup(row, row.settings(), "adaptive", formula_of("adaptive", bool(row.multilabel)))
    with model.database.snapshot() as store:
        return Excerpt(model, store, setup, lessons)


def _write(excerpt: Excerpt, change: Array, turns: Turns, turn: Turn) -> None:
    for batch, size in turns.batches(_by_row(excerpt, change), lambda _: 0):
        by_label: dict[str, dict[str, float]] = defaultdict(dict)
        for token, label_id, nudge in batch:
            by_label[str(label_id)][token] = nudge
        with turn(size) as (store, row):
            nudges.add(store, row, by_label)
    found = excerpt.labels
    figures = found.ids.tolist(), found.bias.round(6).tolist(), map(int, found.taught_at)
    with turn(0) as (store, row):
        weights.set_labels(store, row, list(zip(*figures, strict=True)))


def _by_row(excerpt: Excerpt, change: Array) -> list[tuple[str, int, float]]:
    """In order of token, so that each turn writes few pages."""
    at, tokens = change.nonzero()[0], list(excerpt.bags.numbers)
    positions = excerpt.rows.sizes.cumsum().searchsorted(at, "right").tolist()
    label_ids = excerpt.labels.ids[excerpt.rows.label[at]].tolist()
    changes = map(tokens.__getitem__, positions), label_ids, change[at].round(6).tolist()
    return sorted(zip(*changes, strict=True))
