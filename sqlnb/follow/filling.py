"""Fill a column of a host's table with predictions, without getting in the app's way."""

import logging
from collections import OrderedDict, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

from sqlnb.errors import InputError
from sqlnb.follow.selection import SelectedRows, Selection
from sqlnb.follow.turns import SHORT, Turns
from sqlnb.manage import summary
from sqlnb.model import Model
from sqlnb.predict import answers, leaning
from sqlnb.store.connection.database import Store
from sqlnb.store.host_tables import table_names
from sqlnb.store.host_tables.answer_columns import AnswerColumns
from sqlnb.text.record import Document, size_of
from sqlnb.values import MAX_DOCUMENT

_MOST_REMEMBERED = 10_000
_log = logging.getLogger("sqlnb")


@dataclass(frozen=True)
class Filled:
    filled: int
    unanswered: int
    """Left NULL."""


class _Guess(NamedTuple):
    id: str
    row: tuple[Any, ...]
    size: int
    value: object
    probability: float


class Filler:
    def __init__(
        self,
        model: Model,
        selection: Selection,
        into: str,
        label: str | None,
        min_probability: float | None,
        probability_into: str | None,
    ) -> None:
        row = model.find()
        self._model, self._min_probability = model, min_probability
        settings = leaning.settings_in_use(model)
        self._models = [model, *([Model(model.database, settings.base)] if settings.base else [])]
        self.selected = SelectedRows(model, selection, settings.fields)
        self._multilabel = bool(settings.multilabel)
        self._columns = AnswerColumns(self.selected.table, into, probability_into)
        self._is_empty = self._columns.label.is_(None)
        self._check_roles(label, row.label_columns if row else {})
        self._value = cache(partial(self._columns.value, multilabel=self._multilabel))
        self.around_write: Callable[[Store], AbstractContextManager[None]] = lambda _: nullcontext()
        self.busy: list[str] = []  # the ids of rows that were locked, or changed meanwhile
        self.unanswered: OrderedDict[str, None] = OrderedDict()  # the latest ids, as a set
        self._left_null, self._last_problem = 0, ""

    def check_labels(self) -> None:
        """Fail before anything is written if the column cannot hold one of the labels."""
        for each in self._models:
            for label in summary.label_sizes(each):
                self._value((label,))

    def _check_roles(self, label: str | None, taught_by: dict[str, str]) -> None:
        table, rows = self.selected.table, self.selected
        roles = {column.name: "field" for column in rows.fields.values()}
        roles |= {table.id.name: "id", **{column.name: "text" for column in rows.texts}}
        with rows.database.reading() as store:  # `track` knows a subclass by its base's table
            bases = dict(table_names.ancestors(store.connection, table.name, table.id.name))
        for name in (table.name, *bases):
            for source in (name.source, name.table, name.qualified):
                roles[taught_by.get(source, "")] = "label"
        if label:
            roles[table.column(label).name] = "label"
        for target in (self._columns.label, self._columns.probability):
            if target is not None:
                if target.name in roles:
                    raise InputError(
                        f"{target.name!r} is the table's {roles[target.name]} column; "
                        "put predictions into a column of their own."
                    )
                roles[target.name] = "answer"

    def fill(self, ids: Collection[str] | None = None, executor: Executor | None = None) -> Filled:
        """Answer the rows that have no answer: all of them, or those among `ids`."""
        database, filled = self.selected.database, 0
        self._left_null, turns = 0, Turns(database, SHORT)
        busy: list[str] = []
        for id in list(self.unanswered) if ids is None else ids:
            self.unanswered.pop(id, None)
        for batch, size in turns.batches(self._guesses(ids, executor), lambda guess: guess.size):
            with turns.take(size) as begun, database.writing() as store:
                begun(store)
                left = self._write(store, batch)
            filled += len(batch) - len(left)
            busy += left
        self.busy = busy
        return Filled(filled, self._left_null)

    def _guesses(self, ids: Collection[str] | None, executor: Executor | None) -> Iterator[_Guess]:
        waiting: deque[tuple[str, tuple[Any, ...], int]] = deque()

        def documents() -> Iterator[Document]:
            for page in self.selected.pages([], self._is_empty, ids):
                for id, row in page.items():
                    if (document := self._document(id, row)) is not None:
                        waiting.append((id, row, size_of(document)))
                        yield document

        threshold = self._min_probability
        for answer in answers.classify_many(self._model, documents(), threshold, executor):
            id, row, size = waiting.popleft()
            if answer.reason:
                self._left_null += 1
                self.unanswered[id] = None
                if len(self.unanswered) > _MOST_REMEMBERED:
                    self.unanswered.popitem(last=False)
                continue
            try:
                value = self._value(tuple(answer.labels) if self._multilabel else (answer.label,))
            except InputError as error:  # a label that is new since they were checked
                self._give_up(id, error)
            else:
                yield _Guess(id, row, size, value, answer.probability)

    def _document(self, id: str, row: Sequence[Any]) -> Document | None:
        try:
            document = self.selected.document(row)
            if size_of(document) > MAX_DOCUMENT:
                raise InputError(f"It has more than {MAX_DOCUMENT:,} characters.")
        except InputError as error:
            self._give_up(id, error)
            return None
        return document

    def _give_up(self, id: str, error: InputError) -> None:
        self._left_null += 1
        if str(error) != self._last_problem:
            self._last_problem = str(error)
            _log.warning("The row with id %r gets no answer. %s", id[:50], error)

    def _write(self, store: Store, batch: list[_Guess]) -> list[str]:
        """Gives the ids that it left. It waits for no row, so it cannot deadlock with the app."""
        rows, ids = self.selected, [guess.id for guess in batch]
        now = rows.table.some(store.connection, rows.columns, self._is_empty, ids, lock=True)
        valid, left = [], []
        for id, row, _, value, probability in batch:
            if id in now and (now[id] == row or repr(now[id]) == repr(row)):  # NaN equals nothing
                valid.append((row[0], value, probability))
            else:
                left.append(id)
        if valid:
            with self.around_write(store):
                self._columns.write(store, valid)
        return left


def fill(
    model: Model,
    selection: Selection,
    into: str,
    label: str | None,
    min_probability: float | None,
    probability_into: str | None,
    executor: Executor | None = None,
) -> Filled:
    if not model.wishes.base:
        model.require()
    filler = Filler(model, selection, into, label, min_probability, probability_into)
    filler.check_labels()
    done = filler.fill(executor=executor)
    if filler.busy:
        number = f"{len(filler.busy):,}"
        _log.warning("Rows that were locked or changed are left for the next run: %s.", number)
    return done
