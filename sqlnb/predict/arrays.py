"""Run a formula on NumPy arrays of raw count rows: the GROUP BY's twin. Knows no database."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import orjson

from sqlnb.methods import PADDING, Formula

Array: TypeAlias = np.ndarray[Any, Any]


@dataclass
class Labels:
    """A model's labels in order of name, which gives each its position."""

    names: Sequence[str]
    ids: Array
    documents: Array
    tokens: Array
    bias: Array
    taught_at: Array
    vocabulary: int

    def __post_init__(self) -> None:
        self.k = np.count_nonzero(self.documents)
        self.mean = self.tokens.sum() / max(self.k, 1)
        self.padding = PADDING * self.mean
        self.all_documents = self.documents.sum()

    @classmethod
    def parse(cls, json: str, vocabulary: int) -> Self:
        ids, names, *numbers = zip(*sorted(orjson.loads(json), key=lambda l: l[1]), strict=True)  # noqa: E741
        documents, tokens, bias, taught_at = np.array(numbers, float)
        return cls(names, np.array(ids, np.int64), documents, tokens, bias, taught_at, vocabulary)

    @cached_property
    def most_documents(self) -> Any:
        return self.documents.max()

    @cached_property
    def most_tokens(self) -> Any:
        return self.tokens.max()

    @cached_property
    def _by_id(self) -> tuple[Array, Array]:
        order = self.ids.argsort()
        return order, self.ids[order]

    def positions(self, ids: Array) -> Array:
        order, ascending = self._by_id
        found: Array = order.take(ascending.searchsorted(ids), mode="clip")
        return found


class Rows(NamedTuple):
    """Count rows, token after token."""

    sizes: Array  # how many each token has
    label: Array  # the position
    counts: Array
    adjustment: Any  # an array, or 0

    @classmethod
    def parse(cls, json: str, labels: Labels, tokens: int) -> Self:
        numbers, ids, counts, *adjustments = (column or [] for column in orjson.loads(json))
        token = np.array(numbers, np.int64)
        order = token.argsort(kind="stable")
        return cls(
            np.bincount(token, minlength=tokens),
            labels.positions(np.array(ids, np.int64)[order]),
            np.array(counts, float)[order],
            np.array(adjustments[0], float)[order] if adjustments else 0,
        )


class Terms(NamedTuple):
    """What each row adds to its label, token after token. An unknown token has no rows."""

    sizes: Array
    summary: Array  # of each token
    label: Array
    term: Array


def spans(starts: Array, sizes: Array) -> Array:
    """The positions in several runs, one run after another."""
    ends = sizes.cumsum()
    shifts = (starts - ends + sizes).repeat(sizes)
    shifts += np.arange(len(shifts))
    found: Array = shifts
    return found


class Operands:
    """A formula's `v`. What it is not given comes from the labels."""

    ln, sqrt, greatest, square = np.log, np.sqrt, np.maximum, np.square

    def __init__(self, labels: Labels, **given: Any) -> None:
        self.__dict__ = given
        self._labels = labels

    def __getattr__(self, name: str) -> Any:
        return getattr(self._labels, name)


def weigh(formula: Formula, labels: Labels, rows: Rows) -> Terms:
    known = rows.sizes.nonzero()[0]
    sizes = rows.sizes[known]
    starts = sizes.cumsum() - sizes
    v: Any = Operands(
        labels,
        count=rows.counts,
        adjustment=rows.adjustment,
        tokens=labels.tokens[rows.label],
        sum=lambda values: np.add.reduceat(values, starts),
        max=lambda values: np.maximum.reduceat(values, starts),
    )
    summary = np.zeros(len(rows.sizes))
    summary[known] = of_known = formula.summary(v)
    v.summary = of_known.repeat(sizes)
    return Terms(rows.sizes, summary, rows.label, formula.term(v))


def of_document(labels: Labels, terms: Terms, frequencies: Array | list[float]) -> Any:
    """The operands of a score, for the one document whose tokens these are."""
    known, frequency = terms.sizes.nonzero()[0], np.asarray(frequencies)
    weighed = terms.term * frequency.repeat(terms.sizes)
    return Operands(
        labels,
        evidence=np.bincount(terms.label, weighed, len(labels.names)),
        frequency=frequency[known],
        summary=terms.summary[known],
        total=np.add.reduce,
    )
