"""The labels that a row's cells spell."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from sqlnb.errors import InputError
from sqlnb.formats.contents import Contents, Row, cell, items
from sqlnb.formats.detect.names import LISTS, last_word
from sqlnb.values import as_text, check_name

_SEPARATORS = "|;,"  # the least likely to be part of a label first
_SHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"}
_MISSING = _SHEET_ERRORS | {"NULL", r"\N"}  # as sheets and databases export it
_NAME_KEYS = ("name", "label", "title", "value")


def given_label(label: str | Sequence[str], multilabel: bool) -> Any:
    """What --label gives, as an example carries it. With several labels, "" stands for none."""
    labels = tuple(dict.fromkeys(map(_clean, [label] if isinstance(label, str) else label)))
    if multilabel:
        return tuple(filter(None, labels))
    if len(labels) > 1:
        raise InputError("A document has one label. To give it several, add --multilabel.")
    return check_name(labels[0], "label")


def row_label(row: Row, columns: list[str], multilabel: bool, separator: str | None) -> Any:
    """As an example carries it: a tuple of labels, or one label, which is "" for none."""
    value = row.get(columns[0])
    is_bare = separator == "" and len(columns) == 1 and type(value) is str and "[" not in value
    if is_bare and not multilabel:
        return _clean(value)  # the usual case, and several times sooner
    labels = _labels_in([cell(row, column) for column in columns], separator)
    if multilabel:
        return labels
    if len(labels) > 1:
        one = ", or give one --label-column by its position" if len(columns) > 1 else ""
        one += ". If that is one label, add --label-separator ''" if separator else ""
        raise InputError(
            f"A document has one label, but this has {', '.join(map(repr, labels[:5]))}. "
            f"To learn them all, train a model with --multilabel{one}."
        )
    return labels[0] if labels else ""


@lru_cache(maxsize=1024)
def _clean(text: str) -> str:
    """Trimmed, and composed: macOS writes an accent as a character of its own."""
    label = unicodedata.normalize("NFC", text.strip())
    return "" if not label or label in _MISSING else check_name(label, "label")


def _labels_in(values: list[Any], separator: str | None) -> tuple[str, ...]:
    """Each once. A value may be a list, or spell one; only a bare text is split."""
    found: list[Any] = []
    for value in values:
        if not isinstance(value, str):
            found += items(value)
        elif (listed := _spelled_list(value)) is not None:
            found += listed
        elif separator is None:  # the first rows had one label each
            found += re.split(f"[{_SEPARATORS}]", value)
        else:
            found += value.split(separator) if separator else [value]
    return tuple(dict.fromkeys(filter(None, map(_name, found))))


def find_separator(contents: Contents, columns: list[str], multilabel: bool) -> str | None:
    """What parts the labels within the first rows' cells: "" for nothing, None if it is open."""
    values = (cell(row, column) for row in contents.sample for column in columns)
    texts = {v.strip() for v in values if isinstance(v, str) and _spelled_list(v) is None}
    mark = next((mark for mark in _SEPARATORS if mark in "".join(texts)), None)
    if multilabel:
        return mark
    # "Food, drink" is one label, unless the column is called "tags" and "Food" is one too.
    if mark and last_word(columns[0]) in LISTS:
        pieces = {piece.strip() for text in texts if mark in text for piece in text.split(mark)}
        return mark if pieces & texts else ""
    return ""


def _spelled_list(text: str) -> list[Any] | None:
    """As JSON or pandas writes a list into a cell."""
    if len(text) < 100_000 and re.fullmatch(r"""\s*\[\s*+(?:["'\d{].*)?\]\s*""", text, re.DOTALL):
        import ast
        import json

        # NumPy leaves out the commas, and Python would join such texts into one.
        if re.fullmatch(r"\[[\d\s]*\]", text := text.strip()):
            return text[1:-1].split()
        for parse, spelling in (
            (json.loads, text),
            (ast.literal_eval, re.sub(r"'\s+'", "','", text)),
        ):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return listed if isinstance(listed := parse(spelling), list) else None
    return None


def _name(value: Any) -> str:
    """An object stands for its name, as trackers write a label."""
    if isinstance(value, dict):
        value = next((value[key] for key in _NAME_KEYS if key in value), value)
    if isinstance(value, list | dict):
        raise InputError(
            "The label is a list or an object. Give the path to its name, "
            "as in --label-column fields.team.name."
        )
    return _clean(as_text(value))
