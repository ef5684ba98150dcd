"""What a document is: a text, a text with named fields, or a mapping of token to count."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from types import MappingProxyType
from typing import Any, TypeAlias

from sqlnb.errors import InputError
from sqlnb.text.fields import as_string, is_missing, spell
from sqlnb.values import as_text, check_counts, check_name

MAX_FIELD_NAME = 10_000  # characters: a survey's column is named by its whole question


class Record:
    """A text with named fields: categories, numbers, booleans and dates. None teaches nothing.

    >>> Record("SHELL 4411", amount=-4.2) == Record("SHELL 4411", amount="-4,20")
    True
    """

    __slots__ = ("_fields", "_spelled", "_text")

    def __init__(self, text: Any = ..., /, **fields: object) -> None:
        if text is ...:  # "text" names a field only when the text itself is given
            text = fields.pop("text", "")
        if not isinstance(text, str):
            if not is_missing(text):
                raise InputError(f"A record's text must be a string, not {type(text).__name__}.")
            text = ""
        for name in filter(None, fields):
            check_name(name, "field name", MAX_FIELD_NAME)
        self._text = str.__str__(text)
        self._fields = fields
        self._spelled = {name: spell(name, fields[name]) for name in sorted(fields)}

    @property
    def text(self) -> str:
        return self._text

    @property
    def fields(self) -> Mapping[str, object]:
        """The values as they were given, the missing ones too."""
        return MappingProxyType(self._fields)

    @property
    def spelled(self) -> Mapping[str, str]:
        """The values as sqlnb reads them, in order of name; a missing one is ""."""
        return MappingProxyType(self._spelled)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Record):
            return NotImplemented
        return (self.text, self.spelled) == (other.text, other.spelled)

    def __hash__(self) -> int:
        return hash((self._text, *self._spelled.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Record, self._text, **self._fields), ()

    def __repr__(self) -> str:
        if all(map(str.isidentifier, self._fields)):
            fields = "".join(f", {name}={value!r}" for name, value in self._fields.items())
        else:
            fields = f", **{self._fields!r}"
        return f"Record({self._text!r}{fields})"


Document: TypeAlias = str | Record | Mapping[str, int]


def from_columns(texts: Iterable[object], fields: Mapping[str, object] | None = None) -> Document:
    """The document that a row's text cells and field cells make."""
    text = "\n".join([cell if type(cell) is str else "\n".join(_lines(cell)) for cell in texts])
    return Record(text, **fields) if fields else text


def _lines(cell: object) -> Iterator[str]:
    """What a cell says. JSON gives its keys and values, without brackets, escapes or nulls."""
    waiting = [cell]
    while waiting:
        cell = waiting.pop()
        if isinstance(cell, Mapping):  # in order of key, since Postgres keeps no other
            for key in sorted(cell, key=str, reverse=True):
                waiting += [cell[key], key]
        elif isinstance(cell, list | tuple):
            waiting += reversed(cell)
        elif getattr(cell, "ndim", 0):  # a data frame holds a list as an array
            waiting.append(list(cell))  # type: ignore[call-overload]
        elif not is_missing(cell):
            yield as_text(bytes(cell) if isinstance(cell, memoryview) else cell)


def digest(document: Document) -> str:
    """Tells `sync` that a document is unchanged without tokenizing it."""
    if isinstance(document, str):
        content = document.encode("utf-8", "surrogatepass")
    elif isinstance(document, Record):
        given = {name: value for name, value in document.spelled.items() if value}
        if not given:
            return digest(document.text)
        content = b"\xff" + json.dumps([document.text, given]).encode()  # no text has this byte
    else:
        content = b"\xfe" + json.dumps(check_mapping(document), sort_keys=True).encode()
    return hashlib.blake2s(content, digest_size=12).hexdigest()


def size_of(document: Any) -> int:
    """About as many characters as the document has; a wrong type is refused when it is counted."""
    if isinstance(document, str):
        return len(document)
    if isinstance(document, Record):
        return len(document.text) + 40 * len(document.fields)
    return 8 * len(document) if isinstance(document, dict) else 1000


def as_stored(document: Document) -> dict[str, Any]:
    """A document as JSON that both databases can hold, for `from_stored` to read."""
    if isinstance(document, str):
        return {"text": _escape(document)}
    if isinstance(document, Record):
        fields = {name: _escape(as_string(name, value)) for name, value in document.fields.items()}
        return {"text": _escape(document.text), "fields": fields}
    return {"counts": check_mapping(document)}


def from_stored(stored: Mapping[str, Any]) -> Document:
    if "counts" in stored:
        return dict(stored["counts"])
    text = _unescape(stored["text"])
    if "fields" not in stored:
        return text
    return Record(text, **{name: _unescape(value) for name, value in stored["fields"].items()})


def _escape(text: str) -> str:
    return re.sub("[\0\\\\\ud800-\udfff]", lambda found: f"\\u{ord(found[0]):04x}", text)


def _unescape(text: str) -> str:
    return re.sub(r"\\u(....)", lambda found: chr(int(found[1], 16)), text)


def check_mapping(document: object) -> dict[str, int]:
    """The counts of a document that is neither a string nor a Record."""
    if not isinstance(document, Mapping):
        raise InputError(
            "A document must be a string, a Record or a mapping of token to count, "
            f"not {type(document).__name__}."
        )
    return check_counts(document)
