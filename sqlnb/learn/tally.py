"""Count documents in memory, a bounded batch at a time. Knows no database."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, Self, TypeAlias

import orjson

from sqlnb.text.example import Example
from sqlnb.text.record import digest, size_of
from sqlnb.text.tokenizers import Tokenizer

BATCH_DOCUMENTS = 20_000
BATCH_COUNTS = 750_000

Key: TypeAlias = tuple[str, str]  # source and id


class Lesson(NamedTuple):
    """What one document with an id teaches."""

    label: str
    weight: int
    tokens: str  # JSON
    digest: str
    date: datetime | None


def tokens_json(tokens: list[str] | Mapping[str, int]) -> str:
    """A lesson's `tokens`, spelled one way so that equal counts compare equal."""
    return orjson.dumps(Counter(tokens), option=orjson.OPT_SORT_KEYS).decode()


@dataclass
class Counts:
    """Signed counts of tokens and documents, by label."""

    tokens: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    documents: Counter[str] = field(default_factory=Counter)

    def add(self, label: str, tokens: list[str] | Mapping[str, int], times: int) -> None:
        counts = self.tokens[label]
        if isinstance(tokens, list) and times == 1:
            counts.update(tokens)
        else:
            held = counts.get
            for token, n in (Counter(tokens) if isinstance(tokens, list) else tokens).items():
                counts[token] = held(token, 0) + n * times
        self.documents[label] += times

    def add_lesson(self, lesson: Lesson, sign: int) -> None:
        self.add(lesson.label, orjson.loads(lesson.tokens), sign * lesson.weight)

    def merge(self, other: Self, spellings: Mapping[str, str] = {}) -> None:
        for label, documents in other.documents.items():
            spelled = spellings.get(label, label)
            self.tokens[spelled].update(other.tokens[label])
            self.documents[spelled] += documents

    def __getstate__(self) -> tuple[bytes, Counter[str]]:
        return orjson.dumps(self.tokens), self.documents  # several times quicker than pickle

    def __setstate__(self, state: tuple[bytes, Counter[str]]) -> None:
        tokens = {label: Counter(counts) for label, counts in orjson.loads(state[0]).items()}
        self.tokens, self.documents = defaultdict(Counter, tokens), state[1]

    def by_sign(self) -> tuple[dict[str, Mapping[str, int]], dict[str, Mapping[str, int]]]:
        """The positive counts and the negative ones, each by label."""
        gains: dict[str, Mapping[str, int]] = {}
        losses: dict[str, Mapping[str, int]] = {}
        for label, counts in self.tokens.items():
            if counts and min(counts.values()) > 0:
                gains[label] = counts
                continue
            if gain := +counts:
                gains[label] = gain
            if loss := {token: n for token, n in counts.items() if n < 0}:
                losses[label] = loss
        return gains, losses


@dataclass
class Tally:
    """A batch of counted documents. Counts add, so tallies from anywhere can be merged."""

    counts: Counts = field(default_factory=Counts)  # of the documents without an id
    lessons: dict[Key, Lesson | None] = field(default_factory=dict)  # None forgets the id
    learned: Counter[str] = field(default_factory=Counter)
    skipped: int = 0
    lesson_counts: int = 0

    def add(self, example: Example, tokenizer: Tokenizer, source: str, weight: int) -> None:
        text, label, id, date = example
        tokens = tokenizer.tokens(text)
        if tokens:
            self.learned[label] += 1
        else:
            self.skipped += 1
        if id is not None:
            lesson = Lesson(label, weight, tokens_json(tokens), digest(text), date)
            self.lessons[source, str(id)] = lesson if tokens else None
            self.lesson_counts += len(tokens)
        elif tokens:
            self.counts.add(label, tokens, weight)

    def merge(self, later: Self) -> Self:
        self.counts.merge(later.counts)
        self.lessons.update(later.lessons)
        self.learned.update(later.learned)
        self.skipped += later.skipped
        self.lesson_counts += later.lesson_counts
        return self

    def respell(self, spellings: Mapping[str, str]) -> None:
        counts, self.counts = self.counts, Counts()
        self.counts.merge(counts, spellings)
        for key, lesson in self.lessons.items():
            if lesson and lesson.label in spellings:
                self.lessons[key] = lesson._replace(label=spellings[lesson.label])

    def size(self) -> int:
        return self.lesson_counts + len(self.lessons) + sum(map(len, self.counts.tokens.values()))

    def is_full(self) -> bool:
        return self.size() >= BATCH_COUNTS or self.learned.total() + self.skipped >= BATCH_DOCUMENTS


def count(
    examples: Iterable[Example], tokenizer: Tokenizer, source: str, weight: int
) -> Iterator[Tally]:
    """Count checked examples into tallies of bounded size."""
    tally, unmeasured = Tally(), 0
    for example in examples:
        tally.add(example, tokenizer, source, weight)
        unmeasured += 500 + size_of(example.text)
        if unmeasured > 100_000:  # measuring takes a look at every label
            unmeasured = 0
            if tally.is_full():
                yield tally
                tally = Tally()
    yield tally


def count_all(examples: Iterable[Example], tokenizer: Tokenizer, source: str, weight: int) -> Tally:
    """One worker's share, whose size its caller bounds."""
    tally = Tally()
    for example in examples:
        tally.add(example, tokenizer, source, weight)
    return tally
