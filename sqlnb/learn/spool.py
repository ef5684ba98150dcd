"""Keep tallies until they are written, and size them for the statements that write them."""

import pickle
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO

from sqlnb.errors import Error
from sqlnb.learn.tally import BATCH_COUNTS, Tally

_MANY_BATCHES = 12


class Spool:
    """Holds tallies, the full ones in a nameless temporary file, until all input has been read.

    So a slow or broken input never holds a lock, and never leaves a new database behind.
    """

    def __init__(self, tallies: Iterable[Tally]) -> None:
        self.learned: Counter[str] = Counter()
        self.skipped = 0
        self.has_ids = False
        self._file: IO[bytes] | None = None
        self._spilled = 0
        self._last: Tally | None = None
        for tally in tallies:
            self.learned.update(tally.learned)
            self.skipped += tally.skipped
            self.has_ids |= bool(tally.lessons)
            self._last = self._last.merge(tally) if self._last else tally
            del tally
            if self._last.is_full():
                self._spill()

    def _spill(self) -> None:
        try:
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            pickle.dump(self._last, self._file)
            self._file.flush()
        except OSError as error:
            raise Error(
                f"Cannot write to the temporary folder: {error.strerror}. "
                "Free some space, or set TMPDIR to another folder."
            ) from error
        self._spilled, self._last = self._spilled + 1, None

    def __iter__(self) -> Iterator[Tally]:
        if self._file:
            with self._file as file:
                file.seek(0)
                # Each batch rewrites the common tokens' rows, so a long job's are made larger.
                yield from _coarsened(
                    (pickle.load(file) for _ in range(self._spilled)),
                    BATCH_COUNTS * 2 // 3 if self._spilled > _MANY_BATCHES else 0,
                )
        if self._last:
            yield self._last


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
    piece = Tally(learned=tally.learned, skipped=tally.skipped)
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
