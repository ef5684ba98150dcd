"""Make a model match a table of the host's, and fill a column of one with predictions."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from sqlnb.errors import InputError
from sqlnb.learn import training
from sqlnb.learn.tally import count
from sqlnb.manage import upkeep
from sqlnb.model import Model
from sqlnb.predict import scoring
from sqlnb.predict.prediction import predict
from sqlnb.store import catalog, documents, labels
from sqlnb.store.connection.database import Database, Location, Store
from sqlnb.store.host_table import HostTable
from sqlnb.text.example import Example, check_example
from sqlnb.text.record import digest, from_columns
from sqlnb.values import as_moment, as_text


@dataclass(frozen=True)
class Synced:
    """What `sync` did, in rows."""

    learned: int
    """New or changed."""
    unchanged: int
    forgotten: int
    skipped: int
    """Labelled, but with no tokens."""


@dataclass(frozen=True)
class Filled:
    filled: int
    unanswered: int
    """Left NULL."""


class Selection(NamedTuple):
    """Some rows of a table, as the user names them."""

    table: str
    id: str
    text: Sequence[str]
    where: str | None
    db: "Location | None"


class _Rows:
    def __init__(self, model: Model, selection: Selection) -> None:
        self.is_elsewhere = selection.db is not None
        self.database = model.database if selection.db is None else Database(selection.db)
        if not self.database.exists():
            raise InputError(f"There is no database at {self.database}, so no table to read.")
        self.database.flush()
        with self.database.reading() as store:
            self.table = HostTable(store.connection, selection.table, selection.id, selection.where)
        self.texts = list(map(self.table.column, selection.text))

    def pages(
        self, columns: list[Any], condition: Any, within: Store | None = None
    ) -> Iterator[Sequence[Any]]:
        """Rows of the id, these columns and the texts; read `within` if it is their database."""
        after = None
        while True:
            is_open = within and not self.is_elsewhere
            with nullcontext(within) if is_open else self.database.reading() as store:
                assert store
                rows = self.table.page(store.connection, [*columns, *self.texts], after, condition)
            if not rows:
                return
            yield rows
            after = rows[-1][0]


@dataclass
class _Comparison:
    """Sifts a table's rows against what the model holds. `unseen` ends as the ids to forget."""

    unseen: dict[str, str]
    label_ids: dict[str, str]
    is_dated: bool
    unchanged: int = 0

    def changed(self, pages: Iterable[Sequence[Any]]) -> Iterator[Example]:
        for id, label, moment, *cells in chain.from_iterable(pages):
            id, label, text = as_text(id), as_text(label), from_columns(cells)
            if not label.strip():
                continue
            try:
                moment = as_moment(moment) if self.is_dated and moment is not None else None
                mark, _, old_moment = self.unseen.pop(id, "").partition(" ")
                is_same = mark == digest(text) + self.label_ids.get(label, "?")
                if is_same and (moment is None or old_moment == str(moment)):
                    self.unchanged += 1
                else:
                    yield check_example((text, label, id, moment))
            except InputError as error:
                raise InputError(f"The row with id {id[:50]!r}: {error}") from None


def sync(
    model: Model, selection: Selection, label: str, date: str | None, source: str | None
) -> Synced:
    rows = _Rows(model, selection)
    source = rows.table.source if source is None else source
    label_column = rows.table.column(label)
    columns = [label_column, rows.table.column(date or label)]
    pages = partial(rows.pages, columns, label_column.is_not(None))
    if not model.database.exists():  # so that a bad row leaves no new file behind
        deque(_Comparison({}, {}, bool(date)).changed(pages()), maxlen=0)

    # The lock comes first: a tracked commit then lands wholly before the read or after the write.
    with model.learning() as (store, row):
        comparison = _Comparison(
            documents.fingerprints(store, row, source, dated=bool(date)),
            {name: str(found.id) for name, found in labels.by_name(store, row).items()},
            bool(date),
        )
        is_changed = row.label_columns.get(rows.table.source) != label_column.name
        row.label_columns[rows.table.source] = label_column.name
        learned = skipped = 0
        tokenizer = model.settings_of(row).tokenizer
        for tally in count(comparison.changed(pages(store)), tokenizer, source, 1):
            is_changed |= training.apply(store, row, tally)
            learned, skipped = learned + tally.learned.total(), skipped + tally.skipped
        forgotten = training.forget_keys(store, row, ((source, id) for id in comparison.unseen))
        if is_changed or forgotten:
            catalog.save(store, row)
    return Synced(learned, comparison.unchanged, forgotten, skipped)


def fill(
    model: Model, selection: Selection, into: str, label: str | None, min_probability: float | None
) -> Filled:
    taught_by = model.require().label_columns
    rows = _Rows(model, selection)
    table, target = rows.table, rows.table.column(into)
    roles = {table.id.name: "id", **{column.name: "text" for column in rows.texts}}
    roles[taught_by.get(table.source, "")] = "label"
    if label:
        roles[table.column(label).name] = "label"
    if target.name in roles:
        raise InputError(
            f"{target.name!r} is the table's {roles[target.name]} column; "
            "put predictions into a column of their own."
        )
    for known in upkeep.label_sizes(model):
        table.convert(target, known)  # fail before the first batch is written

    filled = unanswered = 0
    for page in rows.pages([], target.is_(None)):
        ids = defaultdict(list)
        texts = (from_columns(cells) for _, *cells in page)
        for found, scored in zip(page, scoring.score_many(model, texts), strict=True):
            ids[predict(scored, min_probability).label or ""].append(found[0])
        unanswered += len(ids.pop("", []))
        with rows.database.writing() as writer:
            for guess, its_ids in ids.items():
                value = table.convert(target, guess)
                filled += table.fill(writer.connection, target, value, its_ids)
    return Filled(filled, unanswered)
