"""What sqlnb accepts as a document, a label or an id, and the limits on each."""

import re
from collections.abc import Mapping
from datetime import UTC, date, datetime
from decimal import Decimal
from numbers import Real
from typing import TypeAlias
from uuid import UUID

from sqlnb.errors import InputError

MAX_DOCUMENT = 10_000_000  # characters: three times War and Peace
MAX_NAME = 500  # characters; with MAX_SOURCE, fits a Postgres index entry of 2,704 bytes
MAX_SOURCE = 130
MAX_COUNT = 10**9  # of one token in one document
MAX_WEIGHT = 10**6
MAX_TOTAL = 10**15  # of all tokens under one label: exact as a float, far from overflow

Id: TypeAlias = str | int | UUID

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def check_name(name: object, kind: str, limit: int = MAX_NAME) -> str:
    """Return `name` if both databases can store it exactly; `kind` names it in the error."""
    if not isinstance(name, str):
        raise InputError(f"The {kind} must be a string, not {type(name).__name__}.")
    if not name:
        raise InputError(f"The {kind} is empty.")
    if len(name) > limit:
        raise InputError(
            f"The {kind} {name[:30]!r}... has {len(name):,} characters; the limit is {limit}."
        )
    if _UNSTORABLE.search(name):
        raise InputError(f"The {kind} {name!r} holds a NUL or a lone surrogate; remove it.")
    return str.__str__(name)  # a plain str, also from an enum member or a NumPy string


def check_source(source: object) -> str:
    return "" if source == "" else check_name(source, "source", MAX_SOURCE)


def check_share(share: object, kind: str) -> float:
    if isinstance(share, bool) or not isinstance(share, Real) or not 0 <= float(share) <= 1:
        raise InputError(f"The {kind} must be a number from 0 to 1, not {share!r}.")
    return float(share)


def check_count(count: object, kind: str, least: int = 0, most: int = MAX_COUNT) -> int:
    if isinstance(count, bool) or not hasattr(count, "__index__"):
        raise InputError(f"The {kind} must be a whole number, not {count!r}.")
    number: int = count.__index__()
    if not least <= number <= most:
        raise InputError(f"The {kind} must be between {least} and {most:,}.")
    return number


def check_counts(counts: Mapping[str, int]) -> dict[str, int]:
    """A mapping's tokens and counts as they are stored, without those that count zero."""
    numbers = counts.values()
    if (  # the usual case, checked many times sooner all at once
        set(map(type, counts)) == {str}
        and set(map(type, numbers)) == {int}
        and 0 < min(numbers) <= max(numbers) <= MAX_COUNT
        and 0 < min(map(len, counts)) <= max(map(len, counts)) <= MAX_NAME
        and not _UNSTORABLE.search("".join(counts))
    ):
        return dict(counts)
    return {
        check_name(token, "token"): number
        for token, count in counts.items()
        if (number := check_count(count, f"count of {token!r}"))
    }


def check_id(id: object) -> str:
    """An id as it is stored: 42 and "42" are one id."""
    if isinstance(id, bool) or not (isinstance(id, str | UUID) or hasattr(id, "__index__")):
        raise InputError(f"An id must be a string, an integer or a UUID, not {id!r}.")
    return check_name(str(id), "id")


def as_text(cell: object) -> str:
    """A cell of a file or table as the text that it shows: 42.0 is "42", and None is ""."""
    if isinstance(cell, str):
        return cell
    if cell is None or cell != cell:  # NaN is how data frames spell a missing value
        return ""
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, float | Decimal) and -1e16 < cell < 1e16 and cell == int(cell):
        return str(int(cell))
    return str(cell)


def as_moment(value: object) -> datetime:
    """A date, a datetime or ISO 8601 text as a moment in UTC, the zone of one that names none."""
    try:
        if isinstance(value, date):
            value = value.isoformat()
        if isinstance(value, str):
            moment = datetime.fromisoformat(value.strip())
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        pass
    raise InputError(f"{value!r} is not a date; write it like 2026-03-31 or 2026-03-31T09:30.")
