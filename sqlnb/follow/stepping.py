"""`adaptive`'s steps for the rows that a sync has counted.

They come last and in random order, since a table may be sorted by label. They are worked out
without the lock, on an excerpt of the model, and then written in short turns.
"""

import random
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import TypeAlias

from sqlnb import workers
from sqlnb.follow.turns import Turns
from sqlnb.learn import steps
from sqlnb.lessons import Key, Lesson
from sqlnb.model import Model
from sqlnb.predict.arrays import Array
from sqlnb.predict.unlearned import Excerpt
from sqlnb.store import documents, labels, nudges, weights
from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Store

Turn: TypeAlias = Callable[[int], AbstractContextManager[tuple[Store, ModelRow]]]

_PART_CHARACTERS = 10_000_000


def take_steps(model: Model, sizes: list[tuple[Key, int]], turns: Turns, turn: Turn) -> None:
    """`sizes` has each document's key, and the length of its lesson."""
    random.Random(0).shuffle(sizes)
    turns.start_small()
    k = model.database.query(partial(labels.number, model=model.require())) or 1
    parts = workers.chunks(
        sizes, lambda x: x[1], most=steps.PART_SCORES // k, characters=_PART_CHARACTERS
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
    with model.database.snapshot() as store:
        return Excerpt(model, store, steps.adaptive_setup(row), lessons)


def _write(excerpt: Excerpt, change: Array, turns: Turns, turn: Turn) -> None:
    cells = sorted(steps.keyed(excerpt, change.nonzero()[0], change))  # few pages for each turn
    for batch, size in turns.batches(cells, lambda _: 0):
        by_label = steps.by_label_id(batch)
        with turn(size) as (store, row):
            nudges.add(store, row, by_label)
    with turn(0) as (store, row):
        weights.set_labels(store, row, steps.label_figures(excerpt, slice(None)))
