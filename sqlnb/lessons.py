"""What documents teach: one document's lesson, and the counts of many. Knows no database."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, Self, TypeAlias

import orjson

from sqlnb.methods import EVERY
from sqlnb.text.example import Labelling, labels_of

Key: TypeAlias = tuple[str, str]  # source and id
Tokens: TypeAlias = list[str] | Mapping[str, int]


class Lesson(NamedTuple):
    labels: tuple[str, ...]  # sorted; in a multilabel model the first is `EVERY`
    weight: int
    tokens: str  # JSON
    digest: str = ""
    date: datetime | None = None

    def counts(self) -> dict[str, int]:
        counts: dict[str, int] = orjson.loads(self.tokens)
        return counts


def labels_taught(label: Labelling, multilabel: bool) -> tuple[str, ...]:
    labels = labels_of(label, multilabel)
    return (EVERY, *labels) if multilabel else labels


def tokens_json(tokens: Tokens) -> str:
    """A lesson's `tokens`, spelled one way so that equal counts compare equal."""
    return orjson.dumps(Counter(tokens), option=orjson.OPT_SORT_KEYS).decode()


@dataclass
class Counts:
    """Signed counts of tokens and documents, by label."""

    tokens: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    documents: Counter[str] = field(default_factory=Counter)

    def add(self, labels: tuple[str, ...], tokens: Tokens, times: int) -> None:
        for label in labels:
            counts = self.tokens[label]
            if isinstance(tokens, list) and times == 1:
                counts.update(tokens)
            else:
                held = counts.get
                for token, n in (Counter(tokens) if isinstance(tokens, list) else tokens).items():
                    counts[token] = held(token, 0) + n * times
            self.documents[label] += times

    def add_lesson(self, lesson: Lesson, sign: int) -> None:
        self.add(lesson.labels, lesson.counts(), sign * lesson.weight)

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
