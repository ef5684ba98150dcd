"""What a document is: a text, a text with named fields, or a mapping of token to count."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from sqlnb.values import as_text


class Record:
    """A text with named fields: categories, numbers and booleans. None teaches nothing."""

    def __init__(self, text: str | None = "", /, **fields: object) -> None:
        self.text, self.fields = text or "", fields


Document: TypeAlias = str | Record | Mapping[str, int]


def from_columns(texts: Iterable[object], fields: Mapping[str, object] | None = None) -> Document:
    """The document that a row's text cells and field cells make."""
    text = "\n".join(map(as_text, texts))
    return Record(text, **fields) if fields else text


def digest(document: Document) -> str:
    """Tells `sync` that a document is unchanged without tokenizing it."""
    if not isinstance(document, str):
        return ""
    return hashlib.blake2s(document.encode("utf-8", "surrogatepass"), digest_size=12).hexdigest()


def size_of(document: Any) -> int:
    """About as many characters as the document has; a wrong type is refused when it is counted."""
    if isinstance(document, str):
        return len(document)
    return 8 * len(document) if isinstance(document, dict) else 1000
