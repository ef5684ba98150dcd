"""Read an export, or a mongoexport of the classic collection, as tallies. Knows no database."""

import os
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

from sqlnb import formats
from sqlnb.errors import InputError
from sqlnb.learn.scratch import Scratch
from sqlnb.learn.tally import Tally
from sqlnb.lessons import Lesson, labels_taught, tokens_json
from sqlnb.manage.export import VERSION, check_file
from sqlnb.methods import EVERY, check_method, formula_of
from sqlnb.predict.confidence import check_fit
from sqlnb.settings import Settings
from sqlnb.text.example import check_example
from sqlnb.text.record import MAX_FIELD_NAME, check_mapping
from sqlnb.text.tokenizers import TOKENIZERS, stored_tokenizer
from sqlnb.values import MAX_TOTAL, MAX_WEIGHT, check_count, check_name, check_source

_ADJUSTMENTS_AT_ONCE = 200_000
_MOST_ADJUSTMENT = 1e9


class ExportFile:
    """The attributes are complete once `tallies` has been read to its end."""

    def __init__(self, path: str | os.PathLike[str] | IO[bytes]) -> None:
        check_file(path, "read")
        self._path = path
        self.name = os.fspath(path) if isinstance(path, str | os.PathLike) else "The file"
        self.settings = Settings(TOKENIZERS["words"], "ratio")
        self.calibration: dict[str, Any] = {}
        self.label_columns: dict[str, str] = {}
        self.clocks: dict[str, tuple[float, int]] = {}  # each label's bias and `taught_at`
        self.adjustments: Scratch[list[tuple[str, str, float]]] = Scratch()
        self._page: list[tuple[str, str, float]] = []
        self._unclaimed: dict[str, int] = {}  # a label's documents go with its first token
        self._unbacked: Counter[str] = Counter()  # documents less tokens: each gave at least one
        self._tally = Tally()

    def tallies(self) -> Iterator[Tally]:
        if not isinstance(self._path, str | os.PathLike) and self._path.seekable():
            at = self._path.tell()
            self._path.seek(at if at < self._path.seek(0, os.SEEK_END) else 0)  # `export` filled it
        lines = formats.json_lines(self._path)
        first = next(lines, None)
        if first is None or not isinstance(first[1], dict) or not {"format", "categ"} & {*first[1]}:
            raise InputError(f"{self.name} is neither a sqlnb export nor a mongoexport of counts.")
        is_classic, has_ended = "categ" in first[1], False
        for before, (number, line) in enumerate(chain([first], lines)):
            try:
                if has_ended:
                    raise InputError("The export goes on after its end line.")
                if is_classic:
                    self._read_classic(line)
                elif before == 0:
                    self._read_header(line)
                elif has_ended := "end" in line:
                    if line["end"] != before or any(self._unclaimed.values()) or +self._unbacked:
                        raise InputError("Lines of the export are missing, repeated or altered.")
                else:
                    self._read(line)
            except InputError as error:
                raise InputError(f"{self.name}, line {number}: {error}") from None
            except (KeyError, TypeError, AttributeError, ValueError):
                raise InputError(f"{self.name}, line {number}: not a valid record.") from None
            if before % 1000 == 0 and self._tally.is_full():
                yield self._tally
                self._tally = Tally()
        if not is_classic and not has_ended:
            raise InputError(f"{self.name} is truncated: its end line is missing. Export it again.")
        if self._page:
            self.adjustments.append(self._page)
        yield self._tally

    def _read_header(self, header: dict[str, Any]) -> None:
        if header["format"] != "sqlnb" or header["version"] not in range(1, VERSION + 1):
            raise InputError(
                f"This sqlnb reads the format up to version {VERSION}; install a newer one."
            )
        base, multilabel = header.get("base"), header.get("multilabel", False) is True
        formula_of(header["method"], multilabel)
        self.settings = Settings(
            stored_tokenizer(header["tokenizer"], header["tokenizer_version"]),
            header["method"],
            multilabel,
            tuple(n and check_name(n, "field", MAX_FIELD_NAME) for n in header.get("fields", [])),
            None if base is None else check_name(base, "base model's name"),
        )
        for method, numbers in header["calibration"].items():
            self.calibration[check_method(method)] = check_fit(numbers)
        for table, column in header["label_columns"].items():
            self.label_columns[check_source(table)] = check_name(column, "column")

    def _read(self, line: dict[str, Any]) -> None:
        if "token" in line:
            token = self._add_token(line["token"], line["counts"])
            for label, adjustment in line.get("adjustments", {}).items():
                self._page.append((token, label, _weight(adjustment)))
            if len(self._page) >= _ADJUSTMENTS_AT_ONCE:
                self.adjustments.append(self._page)
                self._page = []
        elif "id" in line:
            self._add_document(line)
        else:
            number = check_count(line["documents"], "number of documents", most=MAX_TOTAL)
            is_hidden = self.settings.multilabel and line["label"] == EVERY
            label = EVERY if is_hidden else check_name(line["label"], "label")
            self._unclaimed[label] = self._unclaimed.get(label, 0) + number
            self._unbacked[label] += number
            if "bias" in line:
                clock = check_count(line["taught_at"], "time of teaching", most=MAX_TOTAL)
                self.clocks[label] = _weight(line["bias"]), clock

    def _read_classic(self, line: dict[str, Any]) -> None:
        found = {label: n for label, value in line["categ"].items() if (n := _mongo_number(value))}
        for label in found:  # it has no document counts; one each gives equal priors
            self._unclaimed.setdefault(check_name(label, "label"), 1)
        self._add_token(line["_id"], found)

    def _add_token(self, token: str, by_label: dict[str, int]) -> str:
        token, tally = check_name(token, "token"), self._tally.counts
        for label, number in by_label.items():
            tally.tokens[label][token] += check_count(number, "count", 1, MAX_TOTAL)
            if self.settings.multilabel and number > by_label[EVERY]:
                raise InputError("A tag has more of a token than all documents together.")
            tally.documents[label] += self._unclaimed[label]
            self._unclaimed[label] = 0
            self._unbacked[label] -= number
        return token

    def _add_document(self, line: dict[str, Any]) -> None:
        _, label, id, date = check_example(("", line["label"], line["id"], line["date"]))
        key, tokens = (check_source(line["source"]), str(id)), check_mapping(line["tokens"])
        if key in self._tally.lessons or not tokens or date is None:
            raise InputError(f"The document {id!r} is repeated or incomplete.")
        self._tally.lesson_counts += len(tokens)
        self._tally.lessons[key] = Lesson(
            labels_taught(label, self.settings.multilabel),
            check_count(line["weight"], "weight", 1, MAX_WEIGHT),
            tokens_json(tokens),
            "" if line["digest"] == "" else check_name(line["digest"], "digest"),
            date,
        )


def _weight(value: Any) -> float:
    if not abs(value) < _MOST_ADJUSTMENT:
        raise InputError("A weight is out of range.")
    return float(value)


def _mongo_number(value: Any) -> Any:
    """mongoexport writes 2 as 2, 2.0 or {"$numberLong": "2"}."""
    if isinstance(value, dict):
        (text,) = value.values()
        value = float(text)
    return int(value) if isinstance(value, float) and value.is_integer() else value
