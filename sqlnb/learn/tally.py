"""Count documents in memory, a bounded batch at a time. Knows no database."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Self

from sqlnb import workers
from sqlnb.lessons import Counts, Key, Lesson, Tokens, labels_taught, tokens_json
from sqlnb.settings import Settings
from sqlnb.text.example import Example, respelled
from sqlnb.text.record import Record, digest, size_of

BATCH_DOCUMENTS = 20_000
BATCH_COUNTS = 750_000


@dataclass
class Tally:
    """A batch of counted documents. Counts add, so tallies from anywhere can be merged."""

    counts: Counts = field(default_factory=Counts)  # of the documents without an id
    nameless: Counter[tuple[str, ...]] = field(default_factory=Counter)  # their number, by labels
    to_step: list[Lesson] = field(default_factory=list)  # those documents, kept for `adaptive`
    lessons: dict[Key, Lesson | None] = field(default_factory=dict)  # None forgets the id
    fields: set[str] = field(default_factory=set)
    skipped: int = 0
    lesson_counts: int = 0

    def add(
        self, example: Example, tokens: Tokens, settings: Settings, source: str, weight: int
    ) -> None:
        text, label, id, date = example
        labels = labels_taught(label, settings.multilabel)
        if not tokens:
            self.skipped += 1
        elif isinstance(text, Record):
            self.fields.update(name for name, value in text.spelled.items() if value)
        if id is not None:
            lesson = Lesson(labels, weight, tokens_json(tokens), digest(text), date)
            self.lessons[source, str(id)] = lesson if tokens else None
            self.lesson_counts += len(tokens)
        elif tokens:
            self.counts.add(labels, tokens, weight)
            self.nameless[labels] += 1
            if settings.method == "adaptive" and weight > 0:
                self.to_step.append(Lesson(labels, weight, tokens_json(tokens)))
                self.lesson_counts += len(tokens) // 10  # a JSON text is far smaller than a dict

    def learned(self) -> Counter[tuple[str, ...]]:
        """The number of documents by their labels, an id counting once."""
        return self.nameless + Counter(lesson.labels for lesson in self.lessons.values() if lesson)

    def merge(self, later: Self) -> Self:
        self.counts.merge(later.counts)
        self.nameless.update(later.nameless)
        self.to_step += later.to_step
        self.lessons.update(later.lessons)
        self.fields |= later.fields
        self.skipped += later.skipped
        self.lesson_counts += later.lesson_counts
        return self

    def respell(self, spellings: Mapping[str, str]) -> None:
        def spelled(lesson: Lesson) -> Lesson:
            return lesson._replace(labels=respelled(lesson.labels, spellings))

        counts, self.counts = self.counts, Counts()
        self.counts.merge(counts, spellings)
        self.to_step = list(map(spelled, self.to_step))
        self.lessons = {key: lesson and spelled(lesson) for key, lesson in self.lessons.items()}

    def size(self) -> int:
        return self.lesson_counts + len(self.lessons) + sum(map(len, self.counts.tokens.values()))

    def is_full(self) -> bool:
        documents = self.nameless.total() + len(self.lessons) + self.skipped
        return self.size() >= BATCH_COUNTS or documents >= BATCH_DOCUMENTS


def count(
    examples: Iterable[Example], settings: Settings, source: str, weight: int = 1
) -> Iterator[Tally]:
    """Count checked examples into tallies of bounded size."""
    tally = Tally()
    # Measuring a tally takes a look at every label, so it is done once for a few documents.
    for some in workers.chunks(examples, size_of_example, most=200, characters=100_000):
        _add_all(tally, some, settings, source, weight)
        if tally.is_full():
            yield tally
            tally = Tally()
    yield tally


def count_all(
    examples: Iterable[Example], settings: Settings, source: str, weight: int = 1
) -> Tally:
    """One worker's share, whose size its caller bounds."""
    _add_all(tally := Tally(), list(examples), settings, source, weight)
    return tally


def _add_all(
    tally: Tally, examples: list[Example], settings: Settings, source: str, weight: int
) -> None:
    tokenized = settings.tokenizer.tokens_of_many([example.text for example in examples])
    for example, tokens in zip(examples, tokenized, strict=True):
        tally.add(example, tokens, settings, source, weight)


def size_of_example(example: Example) -> int:
    return size_of(example.text)
