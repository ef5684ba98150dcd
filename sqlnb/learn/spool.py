"""Keep tallies until they are written, and size them for the statements that write them."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import count, islice

from sqlnb.learn.scratch import Scratch
from sqlnb.learn.tally import BATCH_COUNTS, Tally

_MANY_BATCHES = 12


class Spool:
    """Holds tallies, the full ones in a temporary file, until all input has been read.

    So a slow or broken input never holds a lock, and never leaves a new database behind.
    """

    def __init__(self, tallies: Iterable[Tally]) -> None:
        self.learned: Counter[tuple[str, ...]] = Counter()  # documents by their labels
        self.skipped = 0
        self._ids = _LastWord()
        self._full: Scratch[Tally] = Scratch()
        self._last: Tally | None = None
        for tally in tallies:
            self.learned.update(tally.nameless)
            self.skipped += tally.skipped
            self._ids.note(tally)
            self._last = self._last.merge(tally) if self._last else tally
            del tally
            if self._last.is_full():
                self._full.append(self._last)
                self._last = None
        self.has_ids = bool(self._ids.hashes)
        self.learned.update(self._ids.learned())

    def __iter__(self) -> Iterator[Tally]:
        # Each batch rewrites the common tokens' rows, so a long job's are made larger.
        size = BATCH_COUNTS * 2 // 3 if len(self._full) > _MANY_BATCHES else 0
        yield from _coarsened(self._full.drain(), size)
        if self._last:
            yield self._last


class _LastWord:
    """Which labels each id ends up with, in a few bytes an id: a repeated one counts once."""

    def __init__(self) -> None:
        self.hashes, self._numbers = array("q"), array("q")
        self._labels: dict[tuple[str, ...], int] = defaultdict(count().__next__)

    def note(self, tally: Tally) -> None:
        self.hashes.extend(map(hash, tally.lessons))
        self._numbers.extend(self._labels[x.labels if x else ()] for x in tally.lessons.values())

    def learned(self) -> Counter[tuple[str, ...]]:
        numbers: Counter[int] = Counter()
        parts = 1 + len(self.hashes) // 500_000  # so that no dictionary holds all ids
        for part in range(parts):
            pairs = zip(self.hashes, self._numbers, strict=True)
            numbers.update({id: n for id, n in pairs if id % parts == part}.values())
        return +Counter({labels: numbers[n] for labels, n in self._labels.items() if labels})


def _coarsened(tallies: Iterable[Tally], size: int) -> Iterator[Tally]:
    held = None
    for tally in tallies:
        held = held.merge(tally) if held else tally
        del tally
        if held.size() >= size:
            yield held
            held = None
    if held:
        yield held


def pieces(tally: Tally) -> Iterator[Tally]:
    """The same tally in parts, each small enough for one statement."""
    piece = Tally(
        nameless=tally.nameless, to_step=tally.to_step, fields=tally.fields, skipped=tally.skipped
    )
    held = 0
    for label, tokens in tally.counts.tokens.items():
        documents, rest = tally.counts.documents[label], iter(tokens.items())
        while some := dict(islice(rest, BATCH_COUNTS)):
            piece.counts.tokens[label].update(some)
            piece.counts.documents[label] += documents
            documents, held = 0, held + len(some)
            if held >= BATCH_COUNTS:
                yield piece
                piece, held = Tally(), 0
    for key, lesson in tally.lessons.items():
        piece.lessons[key] = lesson
        piece.lesson_counts += len(lesson.tokens) // 10 if lesson else 1
        if piece.lesson_counts >= BATCH_COUNTS:
            yield piece
            piece = Tally()
    yield piece
