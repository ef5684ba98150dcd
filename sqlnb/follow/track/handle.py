"""What a tracker does when it is asked: classify a row, or make its models match the table."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass

from sqlnb import workers
from sqlnb.errors import InputError
from sqlnb.follow.syncing import Sync, Synced
from sqlnb.follow.track.recipe import Reading
from sqlnb.follow.track.tracked import TrackedClass, TrackedTable
from sqlnb.learn import deferred
from sqlnb.model import Model
from sqlnb.predict import answers, leaning
from sqlnb.predict.confidence import stored_fit
from sqlnb.predict.prediction import Prediction
from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection import loop
from sqlnb.store.connection.database import Database, Store
from sqlnb.store.host_tables import families
from sqlnb.store.upgrades import revisions
from sqlnb.text.example import Example
from sqlnb.text.record import size_of
from sqlnb.values import check_share


def classify(
    tracked: TrackedClass, database: Database, instance: object, min_probability: float | None
) -> Prediction:
    if min_probability is not None:
        min_probability = check_share(min_probability, "minimum probability")
    if (row := tracked.row_of(database, "", instance)) is None:
        raise InputError(f"This tracker does not follow the class {type(instance).__name__}.")
    if (name := tracked.recipe.model_of(instance)) is None:
        raise InputError("The row belongs to no model: the tracker's `model` function gave none.")
    model = Model(database, name, tracked.recipe.wishes_for(name))
    document, precision = tracked.recipe.document(row), tracked.recipe.precision
    answer = answers.classify(model, document, min_probability)
    if precision and min_probability is None and answer.label and _promised(model) < precision:
        return answers.classify(model, document, math.inf)  # until a commit or a sync stores it
    return answer


def _promised(model: Model) -> float:
    """The precision that is stored with the model that has just answered, or with its base."""
    setup = model.attempt(lambda setup: setup)
    if setup is None and (base := leaning.base_of(model, None)):
        setup = base.attempt(lambda setup: setup)
    return (setup and stored_fit(setup.row.calibration, setup.method).precision) or 0


def sync(
    table: TrackedTable, tracked: TrackedClass, database: Database, allow_empty: bool
) -> Synced:
    """Match the tracker's model to the table, or in one pass all the models that rows choose."""
    database.flush()
    own = tracked.recipe.model
    with database.writing() as store:
        revisions.ensure_writable(store, database)
        source = table.site(database, store).source
        known = families.members(store, source) if callable(own) else [own]

    def start(name: str) -> Sync:
        model = Model(database, name, tracked.recipe.wishes_for(name))
        reader = _Reader(table, tracked, model, source, model.settings_of(model.find()).multilabel)
        return Sync(model, reader, tracked.recipe.precision, allow_empty, at_first=reader.mark)

    jobs = {name: start(name) for name in known}
    for readings in workers.chunks(_scan(table, database), _size, most=5000, characters=8e6):
        pages: dict[str, dict[str, Reading]] = defaultdict(dict)
        for reading in readings:
            pages[reading.model or ""][reading.id] = reading
        for name, page in pages.items():
            if callable(own) and name and name not in jobs and name not in table.named_models:
                jobs[name] = start(name)
            if name in jobs:
                jobs[name].feed(page)
    return _finish(jobs.values())


def _finish(jobs: Iterable[Sync]) -> Synced:
    """A model that refuses to be emptied holds up no other."""
    done, refusals = [(0, 0, 0, 0)], []
    for job in jobs:
        try:
            done.append(astuple(job.finish()))
        except InputError as refusal:
            refusals.append(refusal)
    if refusals:
        raise refusals[0]
    return Synced(*map(sum, zip(*done, strict=True)))


def _scan(table: TrackedTable, database: Database) -> Iterator[Reading]:
    @loop.on_the_loop  # the app's functions may load relationships
    def page(tracked: TrackedClass, after: str | None) -> list[Reading]:
        with database.reading() as store:
            return list(map(tracked.recipe.read, tracked.page(database, store, after)))

    for tracked in table.classes:
        after = None
        while readings := page(tracked, after):
            yield from filter(_is_labelled, readings)
            after = readings[-1].id


def _is_labelled(reading: Reading) -> bool:
    return bool(reading.example or reading.problem)


def _size(reading: Reading) -> int:
    return size_of(reading.example.text) if reading.example else 0


@dataclass
class _Reader:
    """The rows of one model, for `Sync`."""

    table: TrackedTable
    tracked: TrackedClass
    model: Model
    source: str
    is_multilabel: bool

    @property
    def label_column(self) -> str | None:
        return self.tracked.label_column

    def mark(self, _store: Store, row: ModelRow) -> None:
        row.label_columns |= self.tracked.marks(self.source, row.name)

    @loop.on_the_loop
    def reread(self, store: Store, ids: Sequence[str]) -> Mapping[str, Reading]:
        return {
            reading.id: reading
            for tracked in self.table.classes
            for reading in tracked.read(self.model.database, store, ids)
            if reading.model == self.model.name and _is_labelled(reading)
        }

    def example(self, id: str, row: Reading) -> Example | None:
        if row.problem:
            raise InputError(row.problem)
        return row.example and deferred.labelled(row.example, self.is_multilabel)
