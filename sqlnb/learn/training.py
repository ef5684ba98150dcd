"""Teach a model and make it unlearn: count first, then write in one short transaction."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from sqlnb import workers
from sqlnb.errors import BusyError, InputError
from sqlnb.learn import pending, writing
from sqlnb.learn.spool import Spool
from sqlnb.learn.tally import BATCH_DOCUMENTS, Tally, count, count_all, size_of_example
from sqlnb.lessons import Key
from sqlnb.methods import EVERY
from sqlnb.model import Model
from sqlnb.predict.single import is_slow
from sqlnb.settings import Settings
from sqlnb.store import catalog, documents, labels, upsert
from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Store
from sqlnb.text.example import Example, check_example, respelled, respellings

_WORKER_CHARACTERS = 2_000_000


@dataclass(frozen=True)
class Trained:
    """What one call did, in documents."""

    learned: int
    skipped: int
    """Documents with no tokens."""
    labels: dict[str, int]


def train_one(
    model: Model, example: Example, source: str, weight: int
) -> tuple[Trained, ModelRow | None]:
    """Also gives the model's row as it left it, or None if there was nothing to write."""

    def counted(settings: Settings) -> Tally:
        work = partial(count_all, [example], settings, source, weight)
        return model.database.compute(work) if is_slow(settings, example.text) else work()

    settings, tally = model.prepare(counted, Tally.learned)
    row = None
    if tally.learned() or (tally.lessons and model.find()):
        with pending.locked(model) as (store, row):
            if not (stored := model.settings_of(row)).counts_like(settings):
                tally = counted(stored)
            writing.apply(model, store, row, [tally])
    return _trained(tally.learned(), tally.skipped, {}), row


def train_many(
    model: Model,
    examples: Iterable[Any],
    source: str,
    weight: int,
    *,
    replace: bool = False,
    ignore_case: bool = False,
    executor: Executor | None = None,
) -> Trained:
    settings = model.settings_of(model.find(), replacing=replace)
    valid = _label_by_label(_checked(examples, ignore_case))
    if executor is None:
        tallies = count(valid, settings, source, weight)
    else:
        shares = workers.chunks(
            valid, size_of_example, most=BATCH_DOCUMENTS // 2, characters=_WORKER_CHARACTERS
        )
        counter = partial(count_all, settings=settings, source=source, weight=weight)
        tallies = workers.work(counter, shares, executor)
    return write(model, settings, Spool(tallies), replace=replace, ignore_case=ignore_case)


def _checked(examples: Iterable[Any], ignore_case: bool) -> Iterator[Example]:
    for example in map(check_example, examples):
        if ignore_case and not isinstance(tags := example.label, str):  # "tax" beside "Tax"
            example = example._replace(label=respelled(tags, respellings(Counter(tags), [])))
        yield example


def _label_by_label(examples: Iterable[Example]) -> Iterator[Example]:
    """Counting runs of one label keeps its counts in the CPU's cache. Ids keep their order."""

    def place(example: Example) -> str:
        return example.label if example.id is None and isinstance(example.label, str) else ""

    runs = workers.chunks(examples, size_of_example, most=BATCH_DOCUMENTS, characters=32_000_000)
    for run in runs:
        yield from sorted(run, key=place)


def write(
    model: Model, settings: Settings, spool: Spool, *, replace: bool, ignore_case: bool = False
) -> Trained:
    """Add everything that was counted under `settings`, or nothing."""
    if replace and not spool.learned:
        raise InputError("There is nothing to learn, so the model was not replaced.")
    if not spool.learned and not (spool.has_ids and model.find()):
        return Trained(0, spool.skipped, {})
    with pending.locked(model, settings) as (store, row):
        if replace:
            reset(store, row, settings)
        elif not model.settings_of(row).counts_like(settings):
            raise BusyError(f"Model {model.name!r} got other settings meanwhile; try again.")
        seen = _by_label(spool.learned, {})
        spellings = respellings(seen, labels.by_name(store, row)) if ignore_case else {}
        writing.apply(model, store, row, _as_stored(store, row, spool, spellings))
    return _trained(spool.learned, spool.skipped, spellings)


def _as_stored(
    store: Store, row: ModelRow, spool: Spool, spellings: Mapping[str, str]
) -> Iterator[Tally]:
    for tally in spool:
        if spellings:
            tally.respell(spellings)
        taken = tally.counts.tokens[EVERY] if tally.counts.documents[EVERY] < 0 else None
        yield tally
        del tally
        if taken:
            upsert.check_tags(store, row, taken)


def _by_label(learned: Counter[tuple[str, ...]], spellings: Mapping[str, str]) -> Counter[str]:
    found: Counter[str] = Counter()
    for its_labels, number in learned.items():
        for label in its_labels:
            if label != EVERY:
                found[spellings.get(label, label)] += number
    return found


def _trained(
    learned: Counter[tuple[str, ...]], skipped: int, spellings: Mapping[str, str]
) -> Trained:
    return Trained(learned.total(), skipped, dict(_by_label(learned, spellings).most_common()))


def reset(store: Store, row: ModelRow, settings: Settings) -> None:
    catalog.clear(store, row)
    row.set(settings)


def untrain(model: Model, examples: Iterable[Any], weight: int, *, ignore_case: bool) -> Trained:
    settings = model.settings_of(model.require())
    spool = Spool(count(_checked(examples, ignore_case), settings, "", -weight))
    if spool.has_ids:
        raise InputError("A document with an id is not untrained but forgotten; use `forget`.")
    return write(model, settings, spool, replace=False, ignore_case=ignore_case)


def forget(model: Model, keys: list[Key], before: datetime | None, source: str | None) -> int:
    """Forget these keys and all dated `before`; given only a source, all of it."""
    if not pending.concerns(model):
        return 0
    with pending.locked(model) as (store, row):
        if before or (source is not None and not keys):
            keys = [*keys, *documents.keys(store, row, source=source, before=before)]
            keys += pending.stuck_keys(store, row, source, before)
        return writing.forget_keys(store, row, keys)
