"""A labelled document, and the rule for labels that differ only in case."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from sqlnb.errors import InputError
from sqlnb.text.record import Document
from sqlnb.values import Id, as_moment, check_id, check_name


class Example(NamedTuple):
    """A labelled document. A plain tuple of the first two, three or four fields does as well."""

    text: Document
    label: str
    id: Id | None = None
    date: datetime | None = None


def check_example(example: Any) -> Example:
    """An example with its label, id and date as they are stored."""
    if not isinstance(example, tuple | list):
        is_row = isinstance(example, Iterable) and not isinstance(example, str | Mapping)
        example = tuple(example) if is_row else ()
    if not 2 <= len(example) <= 4:
        raise InputError("An example must be (text, label), (text, label, id) or an Example.")
    text, label, id, date = Example(*example)
    if id is None and date is not None:
        raise InputError("A date is kept only for a document with an id; give it one.")
    return Example(
        text,
        check_name(label, "label"),
        None if id is None else check_id(id),
        None if date is None else as_moment(date),
    )


def respellings(seen: Counter[str], known: Iterable[str]) -> dict[str, str]:
    """For labels that differ only in case: the model's spelling, else the commonest one."""
    known = sorted(known)
    preferred: dict[str, str] = {}
    for label in [*known, *sorted(seen, key=lambda label: (-seen[label], label))]:
        preferred.setdefault(label.casefold(), label)
    chosen = {label: preferred[label.casefold()] for label in seen.keys() - known}
    return {label: spelled for label, spelled in chosen.items() if label != spelled}
