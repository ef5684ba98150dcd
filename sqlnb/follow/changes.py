"""Write changed rows to a model: count them unlocked, then confirm and write in short turns."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, Protocol

from sqlnb import workers
from sqlnb.errors import BusyError, InputError
from sqlnb.follow.counting import count_rows
from sqlnb.follow.turns import LONG, Turns
from sqlnb.learn import pending, writing
from sqlnb.learn.tally import Tally
from sqlnb.lessons import Key
from sqlnb.model import Model
from sqlnb.settings import Settings
from sqlnb.store import nudges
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
        self._count = partial(count_rows, settings=settings, source=reader.source)
        self._at_first, self._turns = at_first, Turns(model.database, LONG)
        self._to_step: list[tuple[Key, int]] = []
        self.has_written = False
        self.learned = self.forgotten = self.wordless = 0
        self.problems: dict[str, str] = {}  # by id

    def example(self, id: str, row: Any) -> Example | None:
        try:
            return None if row is None or row is OUT_OF_SIGHT else self._reader.example(id, row)
        except InputError as error:
            self.problems[id] = str(error)
            return None

    def write(self, changes: Iterable[Change], executor: Executor | None = None) -> None:
        waiting: list[tuple[list[Change], int]] = []  # rows stay here; a worker gets examples

        def shares() -> Iterator[list[Example]]:
            for batch, size in self._turns.batches(_label_by_label(changes), Change.size):
                waiting.append((batch, size))
                yield [change.example for change in batch if change.example]

        for tally, problems in workers.work(self._count, shares(), executor):
            batch, size = waiting.pop(0)
            self.problems |= problems
            source, lessons = self._reader.source, tally.lessons
            if needed := [c for c in batch if c.was_known or lessons.get((source, c.id))]:
                with self.turn(size) as (store, row):
                    self._apply(store, row, needed, size, tally)
            self.wordless += tally.skipped

    def forget(self, ids: Iterable[str]) -> None:
        self._turns.start_small()  # how long these documents are is not known
        self.write(Change(id, None, None, was_known=True) for id in ids)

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

    def _apply(
        self, store: Store, row: ModelRow, batch: list[Change], size: int, tally: Tally
    ) -> None:
        source = self._reader.source
        # A tracked commit may have changed a row, and taught the model, since it was read.
        now = self._reader.reread(store, [change.id for change in batch])
        if changed := [change.id for change in batch if now.get(change.id) != change.row]:
            examples = (self.example(id, now.get(id)) for id in changed)
            again, problems = self._count(list(filter(None, examples)))
            self.problems |= problems
            stale = {(source, id) for id in changed}
            kept = {key: lesson for key, lesson in tally.lessons.items() if key not in stale}
            tally = Tally(lessons=kept | again.lessons, fields=tally.fields | again.fields)
        is_all = self._turns.is_small(size) and not self._to_step
        writing.apply(self._model, store, row, [tally], stepping=is_all)
        if row.method == "adaptive" and tally.lessons and not is_all:
            self._defer_steps(store, row, tally)
        untaught = (c.id for c in batch if (source, c.id) not in tally.lessons)
        gone = [(source, id) for id in untaught if now.get(id) is not OUT_OF_SIGHT]
        self.forgotten += writing.forget_keys(store, row, gone)
        self.learned += len(tally.lessons)

    def _defer_steps(self, store: Store, row: ModelRow, tally: Tally) -> None:
        if self._reader.source not in (owed := nudges.owed(store, row)):
            nudges.set_owed(store, row, owed | {self._reader.source})  # in case we are interrupted
        self._to_step += [(key, len(x.tokens)) for key, x in tally.lessons.items() if x]

    def owe_step(self, id: str, example: Example) -> None:
        """For an unchanged row, which an interrupted sync may have counted and not stepped."""
        self._to_step.append(((self._reader.source, id), 100 + 10 * size_of(example.text)))

    def take_steps(self) -> None:
        if self._to_step:
            from sqlnb.follow import stepping  # NumPy's import would slow the other methods

            stepping.take_steps(self._model, self._to_step, self._turns, self.turn)
            with self.turn() as (store, row):
                nudges.set_owed(store, row, nudges.owed(store, row) - {self._reader.source})


def _label_by_label(changes: Iterable[Change]) -> Iterator[Change]:
    """A batch of one label has fewer distinct counts to write than a mixed one."""
    for run in workers.chunks(changes, Change.size, most=20_000, characters=8_000_000):
        yield from sorted(run, key=lambda change: str(change.example and change.example.label))
