"""Labelled documents to try a model on, and a bounded random sample of them."""

import random
from collections.abc import Iterable, Iterator, Mapping
from operator import itemgetter
from typing import Any, NamedTuple, Self

from sqlnb import workers
from sqlnb.lessons import Key, Lesson
from sqlnb.store import documents, sampling
from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Store
from sqlnb.text.example import check_example, respelled
from sqlnb.text.record import Document, size_of

_LEAST = 200  # documents that a sample takes although they are long
_MOST_CHARACTERS = 30_000_000  # but not this long
_PAGE = 200


class Trial(NamedTuple):
    """A document whose true labels are known."""

    document: Document
    labels: tuple[str, ...]
    weight: int = 0  # how many times the model is known to have learned it
    taught: tuple[str, ...] | None = None  # what it learned it as, if that is stored
    id: str | None = None
    source: str = ""
    number: int | None = None  # its position among the caller's examples

    @classmethod
    def of_example(cls, example: Any, weight: int = 0, number: int | None = None) -> Self:
        text, label, id, _ = check_example(example)
        labels = (label,) if isinstance(label, str) else label
        return cls(text, labels, weight, id=None if id is None else str(id), number=number)

    @classmethod
    def of_stored(cls, key: Key, lesson: Lesson) -> Self:
        labels = tuple(filter(None, lesson.labels))
        return cls(lesson.counts(), labels, lesson.weight, lesson.labels, key[1], key[0])

    def respelled(self, spellings: Mapping[str, str]) -> Self:
        return self._replace(labels=respelled(self.labels, spellings)) if spellings else self

    def size(self) -> int:
        return size_of(self.document)


class Limit(NamedTuple):
    documents: int
    characters: int


class Sample:
    """Each document has a random ticket between 0 and 1, and the lowest tickets are kept.

    So the samples of several streams merge into a fair sample of them all.
    """

    def __init__(self, limit: Limit, seed: int = 0) -> None:
        self.limit = limit
        self.share = 1.0  # every document with a lower ticket than this is held
        self._held: list[tuple[float, Trial]] = []
        self._size = 0
        self._ticket = random.Random(seed)

    def trials(self) -> list[Trial]:
        """In random order."""
        self._trim()
        return [trial for _, trial in self._held]

    def offer(self, trial: Trial) -> None:
        self._add(self._ticket.random(), trial)

    def tap(self, examples: Iterable[Any], weight: int = 1) -> Iterator[Any]:
        """The same examples, on their way to being learned. Those with an id will be stored."""
        for example in examples:
            if (ticket := self._ticket.random()) < self.share:
                example = check_example(example)
                if example.id is None:
                    self._add(ticket, Trial.of_example(example, weight))
            yield example

    def add_stored(self, store: Store, row: ModelRow) -> None:
        drawn = sampling.lottery(store, row, self.limit.documents + 1)
        for page in workers.chunks(drawn, most=_PAGE):
            if page[0][0] >= self.share:
                break
            lessons = documents.find(store, row, [key for _, key in page])
            for ticket, key in page:
                if key in lessons:
                    self._add(ticket, Trial.of_stored(key, lessons[key]))

    def merge(self, other: Self) -> None:
        self.share = min(self.share, other.share)
        self._held += other._held
        self._trim()

    def _add(self, ticket: float, trial: Trial) -> None:
        if ticket < self.share:
            self._held.append((ticket, trial))
            self._size += trial.size()
            if self._is_over(len(self._held) / 1.25, self._size / 1.25):
                self._trim()

    def _trim(self) -> None:
        self._held.sort(key=itemgetter(0))
        self._size = 0
        for number, (ticket, trial) in enumerate(self._held):
            if ticket >= self.share or self._is_over(number + 1, self._size):
                self.share = min(self.share, ticket)
                del self._held[number:]
                break
            self._size += trial.size()

    def _is_over(self, number: float, size: float) -> bool:
        characters = self.limit.characters if number > _LEAST else _MOST_CHARACTERS
        return number > self.limit.documents or size > characters
