"""Score many documents at once. The database gives each distinct token's terms; NumPy adds."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from sqlnb.model import Model
from sqlnb.predict.prediction import Scores, known_share, stored_fit
from sqlnb.store import group_by
from sqlnb.store.connection.database import Store
from sqlnb.store.group_by import Settings
from sqlnb.text.record import Document
from sqlnb.text.tokenizers import Tokenizer


class Bags:
    """Each document's distinct tokens and their counts, laid end to end in two arrays."""

    def __init__(self, documents: Sequence[Document], tokenizer: Tokenizer) -> None:
        self.size = len(documents)
        self.numbers: dict[str, int] = defaultdict(count().__next__)
        numbered = array("q")
        lengths = []
        given: dict[int, int] = {}  # the counts that mappings state, by position in `numbered`
        for tokens in map(tokenizer.tokens, documents):
            if isinstance(tokens, dict):
                given.update(enumerate(tokens.values(), len(numbered)))
            numbered.fromlist(list(map(self.numbers.__getitem__, tokens)))
            lengths.append(len(tokens))
        pairs = np.repeat(np.arange(self.size) << 32, lengths) | np.asarray(numbered)
        distinct, self.count = np.unique(pairs, return_counts=True)
        self.count[np.searchsorted(distinct, pairs[list(given)])] = list(given.values())
        self.token = distinct & 0xFFFFFFFF
        self._filled = np.flatnonzero(lengths)
        self._starts = np.searchsorted(distinct, self._filled << 32)
        self.distinct_counts = np.union1d(1, self.count[self.count > 1])

    def per_document(self, values: Any) -> Any:
        sums = np.zeros(self.size)
        sums[self._filled] = np.add.reduceat(values, self._starts)
        return sums


class Lookup:
    """What one snapshot of the model says about a batch's tokens."""

    def __init__(
        self, bags: Bags, method: str, rows: Sequence[Any], frequencies: list[float]
    ) -> None:
        self.bags, self.method = bags, method
        ids, self.labels, self.documents, priors, bases, calibrations, packed = zip(
            *sorted(map(tuple, rows)), strict=True
        )
        self.priors, self.bases = np.array(priors), np.array(bases)
        self.fit = stored_fit(calibrations[0], method)
        self.frequency = np.array(frequencies)[np.searchsorted(bags.distinct_counts, bags.count)]
        terms = np.fromstring(next(filter(None, packed), ""), np.int64, sep=" ").reshape(3, -1).T
        terms = terms[np.argsort(terms[:, 1], kind="stable")]
        offsets, *self._by_label = np.split(terms, np.searchsorted(terms[:, 1], ids))
        self.offsets = self._spread(offsets)
        is_known = np.zeros(len(bags.numbers), bool)
        is_known[terms[:, 0]] = True
        self.known = is_known[bags.token]

    def terms(self, label: int) -> Any:
        """What each token of each document adds to this label, beyond base and offset."""
        return self._spread(self._by_label[label])

    def _spread(self, rows: Any) -> Any:
        by_token = np.zeros(len(self.bags.numbers))
        by_token[rows[:, 0]] = rows[:, 2] / group_by.TERM_SCALE
        return by_token[self.bags.token] * self.frequency

    def add_up(self) -> "Sums":
        return Sums(self)


class Sums:
    """A batch's scores, kept as arrays so that they travel cheaply from a worker."""

    def __init__(self, lookup: Lookup) -> None:
        bags, total = lookup.bags, lookup.bags.per_document
        self._shared = lookup.method, lookup.fit, lookup.labels, lookup.documents
        self._scores = np.outer(total(lookup.frequency * lookup.known), lookup.bases)
        self._scores += lookup.priors + total(lookup.offsets)[:, None]
        evidence = np.zeros(bags.size)
        for label in range(len(lookup.labels)):
            sums = total(lookup.terms(label))
            self._scores[:, label] += sums
            np.maximum(evidence, sums, out=evidence)
        is_word = np.array([" " not in token for token in bags.numbers], bool)[bags.token]
        words, known = bags.count * is_word, bags.count * lookup.known
        figures = [total(words * lookup.known), total(words), total(known), total(bags.count)]
        self._figures = np.column_stack([evidence, *figures])

    def __iter__(self) -> Iterator[Scores]:
        for row, (evidence, *figures) in zip(self._scores, self._figures.tolist(), strict=True):
            yield Scores(*self._shared, row.tolist(), evidence, figures[2], known_share(*figures))


def look_up(model: Model, documents: Sequence[Document]) -> Lookup | None:
    """None if the model is untrained."""

    def statement(settings: Settings, store: Store) -> Lookup | None:
        bags = model.compute(partial(Bags, documents, settings.tokenizer))
        rows = group_by.terms(store, model.name, settings, bags.numbers)
        if not rows:
            return None
        frequencies = group_by.frequencies(store, settings.method, bags.distinct_counts.tolist())
        return model.compute(partial(Lookup, bags, settings.method, rows, frequencies))

    return model.query(statement)
