"""Score a document that a model has learned as if it had not. Nothing is written."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from sqlnb.errors import BusyError
from sqlnb.lessons import Lesson
from sqlnb.methods import Adaptive
from sqlnb.model import Model, Setup
from sqlnb.predict.arrays import Array, Labels, Rows, of_document, spans, weigh
from sqlnb.predict.bags import Bags
from sqlnb.predict.confidence import Scores
from sqlnb.predict.single import panel_of
from sqlnb.store import look_up
from sqlnb.store.connection.database import Store

_TOKENS_AT_ONCE = 50_000


class Without(NamedTuple):
    """The model's rows for one document's tokens, with that document's counts taken out."""

    v: Any  # the operands of its score
    is_known: Array  # for each of its tokens: whether other documents have it
    own_rows: Array  # among its tokens' rows, those that only this document gave


class Excerpt:
    """A copy of the part of a model that some lessons' tokens touch.

    It takes several statements, so make it under the model's lock or in a snapshot.
    """

    def __init__(self, model: Model, store: Store, setup: Setup, lessons: Sequence[Lesson]) -> None:
        self.setup, self.lessons = setup, lessons
        counts = map(Lesson.counts, lessons)
        compute = model.database.compute if len(lessons) > 1 else lambda work: work()
        self.bags: Bags = compute(partial(Bags, counts, setup.settings.tokenizer, setup.formula))
        self.labels, self.rows = self._read(store)
        self.starts = self.rows.sizes.cumsum() - self.rows.sizes
        self._positions = {name: at for at, name in enumerate(self.labels.names)}

    def _read(self, store: Store) -> tuple[Labels, Rows]:
        setup, unread = self.setup, iter(self.bags.numbers)
        labels = None
        parts: list[Rows] = []
        while (some := list(islice(unread, _TOKENS_AT_ONCE))) or not parts:
            asked = look_up.Asked(some)
            found = look_up.run(store, setup.row, setup.formula, asked, is_locked=True)
            if found is None:  # a borrowed transaction may see others' commits
                raise BusyError(f"Model {setup.row.name!r} changed while it was read; try again.")
            labels = labels or Labels.parse(found.labels or "", self.setup.row.vocabulary)
            parts.append(Rows.parse(found.rows, labels, len(some)))
        assert labels
        return labels, Rows(*map(np.hstack, zip(*parts, strict=True)))

    def entries(self, lesson: int) -> slice:
        return slice(*self.bags.bounds[lesson : lesson + 2].tolist())

    def own_labels(self, lesson: int) -> list[int] | None:
        """Their positions; None if the model lacks one."""
        try:
            return [self._positions[name] for name in self.lessons[lesson].labels]
        except KeyError:
            return None

    def without(self, lesson: int, *, adjusted: bool = True) -> Without | None:
        """None if the model does not hold the lesson's counts, or holds nothing else."""
        entries, own, labels = self.entries(lesson), self.own_labels(lesson), self.labels
        token, weight = self.bags.token[entries], self.lessons[lesson].weight
        if own is None or not len(token) or not (sizes := self.rows.sizes[token]).all():
            return None
        times = np.zeros(len(labels.names))
        times[own] = weight
        rows = spans(self.starts[token], sizes)
        label, n = self.rows.label[rows], self.bags.count[entries]
        taken = times[label] * n.repeat(sizes)
        count = self.rows.counts[rows] - taken
        documents = labels.documents - times
        if np.count_nonzero(taken) < len(own) * len(token) or min(count.min(), documents.min()) < 0:
            return None
        is_left = count > 0
        left = np.add.reduceat(is_left, sizes.cumsum() - sizes, dtype=np.int64)
        is_known = left > 0
        others = replace(
            labels,
            documents=documents,
            tokens=labels.tokens - times * n.sum(),
            vocabulary=labels.vocabulary - len(token) + int(np.count_nonzero(is_known)),
        )
        if not others.k:
            return None
        is_adjusted = adjusted and isinstance(self.setup.formula, Adaptive)
        adjustment = self.rows.adjustment[rows[is_left]] if is_adjusted else 0
        remaining = Rows(left, label[is_left], count[is_left], adjustment)
        terms = weigh(self.setup.formula, others, remaining)
        v = of_document(others, terms, self.bags.frequency[entries])
        return Without(v, is_known, (~is_left).nonzero()[0])

    def values(self, found: Without) -> Array:
        """Every label's score; minus infinity for one that only this document had."""
        with np.errstate(divide="ignore"):
            values: Array = self.setup.formula.score(found.v)
        return np.where(found.v.documents > 0, values, -np.inf)

    def scores(self, lesson: int) -> Scores | None:
        """What `classify` would score had the lesson been forgotten. None as for `without`."""
        if (found := self.without(lesson)) is None:
            return None
        kept = found.v.documents.nonzero()[0]
        names = self.labels.names
        if len(kept) < len(names):
            names = [names[at] for at in kept]
        panel = panel_of(self.setup, names, found.v.documents[kept].tolist())
        values = self.values(found)[kept].tolist()[panel.multilabel :]
        figures = self.bags.familiarity(found.is_known, self.entries(lesson), np.add.reduce)
        return Scores(panel, values, float(found.v.evidence[kept].max()), *map(float, figures))
