"""Export a model as JSON Lines and import one. docs/export.md defines the format."""

import math
import os
from collections import Counter
from collections.abc import Iterator
from itertools import chain, groupby
from operator import itemgetter
from typing import IO, Any

import orjson

from sqlnb import formats
from sqlnb.errors import InputError, ModelError
from sqlnb.learn import training
from sqlnb.learn.spool import Spool
from sqlnb.learn.tally import Lesson, Tally, tokens_json
from sqlnb.model import Model
from sqlnb.predict.prediction import Fit
from sqlnb.store import catalog, documents, labels, scans, upsert
from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Store
from sqlnb.store.group_by import Settings
from sqlnb.store.methods import check_method
from sqlnb.text.tokenizers import TOKENIZERS, stored_tokenizer
from sqlnb.values import (
    MAX_TOTAL,
    MAX_WEIGHT,
    as_moment,
    check_count,
    check_id,
    check_name,
    check_source,
)

VERSION = 1


def export(model: Model, file: str | os.PathLike[str] | IO[bytes]) -> None:
    if isinstance(file, str | os.PathLike):
        if model.database.is_at(file):
            raise InputError("That file is the database itself; export to another.")
        with formats.atomic_file(file) as opened:
            export(model, opened)
        return
    with model.inspecting() as (store, row):
        lines = 0
        for record in _records(store, row):
            file.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))
            lines += 1
    file.write(orjson.dumps({"end": lines}, option=orjson.OPT_APPEND_NEWLINE))


def _records(store: Store, row: ModelRow) -> Iterator[dict[str, Any]]:
    settings = ("name", "tokenizer", "tokenizer_version", "method", "calibration", "label_columns")
    yield {"format": "sqlnb", "version": VERSION} | {name: getattr(row, name) for name in settings}
    found = labels.by_name(store, row)
    for name, label in found.items():
        yield {"label": name, "documents": label.documents - label.documents_by_id}
    names = {label.id: name for name, label in found.items()}
    try:
        for token, rows in groupby(scans.all_counts(store, row), itemgetter(0)):
            if free := sorted((names[id], n - by_id) for _, id, n, by_id in rows if n > by_id):
                yield {"token": token, "counts": dict(free)}
    except KeyError:
        raise ModelError(f"Model {row.name!r} is damaged; run `sqlnb check`.") from None
    for (source, id), lesson in documents.everything(store, row):
        fields = lesson._asdict() | {"tokens": orjson.Fragment(lesson.tokens)}
        yield {"source": source, "id": id} | fields


def import_(model: Model, path: str | os.PathLike[str], *, merge: bool, replace: bool) -> None:
    if merge and replace:
        raise InputError("Choose one of merge and replace.")
    file = _File(path)
    spool = Spool(file.tallies())
    settings = file.settings
    if model.tokenizer and model.tokenizer != settings.tokenizer:
        raise ModelError(f"The file's model uses the tokenizer {settings.tokenizer.name!r}.")
    with model.learning(settings) as (store, row):
        if replace or not row.vocabulary:
            training.reset(store, row, settings)
            row.calibration = file.calibration
        elif not merge:
            raise ModelError(
                f"Model {model.name!r} exists. Import under another name with --model, "
                "or use --merge or --replace."
            )
        elif model.settings_of(row).tokenizer != settings.tokenizer:
            raise ModelError(
                f"Cannot merge: model {model.name!r} uses the tokenizer {row.tokenizer!r} "
                f"and the file {settings.tokenizer.name!r}."
            )
        row.label_columns = file.label_columns | row.label_columns
        for tally in spool:
            upsert.add(store, row, tally.counts, by_id=False)
            if documents.put(store, row, tally.lessons)[0]:
                raise ModelError(
                    f"Cannot merge: the file and model {model.name!r} hold documents with the "
                    "same ids. Forget them in one of the two."
                )
        catalog.save(store, row)


class _File:
    """An export, or a mongoexport of the classic collection, read as tallies."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = path
        self.settings = Settings(TOKENIZERS["words"], "ratio", "ratio")
        self.calibration: dict[str, Any] = {}
        self.label_columns: dict[str, str] = {}
        self._unclaimed: dict[str, int] = {}  # a label's documents go with its first token
        self._unbacked: Counter[str] = Counter()  # documents less tokens: each gave at least one
        self._tally = Tally()

    def tallies(self) -> Iterator[Tally]:
        lines = formats.json_lines(self._path)
        first = next(lines, None)
        if first is None or not isinstance(first[1], dict) or not {"format", "categ"} & {*first[1]}:
            raise InputError(f"{self._path} is neither a sqlnb export nor a mongoexport of counts.")
        is_classic, has_ended = "categ" in first[1], False
        for before, (line, record) in enumerate(chain([first], lines)):
            try:
                if has_ended:
                    raise InputError("The export goes on after its end line.")
                if is_classic:
                    self._read_classic(record)
                elif before == 0:
                    self._read_header(record)
                elif has_ended := "end" in record:
                    unclaimed = any(self._unclaimed.values())
                    if record["end"] != before or unclaimed or +self._unbacked:
                        raise InputError("Lines of the export are missing, repeated or altered.")
                else:
                    self._read(record)
            except InputError as error:
                raise InputError(f"{self._path}, line {line}: {error}") from None
            except (KeyError, TypeError, AttributeError, ValueError):
                raise InputError(f"{self._path}, line {line}: not a valid record.") from None
            if before % 1000 == 0 and self._tally.is_full():
                yield self._tally
                self._tally = Tally()
        if not is_classic and not has_ended:
            raise InputError(
                f"{self._path} is truncated: its end line is missing. Export it again."
            )
        yield self._tally

    def _read_header(self, header: dict[str, Any]) -> None:
        if header["format"] != "sqlnb" or header["version"] != VERSION:
            raise InputError(
                f"This sqlnb reads version {VERSION} of the format; install a newer one."
            )
        method = check_method(header["method"])
        tokenizer = stored_tokenizer(header["tokenizer"], header["tokenizer_version"])
        self.settings = Settings(tokenizer, method, method)
        for method, numbers in header["calibration"].items():
            fit = Fit(*map(float, Fit(**numbers)))
            if not (
                0 < fit.factor < math.exp(20) and abs(fit.exponent) < 9 and 0 <= fit.threshold <= 1
            ):
                raise InputError("The calibration is out of range.")
            self.calibration[check_method(method)] = fit._asdict()
        for table, column in header["label_columns"].items():
            self.label_columns[check_source(table)] = check_name(column, "column")

    def _read(self, record: dict[str, Any]) -> None:
        if "token" in record:
            self._add_token(record["token"], record["counts"])
        elif "id" in record:
            self._add_document(record)
        else:
            number = check_count(record["documents"], "number of documents", most=MAX_TOTAL)
            label = check_name(record["label"], "label")
            self._unclaimed[label] = self._unclaimed.get(label, 0) + number
            self._unbacked[label] += number

    def _read_classic(self, record: dict[str, Any]) -> None:
        found = {
            label: n for label, value in record["categ"].items() if (n := _mongo_number(value))
        }
        for label in found:  # it has no document counts; one each gives equal priors
            self._unclaimed.setdefault(check_name(label, "label"), 1)
        self._add_token(record["_id"], found)

    def _add_token(self, token: str, by_label: dict[str, int]) -> None:
        token, tally = check_name(token, "token"), self._tally.counts
        for label, number in by_label.items():
            tally.tokens[label][token] += check_count(number, "count", 1, MAX_TOTAL)
            tally.documents[label] += self._unclaimed[label]
            self._unclaimed[label] = 0
            self._unbacked[label] -= number

    def _add_document(self, record: dict[str, Any]) -> None:
        key = check_source(record["source"]), check_id(record["id"])
        tokens = self.settings.tokenizer.tokens(dict(record["tokens"].items()))
        if key in self._tally.lessons or not tokens:
            raise InputError(f"The document {key[1]!r} is repeated or empty.")
        self._tally.lesson_counts += len(tokens)
        self._tally.lessons[key] = Lesson(
            check_name(record["label"], "label"),
            check_count(record["weight"], "weight", 1, MAX_WEIGHT),
            tokens_json(tokens),
            "" if record["digest"] == "" else check_name(record["digest"], "digest"),
            as_moment(record["date"]),
        )


def _mongo_number(value: Any) -> Any:
    """mongoexport writes 2 as 2, 2.0 or {"$numberLong": "2"}."""
    if isinstance(value, dict):
        (text,) = value.values()
        value = float(text)
    return int(value) if isinstance(value, float) and value.is_integer() else value
