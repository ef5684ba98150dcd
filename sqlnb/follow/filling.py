"""Fill a column of a host's table with predictions."""

from collections import defaultdict
from dataclasses import dataclass

from sqlnb.errors import InputError
from sqlnb.follow.selection import SelectedRows, Selection
from sqlnb.manage import summary
from sqlnb.model import Model
from sqlnb.predict import answers
from sqlnb.text.record import from_columns


@dataclass(frozen=True)
class Filled:
    filled: int
    unanswered: int
    """Left NULL."""


def fill(
    model: Model,
    selection: Selection,
    into: str,
    label: str | None,
    min_probability: float | None,
    probability_into: str | None,
) -> Filled:
    taught_by = model.require().label_columns
    rows = SelectedRows(model, selection)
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
    for known in summary.label_sizes(model):
        table.convert(target, known)  # fail before the first batch is written

    filled = unanswered = 0
    for page in rows.pages([], target.is_(None)):
        ids = defaultdict(list)
        texts = (from_columns(cells) for _, *cells in page)
        for found, answer in zip(
            page, answers.classify_many(model, texts, min_probability), strict=True
        ):
            ids[answer.label or ""].append(found[0])
        unanswered += len(ids.pop("", []))
        with rows.database.writing() as writer:
            for guess, its_ids in ids.items():
                value = table.convert(target, guess)
                filled += table.fill(writer.connection, target, value, its_ids)
    return Filled(filled, unanswered)
