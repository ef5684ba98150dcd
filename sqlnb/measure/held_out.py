"""Score labelled documents as a model would if it had not learned them. Nothing is written."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from sqlnb.learn import steps
from sqlnb.lessons import Lesson, labels_taught, tokens_json
from sqlnb.measure import overlap
from sqlnb.measure.overlap import NOT_HELD, Held
from sqlnb.measure.sample import Trial
from sqlnb.model import Model
from sqlnb.predict import answers, leaning
from sqlnb.predict.confidence import Scores
from sqlnb.predict.unlearned import Excerpt
from sqlnb.settings import Settings

FOLDS = 5  # under `adaptive`, each is scored by weights that the others trained
_SCORES = 2_000_000  # documents times labels


def at_once(labels: int) -> int:
    """How many documents' scores may be held in memory."""
    return max(200, min(20_000, _SCORES // max(labels, 1)))


class Scored(NamedTuple):
    trial: Trial
    own: Scores | None
    base: Scores | None
    was_learned: bool


class HeldOut:
    """Some trials, and how many copies of each the model holds."""

    def __init__(self, model: Model, trials: Sequence[Trial]) -> None:
        self._model, self._trials, compute = model, trials, model.database.compute
        settings = model.settings_of(model.require())
        self._lessons = compute(partial(_lessons, settings, trials))
        self._held, self._documents = [NOT_HELD] * len(trials), 0.0
        with model.inspecting() as (store, row):
            if not row.vocabulary or not trials:
                return
            self._excerpt = Excerpt(model, store, model.setup_of(row), self._lessons)
        self._documents = self._excerpt.labels.all_documents
        self._held = compute(partial(_held, self._excerpt))

    def surplus(self, *, wary: bool = False) -> int:
        """How many more times the set was learned than its trials' weights say."""
        weights = dict.fromkeys(self._lessons, 0)
        for lesson, trial in zip(self._lessons, self._trials, strict=True):
            weights[lesson] += trial.weight
        distinct = dict(zip(self._lessons, self._held, strict=True))
        unexplained = [Held(x.cells, x.copies - weights[lesson]) for lesson, x in distinct.items()]
        return overlap.surplus(
            unexplained, self._documents, is_learned=all(weights.values()), wary=wary
        )

    def scored(self, surplus: int) -> Iterator[Scored]:
        """Each trial once, with its weight and the `surplus` taken out as far as they are held."""
        learned, new = [], []
        for at, trial in enumerate(self._trials):
            if weight := min(int(self._held[at].copies.min()), trial.weight + surplus):
                self._lessons[at] = self._lessons[at]._replace(weight=weight)
                learned.append(at)
            else:
                new.append(trial)
        own = answers.score_many(self._model, (trial.document for trial in new))
        yield from self._leaning(new, [scores for scores, _ in own], was_learned=False)
        for fold in self._folds(learned) if learned else ():
            unlearned = self._model.database.compute(partial(self._unlearned, fold))
            yield from self._leaning([self._trials[at] for at in fold], unlearned, was_learned=True)

    def _unlearned(self, fold: list[int]) -> list[Scores | None]:
        return list(map(self._excerpt.scores, fold))

    def _folds(self, learned: list[int]) -> Iterator[list[int]]:
        """Groups to score. Steps cannot be taken back, so the weights are built without each."""
        excerpt = self._excerpt
        if excerpt.setup.method != "adaptive":
            yield learned
            return
        for fold in range(min(FOLDS, len(learned))):
            for weights in (excerpt.rows.adjustment, excerpt.labels.bias, excerpt.labels.taught_at):
                weights[:] = 0
            if excerpt.setup.row.method == "adaptive":
                others = [at for n, at in enumerate(learned) if n % FOLDS != fold]
                self._model.database.compute(partial(steps.take, excerpt, others))
            yield learned[fold::FOLDS]

    def _leaning(
        self, trials: list[Trial], own: list[Scores | None], *, was_learned: bool
    ) -> Iterator[Scored]:
        theirs: list[Scores | None] = [None] * len(own)
        if own and (base := leaning.base_of(self._model, own[0])):
            theirs = [s for s, _ in answers.score_many(base, (t.document for t in trials))]
        return (Scored(*each, was_learned) for each in zip(trials, own, theirs, strict=True))


def _lessons(settings: Settings, trials: Sequence[Trial]) -> list[Lesson]:
    tokenized = settings.tokenizer.tokens_of_many([trial.document for trial in trials])
    return [
        Lesson(trial.taught or labels_taught(trial.labels, settings.multilabel), 0, tokens_json(t))
        for trial, t in zip(trials, tokenized, strict=True)
    ]


def _held(excerpt: Excerpt) -> list[Held]:
    rows, bags, k = excerpt.rows, excerpt.bags, len(excerpt.labels.names)
    cells = np.arange(len(rows.sizes), dtype=np.int64).repeat(rows.sizes) * k + rows.label
    order = cells.argsort()
    cells = np.append(cells[order], np.iinfo(np.int64).max)  # so that every search lands on one
    counts, found = np.append(rows.counts[order], 0), []
    for lesson in range(bags.size):
        entries, own = excerpt.entries(lesson), excerpt.own_labels(lesson)
        if own is None or entries.start == entries.stop:
            found.append(NOT_HELD)
            continue
        wanted = bags.token[entries, None] * k + own
        at = cells.searchsorted(wanted)
        copies = counts[at] * (cells[at] == wanted) // bags.count[entries, None]
        found.append(
            Held(wanted.ravel(), np.minimum(copies, excerpt.labels.documents[own]).ravel())
        )
    return found
