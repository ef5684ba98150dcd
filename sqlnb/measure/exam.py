"""A set of labelled documents, put to a model so that having learned them is no advantage."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, Self

from sqlnb import workers
from sqlnb.errors import InputError
from sqlnb.learn.scratch import Scratch
from sqlnb.measure.held_out import HeldOut, Scored, at_once
from sqlnb.measure.sample import Limit, Sample, Trial
from sqlnb.measure.self_calibration import FOR_WEIGHTS
from sqlnb.measure.taught_base import TaughtBase
from sqlnb.model import Model
from sqlnb.store import documents, labels
from sqlnb.text.example import labels_of, respellings
from sqlnb.text.record import digest

_PROBE = Limit(1000, 500_000)
_PART_CHARACTERS = 4_000_000


class Exam:
    """The documents wait in a temporary file, as what to do with each depends on them all."""

    def __init__(self, model: Model) -> None:
        self._model, self._row = model, model.find()
        self._sizes = {}
        if self._row:
            self._sizes = model.database.query(partial(labels.by_name, model=self._row))
        self.settings = model.settings_of(self._row)
        self.at_once = at_once(len(self._sizes))
        self.labels: Counter[str] = Counter()
        self.surplus = 0  # how many times the model learned the set, beyond what ids show
        self.has_known = False  # whether the model stores any of the documents
        self._base: TaughtBase | None = None
        self._trials: Scratch[Trial] = Scratch()
        self._spellings: dict[str, str] = {}
        self._probe = Sample(_PROBE)

    @classmethod
    def of_examples(
        cls,
        model: Model,
        examples: Iterable[Any],
        known: Iterable[str] | None,
        *,
        wary: bool = False,
    ) -> Self:
        """Labels that differ only in case from each other or a `known` one are made one."""
        exam = cls(model)
        trials = (Trial.of_example(example, number=at) for at, example in enumerate(examples))
        for some in workers.chunks(trials, Trial.size, most=2000, characters=_PART_CHARACTERS):
            exam._add(exam._recognised(some))
        exam._spellings = {} if known is None else respellings(exam.labels, known)
        exam.labels = Counter(exam._spellings.get(name, name) for name in exam.labels.elements())
        exam._look_for_surplus(wary)
        return exam

    @classmethod
    def of_stored(cls, model: Model) -> Self:
        exam = cls(model)
        with model.inspecting() as (store, row):
            exam._add(Trial.of_stored(*stored) for stored in documents.everything(store, row))
        if not exam:
            raise nothing_stored(model)
        exam._look_for_surplus(False)
        return exam

    def __len__(self) -> int:
        return len(self._trials)

    def is_new(self) -> bool:
        """Whether the model can answer the documents as it is."""
        return not self.surplus and not self.has_known and not self._base

    def trials(self, order: list[int] | None = None) -> Iterator[Trial]:
        """Each one, once."""
        return (trial.respelled(self._spellings) for trial in self._trials.drain(order))

    def scored(self) -> Iterator[Scored]:
        """Each one, once, in a random order: so any first part is a fair sample."""
        order = random.Random(0).sample(range(len(self)), len(self))
        is_adaptive = self._row and self._model.setup_of(self._row).method == "adaptive"
        size = FOR_WEIGHTS.characters if is_adaptive else _PART_CHARACTERS
        # Parts of one size, since under `adaptive` a part is also what the weights are built from.
        parts = max(1, -(-len(self) // self.at_once))
        most = -(-len(self) // parts)
        for part in workers.chunks(self.trials(order), Trial.size, most=most, characters=size):
            scored: Iterable[Scored] = (Scored(trial, None, None, False) for trial in part)
            if self._row:
                scored = HeldOut(self._model, part).scored(self.surplus)
            yield from self._base.unlearned(list(scored)) if self._base else scored

    def _add(self, trials: Iterable[Trial]) -> None:
        for trial in trials:
            self.labels.update(trial.labels)
            self.has_known |= bool(trial.weight)
            self._trials.append(trial)
            self._probe.offer(trial)

    def _recognised(self, trials: list[Trial]) -> Iterator[Trial]:
        """An id that is stored with the same text leaves no doubt."""
        keys = [("", trial.id) for trial in trials if trial.id]
        stored = {}
        if keys and self._row:
            stored = self._model.database.query(partial(documents.find, model=self._row, keys=keys))
        for trial in trials:
            if self._row:
                labels_of(trial.labels, self.settings.multilabel)
            self.settings.check_fields(trial.document)
            lesson = stored.get(("", trial.id or ""))
            if lesson and lesson.digest == digest(trial.document):
                trial = trial._replace(weight=lesson.weight, taught=lesson.labels)
            yield trial

    def _look_for_surplus(self, wary: bool) -> None:
        probe = [trial.respelled(self._spellings) for trial in self._probe.trials()]
        if self._sizes:
            self.surplus = HeldOut(self._model, probe).surplus(wary=wary)
        self._base = TaughtBase.find(self._model, probe, wary=wary)


def nothing_stored(model: Model) -> InputError:
    return InputError(
        f"Model {model.name!r} stores no documents to be measured on, as only those with an id are "
        "stored. Give it labelled documents; the ones that it was trained on will do."
    )
