"""Write what was counted to a locked model."""

from collections.abc import Iterable, Mapping

from sqlnb import workers
from sqlnb.learn.scratch import Scratch
from sqlnb.learn.tally import BATCH_DOCUMENTS, Tally
from sqlnb.lessons import Key, Lesson
from sqlnb.model import Model
from sqlnb.store import documents, pending_table, upsert
from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Store


def apply(
    model: Model, store: Store, row: ModelRow, tallies: Iterable[Tally], *, stepping: bool = True
) -> int:
    """Add the counts, replace the ids' lessons, and take `adaptive`'s steps.

    Returns how many of the ids the model knew. The tallies were counted under `row`'s settings.
    """
    known = 0
    to_step: Scratch[Lesson] | None = Scratch() if stepping and row.method == "adaptive" else None
    for tally in tallies:
        upsert.add(store, row, tally.counts, by_id=False)
        put = _put(store, row, tally.lessons)
        known += put.known
        row.unfitted += len(put.taught)
        if row.vocabulary:
            row.fields = sorted(tally.fields.union(row.fields))
        if to_step is not None:
            for lesson in (*tally.to_step, *put.taught):
                to_step.append(lesson)
        del tally, put  # before the next is loaded
    if to_step:
        from sqlnb.learn import steps  # NumPy's import would slow the other methods

        steps.learn(model, store, row, to_step)
    return known


def forget_keys(store: Store, row: ModelRow, keys: Iterable[Key]) -> int:
    """Returns how many of them the model knew."""
    parts = workers.chunks(keys, most=BATCH_DOCUMENTS)
    return sum(_put(store, row, dict.fromkeys(part)).known for part in parts)


def _put(store: Store, row: ModelRow, lessons: Mapping[Key, Lesson | None]) -> documents.Put:
    if lessons and row.has_stuck_lessons:  # these are newer
        pending_table.erase_stuck(store, row.name, keys=list(lessons))
    return documents.put(store, row, lessons)
