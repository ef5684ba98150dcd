"""A labelled document, and the rule for labels that differ only in case."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple, TypeAlias, TypeGuard

from sqlnb.errors import InputError
from sqlnb.text.record import Document
from sqlnb.values import Id, as_moment, as_text, check_id, check_name

Labelling: TypeAlias = str | tuple[str, ...]
"""One label, or for a multilabel model any number."""


class Example(NamedTuple):
    """A labelled document. A plain tuple of the first two, three or four fields does as well."""

    text: Document
    label: Labelling
    id: Id | None = None
    date: datetime | None = None


def check_example(example: Any) -> Example:
    """An example with its label, id and date as they are stored."""
    if not isinstance(example, tuple | list):
        example = tuple(example) if _is_row(example) else ()
    if not 2 <= len(example) <= 4:
        raise InputError("An example must be (text, label), (text, label, id) or an Example.")
    text, label, id, date = Example(*example)
    if id is None and date is not None:
        raise InputError("A date is kept only for a document with an id; give it one.")
    if isinstance(label, str) or not _is_row(label):
        label = check_name(label, "label")
    else:
        label = tuple(sorted({check_name(name, "label") for name in label}))
    return Example(
        text, label, None if id is None else check_id(id), None if date is None else as_moment(date)
    )


def _is_row(value: object) -> TypeGuard[Iterable[Any]]:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def labels_of(label: Labelling, multilabel: bool) -> tuple[str, ...]:
    """An example's labels, if a model of this kind can take them."""
    if isinstance(label, str):
        return (label,)
    if len(label) != 1 and not multilabel:
        raise InputError(
            f"A document has {len(label)} labels, and the model takes one. For any number of "
            "labels, make a new model with multilabel=True or --multilabel."
        )
    return label


def label_of_cell(cell: object, multilabel: bool) -> Labelling | None:
    """The label in a cell of a table or data frame. None if it has none, and so teaches nothing.

    For a multilabel model a cell may be a list, or a JSON list as text; `[]` is no tags.
    """
    if multilabel and isinstance(cell, str) and cell.lstrip().startswith("["):
        with suppress(ValueError):
            cell = json.loads(cell)
    if isinstance(cell, Mapping):
        raise InputError("A label cannot be a JSON object.")
    if not _is_row(cell):
        return label if (label := as_text(cell)).strip() else None
    found = [label_of_cell(each, False) for each in cell]
    tags = tuple(sorted({check_name(tag, "label") for tag in found if tag is not None}))
    if multilabel:
        return tags
    return labels_of(tags, False)[0] if tags else None


def respellings(seen: Counter[str], known: Iterable[str]) -> dict[str, str]:
    """For labels that differ only in case: the model's spelling, else the commonest one."""
    known = sorted(known)
    preferred: dict[str, str] = {}
    for label in [*known, *sorted(seen, key=lambda label: (-seen[label], label))]:
        preferred.setdefault(label.casefold(), label)
    chosen = {label: preferred[label.casefold()] for label in seen.keys() - known}
    return {label: spelled for label, spelled in chosen.items() if label != spelled}


def respelled(labels: Iterable[str], spellings: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(sorted({spellings.get(label, label) for label in labels}))
