"""Turn a record's fields into tokens. The result is part of the stored format.

Each value is first spelled in one way, so that it gives the same tokens from Python, from either
database and from a file.
"""

import hashlib
import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from decimal import Context, Decimal
from enum import Enum
from ipaddress import IPv4Address, IPv6Address
from numbers import Number
from uuid import UUID

from sqlnb.errors import InputError
from sqlnb.text.kinds import FIELD
from sqlnb.text.words import fold
from sqlnb.values import MAX_DOCUMENT

MAX_PART = 100  # characters of a name or a value; a longer one ends in a hash of the whole
LONGEST_AMOUNT = 9  # digits; a longer whole number is an account or a reference, and has no size

_PRINTABLE = Number | date | time | UUID | IPv4Address | IPv6Address
_SYNONYMS = {"true": "1", "false": "0", "nan": "", "infinity": "inf", "-infinity": "-inf"}
_GAPS = "[\\s\0-\x1f\ud800-\udfff]+"
_CURRENCY = " ?(?:r?[$]|[\xa2-\xa5\u20a0-\u20cf]) ?"
_SIGNED = r"([-+(]?) ?([0-9.,' ]*[0-9](?:e[-+][0-9]{1,2})?)([-)]?)"
_WITH_POINT = (
    r"(0?|[1-9][0-9]*|[1-9][0-9]{0,2}(?:(?:[,' ][0-9]{3})+|(?:,[0-9]{2})+,[0-9]{3}))"
    r"(?:\.([0-9]+))?(e.*)?"
)
_WITH_COMMA = r"(0|[1-9][0-9]*|[1-9][0-9]{0,2}(?:[.' ][0-9]{3})+)(?:,([0-9]+))?(e.*)?"
_NUMBER = r"-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?"
_MOMENT = r"[0-9]{4}-[0-9]{2}-[0-9]{2}([t ][0-9]{2}:.*)?"
_UUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_ACCOUNT = r"[0-9](?:[ -]?[0-9]){6,}"
_AS_A_FLOAT = Context(prec=15)  # SQLite holds a decimal as a float, which has 15 sure digits
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def spell(name: str, value: object) -> str:
    """The one spelling of a field's value, which is "" for a missing one."""
    text = as_string(name, value)
    if len(text) > MAX_DOCUMENT:
        raise InputError(
            f"The field {name!r} has {len(text):,} characters; the limit is {MAX_DOCUMENT:,}."
        )
    text = re.sub(_GAPS, " ", text.lower() if text.isascii() else fold(text)).strip()
    if len(text) > MAX_PART:
        return _shorten(text)
    if re.fullmatch(_UUID, text):
        return text.replace("-", "")  # as SQLite holds it
    if moment := _moment(text):
        return moment.isoformat(" ", "minutes").removesuffix(" 00:00")
    return _number(text) or _SYNONYMS.get(text, text)


def as_string(name: str, value: object) -> str:
    """A value as a file might hold it."""
    if isinstance(value, Enum):  # as SQLAlchemy and Django store it
        value = value.value if isinstance(value, str | int) else value.name
    if isinstance(value, str):
        return str.__str__(value)
    if is_missing(value):
        return ""
    if isinstance(value, bytes | bytearray | memoryview):
        return value.hex()
    if isinstance(value, timedelta):
        return str(value.total_seconds())
    if isinstance(value, int) and value.bit_length() > 3 * MAX_PART:
        return hex(value)  # `str` refuses a few thousand digits
    if isinstance(value, _PRINTABLE) or getattr(value, "shape", None) == ():  # NumPy's scalars
        return str(value)
    raise InputError(
        f"The field {name!r} must be a string, a number, a boolean, a date or None, "
        f"not {type(value).__name__}."
    )


def is_missing(value: object) -> bool:
    """None, or what NumPy and pandas have in its place."""
    return value is None or (
        type(value).__name__.startswith(("float", "NA", "NaT", "datetime64", "timedelta64"))
        and str(value) in ("nan", "<NA>", "NaT")
    )


def _shorten(text: str) -> str:
    whole = hashlib.blake2s(text.encode(), digest_size=6).hexdigest()
    return text if len(text) <= MAX_PART else f"{text[: MAX_PART - 15]}...{whole}"


def _moment(text: str) -> datetime | None:
    if not re.fullmatch(_MOMENT, text):
        return None
    try:
        moment = datetime.fromisoformat(text.upper())
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None


def _number(text: str) -> str | None:
    """Reads 1,234.50 and 1.234,50 alike. Where both readings fit, as in 1,234, the first wins."""
    signed = re.fullmatch(
        _SIGNED, re.sub(_CURRENCY, "", text, count=1).replace("−", "-").replace("’", "'")
    )
    if not signed or signed[1] + signed[3] not in ("", "+", "-", "()"):
        return None
    parts = re.fullmatch(_WITH_POINT, signed[2]) or re.fullmatch(_WITH_COMMA, signed[2])
    if not parts:
        return None
    whole, fraction = re.sub("[^0-9]", "", parts[1]) or "0", (parts[2] or "").rstrip("0")
    number = Decimal(f"{whole}.{fraction}{parts[3] or ''}")
    if abs(number.adjusted()) > MAX_PART // 2:
        return None
    digits = f"{_AS_A_FLOAT.normalize(number):f}" if fraction or parts[3] else whole
    return f"-{digits}" if number and signed[1] + signed[3] in ("-", "()") else digits


def field_tokens(spelled: Mapping[str, str], *, is_masked: bool = False) -> list[str]:
    """The tokens of fields whose values `spell` has spelled."""
    tokens = []
    for name, value in spelled.items():
        if moment := _moment(value):
            facts = [f" on a {_WEEKDAYS[moment.weekday()]}", f" on day {moment.day}"]
            facts.append(f" in month {moment.month}")
            facts += [f" in hour {moment.hour}"] if " " in value else []
        elif value:
            shown = re.sub(_ACCOUNT, _last_four, value) if is_masked else value
            facts = [f"={shown}", *_sizes(value)]
        else:
            continue
        start = FIELD + (name if len(name) <= MAX_PART else _shorten(name))
        tokens += [start + fact for fact in facts]
    return tokens


def _last_four(digits: re.Match[str]) -> str:
    return "*" + re.sub("[ -]", "", digits[0])[-4:]


def _sizes(value: str) -> list[str]:
    """A number's sign, and the ranges that hold it, which grow in steps of 2, 2.8 and 8 times."""
    number = re.fullmatch(_NUMBER, value)
    if not number or value == "0" or (len(number[1]) > LONGEST_AMOUNT and not number[2]):
        return []
    sign = "-" if value[0] == "-" else ""
    # floor(2 * log2(size)) in whole numbers, since `math.log2` may differ between machines.
    top, bottom = (part * part for part in Decimal(value).as_integer_ratio())
    halves = ((top << 400) // bottom).bit_length() - 401
    ranges = [(halves - halves % step, halves - halves % step + step) for step in (2, 3, 6)]
    return [
        " below 0" if sign else " above 0",
        *(f" from {sign}{_bound(low)} to {sign}{_bound(high)}" for low, high in ranges),
    ]


def _bound(halves: int) -> str:
    bound = 2.0 ** (halves // 2) * (1.4142 if halves % 2 else 1)
    return f"{bound:.0f}" if 100 <= bound < 1e9 else f"{bound:.3g}"
