"""Score many documents at once: one look-up of their distinct tokens, and NumPy for the rest."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise, repeat

import numpy as np

from sqlnb.model import Model, Setup
from sqlnb.predict.arrays import Array, Labels, Operands, Terms, spans
from sqlnb.predict.bags import Bags
from sqlnb.predict.cache import PROCESS, Cache
from sqlnb.predict.confidence import TIE, Lead, Scores, sharpness, sigmoid
from sqlnb.predict.single import panel_of
from sqlnb.text.record import Document

_ROWS_AT_ONCE = 100_000  # stays in the CPU's cache


class Batch:
    """A batch's scores, kept as arrays so that they travel cheaply from a worker."""

    def __init__(self, setup: Setup, labels: Labels, terms: Terms, bags: Bags) -> None:
        document = np.arange(bags.size).repeat(np.diff(bags.bounds))
        is_known = terms.sizes[bags.token] > 0
        token, frequency, owner = bags.token[is_known], bags.frequency[is_known], document[is_known]
        evidence = _add_up(terms, token, frequency, owner, bags.size, len(labels.names))
        v = Operands(
            labels,
            evidence=evidence,
            frequency=frequency,
            summary=terms.summary[token],
            total=lambda values: np.bincount(owner, values, bags.size)[:, None],
        )
        self.panel = panel_of(setup, labels.names, labels.documents.tolist())
        self.values = setup.formula.score(v)[:, int(self.panel.multilabel) :]
        self.evidence = evidence.max(axis=1)
        by_document = partial(np.bincount, document, minlength=bags.size)
        self.known_tokens, self.known = bags.familiarity(is_known, slice(None), by_document)
        self._leads = self._find_leads() if self.panel.labels else None

    def __iter__(self) -> Iterator[tuple[Scores, Lead | None]]:
        figures = (array.tolist() for array in (self.evidence, self.known_tokens, self.known))
        scores = map(Scores, repeat(self.panel), self.values, *figures)
        leads = map(Lead, *(a.tolist() for a in self._leads)) if self._leads else repeat(None)
        return zip(scores, leads, strict=False)

    def _find_leads(self) -> tuple[Array, ...]:
        """`confidence.lead_of`, for all documents at once."""
        each, documents = np.arange(len(self.values)), np.array(self.panel.documents)
        behind = TIE - self.values
        first = behind.argmin(axis=1)
        best, behind[each, first] = behind[each, first], np.inf
        second = behind.argmin(axis=1)
        sizes = documents[first], documents[second]
        factor = sharpness(np, self.panel, self.evidence, self.known_tokens, *sizes)
        leading = self.values[each, first]
        if self.panel.multilabel:
            probability = sigmoid(np, factor * leading)
        else:
            probability = 1 / np.exp(factor[:, None] * (self.values - leading[:, None])).sum(axis=1)
        return first, behind[each, second] == best, factor, probability


def _add_up(
    terms: Terms, token: Array, frequency: Array, owner: Array, documents: int, labels: int
) -> Array:
    """Σ frequency · term for each document and label, from entries in order of document."""
    sums = np.zeros(documents * labels)
    starts, sizes = terms.sizes.cumsum() - terms.sizes, terms.sizes[token]
    cuts = sizes.cumsum().searchsorted(np.arange(0, sizes.sum(), _ROWS_AT_ONCE), "right")
    for begin, end in pairwise([*np.unique(cuts).tolist(), len(token)]):
        part, first = slice(begin, end), owner[begin]
        rows = spans(starts[token[part]], sizes[part])
        cells = terms.label[rows] + ((owner[part] - first) * labels).repeat(sizes[part])
        added = np.bincount(cells, terms.term[rows] * frequency[part].repeat(sizes[part]))
        sums[first * labels :][: len(added)] += added
    return sums.reshape(documents, labels)


def bags_of(setup: Setup, documents: Sequence[Document]) -> Bags:
    tokenizer = setup.settings.tokenizer
    bags = Bags(tokenizer.tokens_of_many(documents), tokenizer, setup.formula)
    if setup.settings.fields:
        for document in documents:
            setup.settings.check_fields(document)
    return bags


def score(model: Model, cache: Cache | None, documents: Sequence[Document]) -> Batch | None:
    """None if the model is untrained. With no `cache` of its own, it uses the process's."""

    def read(setup: Setup) -> Batch | None:
        bags = model.database.compute(partial(bags_of, setup, documents))
        found = (cache or PROCESS).terms(model, setup, bags.numbers)
        return found and model.database.compute(partial(Batch, setup, *found, bags))

    return model.attempt(read)
