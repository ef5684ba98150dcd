"""Make a model match a table of the host's, and fill a column of one with predictions."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain
from typing import Any

from sqlnb import scoring, training, upkeep
from sqlnb.errors import InputError
from sqlnb.model import Model
from sqlnb.prediction import predict
from sqlnb.store import documents, labels, models
from sqlnb.store.database import Database, Location
from sqlnb.store.host_table import HostTable
from sqlnb.tally import checked, count, digest
from sqlnb.values import Example, as_moment, as_text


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


def joined(cells: Iterable[object]) -> str:
    """Several text columns as one text."""
    return "\n".join(map(as_text, cells))


def sync(
    model: Model,
    name: str,
    id: str,
    text: Sequence[str],
    label: str,
    date: str | None,
    where: str | None,
    db: "Location | None",
) -> Synced:
    home, table = _open(model, db, name, id, where)
    label_column = table.column(label)
    columns = [label_column, table.column(date or label), *map(table.column, text)]

    # The lock comes first: a tracked commit then lands wholly before the read or after the write.
    with model.learning() as (store, row):
        stored = documents.fingerprints(store, row, table.source, dated=bool(date))
        label_ids = {name: str(found.id) for name, found in labels.by_name(store, row).items()}
        unchanged = 0

        def page(after: object) -> Sequence[Any]:
            with nullcontext(store) if db is None else home.reading() as reader:
                return table.page(reader.connection, columns, after, label_column.is_not(None))

        def changed() -> Iterator[Example]:
            nonlocal unchanged
            for id, label, moment, *cells in chain.from_iterable(_pages(page)):
                id, label, text = as_text(id), as_text(label), joined(cells)
                if not label.strip():
                    continue
                try:
                    moment = as_moment(moment) if date and moment is not None else None
                    mark = digest(text) + label_ids.get(label, "?")
                    old_mark, _, old_moment = stored.pop(id, "").partition(" ")
                    if old_mark == mark and (moment is None or old_moment == str(moment)):
                        unchanged += 1
                    else:
                        yield checked((text, label, id, moment))
                except InputError as error:
                    raise InputError(f"Row {id[:50]!r} of {table.source!r}: {error}") from None

        learned = skipped = 0
        is_changed = row.label_columns.get(table.source) != label_column.name
        row.label_columns[table.source] = label_column.name
        for tally in count(changed(), model.settings_of(row).tokenizer, table.source, 1):
            is_changed |= training.apply(store, row, tally)
            learned, skipped = learned + tally.learned.total(), skipped + tally.skipped
        forgotten = training.forget_keys(store, row, ((table.source, id) for id in stored))
        if is_changed or forgotten:
            models.save(store, row)
    return Synced(learned, unchanged, forgotten, skipped)


def fill(
    model: Model,
    name: str,
    id: str,
    text: Sequence[str],
    into: str,
    label: str | None,
    where: str | None,
    db: "Location | None",
    min_probability: float | None,
) -> Filled:
    taught_by = model.require().label_columns
    home, table = _open(model, db, name, id, where)
    target, columns = table.column(into), list(map(table.column, text))
    roles = {table.id.name: "id", **{column.name: "text" for column in columns}}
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

    def page(after: object) -> Sequence[Any]:
        with home.reading() as reader:
            return table.page(reader.connection, columns, after, target.is_(None))

    filled = unanswered = 0
    for rows in _pages(page):
        ids = defaultdict(list)
        texts = (joined(cells) for _, *cells in rows)
        for found, scored in zip(rows, scoring.score_many(model, texts), strict=True):
            ids[predict(scored, min_probability).label or ""].append(found[0])
        unanswered += len(ids.pop("", []))
        with home.writing() as writer:
            for guess, its_ids in ids.items():
                filled += table.fill(
                    writer.connection, target, table.convert(target, guess), its_ids
                )
    return Filled(filled, unanswered)


def _open(
    model: Model, db: "Location | None", name: str, id: str, where: str | None
) -> tuple[Database, HostTable]:
    home = model.database if db is None else Database(db)
    if not home.exists():
        raise InputError(f"There is no database at {home}, so no table {name!r}.")
    with home.reading() as store:
        return home, HostTable(store.connection, name, id, where)


def _pages(page: Callable[[object], Sequence[Any]]) -> Iterator[Sequence[Any]]:
    after = None
    while rows := page(after):
        yield rows
        after = rows[-1][0]
