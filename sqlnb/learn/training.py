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
from sqlnb.learn.spool import Spool
from sqlnb.learn.tally import BATCH_DOCUMENTS, Key, Tally, count, count_all
from sqlnb.model import Model
from sqlnb.store import catalog, documents, labels, upsert
from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Store
from sqlnb.store.group_by import Settings
from sqlnb.text.example import Example, check_example, respellings
from sqlnb.text.record import size_of

_WORKER_CHARACTERS = 2_000_000


@dataclass(frozen=True)
class Trained:
    """What one call did, in documents."""

    learned: int
    skipped: int
    """Documents with no tokens."""
    labels: dict[str, int]


def train_one(model: Model, example: Example, source: str, weight: int) -> Trained:
    tokenizer = model.likely_tokenizer()
    tally = count_all([example], tokenizer, source, weight)
    if tally.learned or (tally.lessons and model.find()):
        with model.learning() as (store, row):
            if (stored := model.settings_of(row).tokenizer) != tokenizer:
                tally = count_all([example], stored, source, weight)
            if apply(store, row, tally):
                catalog.save(store, row)
    return Trained(tally.learned.total(), tally.skipped, dict(tally.learned))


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
    valid = _label_by_label(map(check_example, examples))
    if executor is None:
        tallies = count(valid, settings.tokenizer, source, weight)
    else:
        shares = workers.chunks(
            valid,
            _size,
            most=BATCH_DOCUMENTS // 2,
            characters=_WORKER_CHARACTERS,
        )
        counter = partial(count_all, tokenizer=settings.tokenizer, source=source, weight=weight)
        tallies = workers.work(counter, shares, executor)
    return write(model, settings, Spool(tallies), replace=replace, ignore_case=ignore_case)


def _label_by_label(examples: Iterable[Example]) -> Iterator[Example]:
    """Counting runs of one label keeps its counts in the CPU's cache. Ids keep their order."""
    for run in workers.chunks(examples, _size, most=BATCH_DOCUMENTS, characters=32_000_000):
        yield from sorted(run, key=lambda example: example.label if example.id is None else "")


def _size(example: Example) -> int:
    return size_of(example.text)


def write(
    model: Model, settings: Settings, spool: Spool, *, replace: bool, ignore_case: bool = False
) -> Trained:
    """Add everything that was counted under `settings`, or nothing."""
    if replace and not spool.learned:
        raise InputError("There is nothing to learn, so the model was not replaced.")
    if not spool.learned and not (spool.has_ids and model.find()):
        return Trained(0, spool.skipped, {})
    with model.learning(settings) as (store, row):
        if replace:
            reset(store, row, settings)
        elif model.settings_of(row).tokenizer != settings.tokenizer:
            raise BusyError(f"Model {model.name!r} got another tokenizer meanwhile; try again.")
        spellings = respellings(spool.learned, labels.by_name(store, row)) if ignore_case else {}
        changed = False
        for tally in spool:
            if spellings:
                tally.respell(spellings)
            changed |= apply(store, row, tally)
            del tally  # before the next is loaded
        if changed:
            catalog.save(store, row)
    learned: Counter[str] = Counter()
    for label, number in spool.learned.items():
        learned[spellings.get(label, label)] += number
    return Trained(learned.total(), spool.skipped, dict(learned.most_common()))


def reset(store: Store, row: ModelRow, settings: Settings) -> None:
    catalog.clear(store, row)
    row.tokenizer, row.tokenizer_version = settings.tokenizer.name, settings.tokenizer.version
    row.method = settings.method


def apply(store: Store, row: ModelRow, tally: Tally) -> bool:
    """Write a tally to a locked model; True if that changed anything."""
    added = upsert.add(store, row, tally.counts, by_id=False)
    _, replaced = documents.put(store, row, tally.lessons)
    return bool(added) or replaced


def untrain(model: Model, examples: Iterable[Any], weight: int, *, ignore_case: bool) -> Trained:
    settings = model.settings_of(model.require())
    spool = Spool(count(map(check_example, examples), settings.tokenizer, "", -weight))
    if spool.has_ids:
        raise InputError("A document with an id is not untrained but forgotten; use `forget`.")
    return write(model, settings, spool, replace=False, ignore_case=ignore_case)


def forget(model: Model, keys: Iterable[Key], before: datetime | None, source: str | None) -> int:
    if model.find() is None:
        return 0
    with model.learning() as (store, row):
        if before:
            keys = [*keys, *documents.keys_before(store, row, before, source)]
        known = forget_keys(store, row, keys)
        if known:
            catalog.save(store, row)
    return known


def forget_keys(store: Store, row: ModelRow, keys: Iterable[Key]) -> int:
    parts = workers.chunks(keys, most=BATCH_DOCUMENTS)
    return sum(documents.put(store, row, dict.fromkeys(part))[0] for part in parts)


def lopsided(documents: Mapping[str, int]) -> str | None:
    """A warning if one label has too few documents to stand up to another."""
    if not documents:
        return None
    few, many = min(documents, key=documents.__getitem__), max(documents, key=documents.__getitem__)
    if documents[few] >= 100 or documents[many] < 10 * documents[few]:
        return None
    return (
        f"The model is lopsided: {many!r} has {documents[many]:,} documents and {few!r} only "
        f"{documents[few]:,}, so answers will be unsure. Teach it more of {few!r}."
    )
