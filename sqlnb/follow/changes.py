"""Write changed rows to a model: count them unlocked, then confirm and write in short turns."""

import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, Protocol

from sqlnb import workers
from sqlnb.errors import BusyError, InputError
from sqlnb.follow.turns import Turns
from sqlnb.learn import pending, writing
from sqlnb.learn.scratch import Scratch
from sqlnb.learn.tally import Tally, count_all
from sqlnb.lessons import Lesson
from sqlnb.model import Model
from sqlnb.settings import Settings
from sqlnb.store import documents
from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Store
from sqlnb.text.example import Example
from sqlnb.text.record import size_of

OUT_OF_SIGHT = object()
"""In place of a row that may well exist, but is not this reader's to judge."""

_USUAL_SIZE = 200  # characters, for a document that is to be forgotten


class Reader(Protocol):
    """A host's rows. A row may be anything that equals itself when it is read again."""

    @property
    def source(self) -> str: ...

    @property
    def label_column(self) -> str | None: ...

    def reread(self, store: Store, ids: Sequence[str]) -> Mapping[str, Any]:
        """Those of the rows that are there now. `store` is the model's, which is locked."""

    def example(self, id: str, row: Any) -> Example | None:
        """What the row teaches, checked. An InputError skips the row."""


class Change(NamedTuple):
    id: str
    row: Any  # as it was read; None if it was not found
    example: Example | None
    was_known: bool

    def size(self) -> int:
        return (size_of(self.example.text) if self.example else _USUAL_SIZE) << self.was_known


class ChangeWriter:
    def __init__(
        self,
        model: Model,
        reader: Reader,
        settings: Settings,
        at_first: Callable[[Store, ModelRow], None] | None,
    ) -> None:
        self._model, self._reader, self._settings = model, reader, settings
        self._count = partial(_count, settings=settings, source=reader.source)
        self._at_first, self._turns = at_first, Turns(model.database)
        self._to_step: list[tuple[str, int]] = []
        self.has_written = False
        self.learned = self.forgotten = self.wordless = 0
        self.problems: dict[str, str] = {}  # by id

    def example(self, id: str, row: Any) -> Example | None:
        try:
            return None if row is None else self._reader.example(id, row)
        except InputError as error:
            self.problems[id] = str(error)
            return None

    def write(self, changes: Iterable[Change], executor: Executor | None = None) -> None:
        waiting: list[tuple[list[Change], int]] = []  # rows stay here; a worker gets examples

        def shares() -> Iterator[list[Example]]:
            for batch, size in self._turns.batches(changes, Change.size):
                waiting.append((batch, size))
                yield [change.example for change in batch if change.example]

        for tally, problems in workers.work(self._count, shares(), executor):
            batch, size = waiting.pop(0)
            self.problems |= problems
            source, lessons = self._reader.source, tally.lessons
            if needed := [c for c in batch if c.was_known or lessons.get((source, c.id))]:
                with self.turn(size) as (store, row):
                    self._apply(store, row, needed, tally)
            self.wordless += tally.skipped

    @contextmanager
    def turn(self, size: int = 0) -> Iterator[tuple[Store, ModelRow]]:
        model, settings = self._model, self._settings
        with self._turns.take(size) as begun, pending.locked(model, settings) as (store, row):
            begun(store)
            if not model.settings_of(row).counts_like(settings):
                raise BusyError(f"Model {model.name!r} got other settings meanwhile; try again.")
            if self._reader.label_column:
                row.label_columns[self._reader.source] = self._reader.label_column
            if self._at_first and not self.has_written:
                self._at_first(store, row)
            yield store, row
        self.has_written = True

    def _apply(self, store: Store, row: ModelRow, batch: list[Change], tally: Tally) -> None:
        source = self._reader.source
        lessons = {(source, c.id): tally.lessons.get((source, c.id)) for c in batch}
        # A tracked commit may have changed a row, and taught the model, since it was read.
        now, redone = self._reader.reread(store, [change.id for change in batch]), []
        for id, as_read, *_ in batch:
            if (current := now.get(id)) is OUT_OF_SIGHT:
                del lessons[source, id]
            elif current != as_read:
                lessons[source, id] = None
                redone.append(self.example(id, current))
        again, problems = self._count(list(filter(None, redone)))
        self.problems |= problems
        lessons |= again.lessons

        taught = {key: lesson for key, lesson in lessons.items() if lesson}
        new = Tally(lessons={**taught}, fields=tally.fields | again.fields)
        writing.apply(self._model, store, row, [new], stepping=False)
        self.forgotten += writing.forget_keys(store, row, lessons.keys() - taught.keys())
        self.learned += len(taught)
        if row.method == "adaptive":
            self._to_step += [(id, len(lesson.tokens)) for (_, id), lesson in taught.items()]

    def take_steps(self) -> None:
        """`adaptive` learns last, in random order, since a table may be sorted by label."""
        if not self._to_step:
            return
        from sqlnb.learn import steps  # NumPy's import would slow the other methods

        random.Random(0).shuffle(self._to_step)
        self._turns.start_small()
        for batch, size in self._turns.batches(self._to_step, lambda each: each[1]):
            with self.turn(size) as (store, row):
                lessons: Scratch[Lesson] = Scratch()
                keys = [(self._reader.source, id) for id, _ in batch]
                for lesson in documents.find(store, row, keys).values():
                    lessons.append(lesson)
                steps.learn(self._model, store, row, lessons)


def _count(
    examples: list[Example], settings: Settings, source: str
) -> tuple[Tally, dict[str, str]]:
    """The tally, and by id why some could not be counted."""
    try:
        return count_all(examples, settings, source), {}
    except InputError as error:
        if len(examples) == 1:
            return Tally(), {str(examples[0].id): str(error)}
    half = len(examples) // 2
    first, problems = _count(examples[:half], settings, source)
    second, more = _count(examples[half:], settings, source)
    return first.merge(second), problems | more
