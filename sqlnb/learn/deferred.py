"""How a pending lesson is written down, so that any process can learn it.

The text is kept as it is: which tokenizer the model has cannot be asked without reading sqlnb's
tables in the host's transaction.
"""

from datetime import datetime
from typing import NamedTuple

import orjson

from sqlnb.settings import Wishes
from sqlnb.store.catalog import stamp
from sqlnb.store.connection.database import to_json
from sqlnb.text.example import Example, check_example, label_of_cell
from sqlnb.text.record import as_stored, from_stored
from sqlnb.values import as_moment

FORGET = "{}"


class Deferred(NamedTuple):
    example: Example  # its label is still a cell: only the model knows whether it takes several
    wishes: Wishes
    marks: dict[str, str]  # for the model's `label_columns`
    written: datetime


def write(example: Example, wishes: Wishes, marks: dict[str, str]) -> str:
    return to_json(
        {
            "document": as_stored(example.text),
            "label": example.label,
            "date": example.date and stamp(example.date),
            "wishes": wishes,
            "marks": marks,
            "written": stamp(),
        }
    )


def read(lesson: str, id: str) -> Deferred | None:
    """None for a lesson that forgets its id."""
    if not (found := orjson.loads(lesson)):
        return None
    date = found["date"] and as_moment(found["date"])
    example = Example(from_stored(found["document"]), found["label"], id, date)
    wishes = Wishes(**found["wishes"])
    return Deferred(example, wishes, found["marks"], as_moment(found["written"]))


def labelled(example: Example, multilabel: bool) -> Example | None:
    """The example with the label in its cell, checked. None if a model of this kind finds none."""
    label = label_of_cell(example.label, multilabel)
    return None if label is None else check_example(example._replace(label=label))
