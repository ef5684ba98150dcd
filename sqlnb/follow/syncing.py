"""Make a model match a table of the host's."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

from sqlnb.errors import InputError
from sqlnb.follow.selection import SelectedRows, Selection
from sqlnb.learn import writing
from sqlnb.learn.tally import count
from sqlnb.model import Model
from sqlnb.store import documents, labels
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
    model: Model,
    selection: Selection,
    label: str,
    date: str | None,
    source: str | None,
    precision: float | None,
    allow_empty: bool,
) -> Synced:
    rows = SelectedRows(model, selection)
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
        row.label_columns[rows.table.source] = label_column.name
        learned = skipped = 0
        settings = model.settings_of(row)
        for tally in count(comparison.changed(pages(store)), settings, source):
            writing.apply(model, store, row, [tally])
            learned, skipped = learned + tally.learned().total(), skipped + tally.skipped
        forgotten = writing.forget_keys(store, row, ((source, id) for id in comparison.unseen))
    return Synced(learned, comparison.unchanged, forgotten, skipped)
