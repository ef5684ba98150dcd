"""Write a model as JSON Lines. docs/export.md defines the format."""

import io
import os
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import IO, Any

import orjson

from sqlnb import formats
from sqlnb.errors import InputError, ModelError
from sqlnb.model import Model
from sqlnb.store import documents, labels, scans
from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Store

VERSION = 2
_HEADER = ("name", "tokenizer", "tokenizer_version", "method", "calibration", "label_columns")


def export(model: Model, file: str | os.PathLike[str] | IO[bytes]) -> None:
    check_file(file, "write")
    if isinstance(file, str | os.PathLike):
        if model.database.is_at(file):
            raise InputError("That file is the database itself; export to another.")
        with formats.atomic_file(file) as opened:
            export(model, opened)
        return
    with model.inspecting() as (store, row):
        lines = 0
        try:
            for line in _lines(store, row):
                file.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
                lines += 1
        except KeyError:
            raise ModelError(f"Model {row.name!r} is damaged; run `sqlnb check`.") from None
    file.write(orjson.dumps({"end": lines}, option=orjson.OPT_APPEND_NEWLINE))


def check_file(file: object, method: str) -> None:
    is_binary = hasattr(file, method) and not isinstance(file, io.TextIOBase)
    if not is_binary and not isinstance(file, str | os.PathLike):
        raise InputError(f"Give a path, or a file opened as binary, not {type(file).__name__}.")


def _lines(store: Store, row: ModelRow) -> Iterator[dict[str, Any]]:
    yield {
        "format": "sqlnb",
        "version": VERSION,
        **{name: getattr(row, name) for name in _HEADER},
        "multilabel": bool(row.multilabel),
        "fields": row.fields,
        "base": row.base or None,
    }
    found = labels.by_name(store, row)
    for name, label in found.items():
        line = {"label": name, "documents": label.documents - label.documents_by_id}
        stepped = {"bias": round(label.bias, 6), "taught_at": label.taught_at}
        yield line | stepped if label.bias or label.taught_at else line
    names = {label.id: name for name, label in found.items()}
    for token, rows in groupby(scans.all_counts(store, row), itemgetter(0)):
        free, adjustments = {}, {}
        for _, label_id, count, by_id, adjustment in rows:
            if count > by_id:
                free[names[label_id]] = count - by_id
            if adjustment:
                adjustments[names[label_id]] = round(adjustment, 6)
        if free or adjustments:
            line = {"token": token, "counts": dict(sorted(free.items()))}
            yield line | {"adjustments": dict(sorted(adjustments.items()))} if adjustments else line
    for (source, id), (its_labels, weight, tokens, digest, date) in documents.everything(
        store, row
    ):
        yield {
            "source": source,
            "id": id,
            "label": its_labels[1:] if row.multilabel else its_labels[0],
            "weight": weight,
            "tokens": orjson.Fragment(tokens),
            "digest": digest,
            "date": date,
        }
