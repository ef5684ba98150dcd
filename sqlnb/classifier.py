"""The public object. Each method checks its arguments and hands over to the module that does it."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from datetime import date
from threading import Event
from typing import IO, Any, Self

from sqlnb.errors import InputError
from sqlnb.follow import filling, watching
from sqlnb.follow.filling import Filled
from sqlnb.follow.labelled_rows import LabelledRows
from sqlnb.follow.selection import Selection
from sqlnb.follow.syncing import Synced
from sqlnb.learn import training
from sqlnb.learn.training import Trained
from sqlnb.manage import audit, export, importing, reshape, summary
from sqlnb.manage.summary import Info
from sqlnb.measure import self_calibration, trials
from sqlnb.measure.calibration import Calibration
from sqlnb.measure.evaluation import MISTAKES, Evaluation
from sqlnb.model import Model
from sqlnb.predict import answers, explanation, single
from sqlnb.predict.explanation import Explanation, TellingToken
from sqlnb.predict.prediction import Prediction
from sqlnb.settings import Settings, Wishes
from sqlnb.store import printing
from sqlnb.store.connection.database import Database, Location
from sqlnb.text.example import check_example
from sqlnb.text.record import Document
from sqlnb.values import MAX_WEIGHT, Id, as_moment, check_count, check_id, check_share, check_source

_UUID = re.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Classifier:
    """One named model in a database.

    `db` is a SQLite path, a URL or an Engine, on which each call is one transaction; or a
    Connection or Session, whose transaction stays the caller's. `tokenizer`, `method` and
    `multilabel` are stored with a new model. Any method can score any model; another tokenizer
    is an error. `base` names a model to lean on while this one is young. `cache` keeps what was
    read in the process, and is never stale.

    >>> nb = Classifier(":memory:")
    >>> nb.train_many([("cheap pills offer", "spam"), ("team lunch friday", "ham")]).learned
    2
    >>> nb.classify("lunch on friday?").label
    'ham'
    """

    def __init__(
        self,
        db: Location,
        model: str = "default",
        *,
        tokenizer: str | None = None,
        method: str | None = None,
        schema: str | None = None,
        multilabel: bool | None = None,
        base: str | None = None,
        cache: bool = False,
    ) -> None:
        wishes = Wishes(tokenizer, method, multilabel, base)
        self.model = Model(Database(db, schema), model, wishes, cache=cache)

    def train(
        self,
        text: Document,
        label: str | Iterable[str],
        *,
        id: Id | None = None,
        weight: int = 1,
        date: date | str | None = None,
        source: str = "",
    ) -> Trained:
        """Learn a document `weight` times. With an `id`, it replaces what that id taught before."""
        example = check_example((text, label, id, date))
        trained, row = training.train_one(
            self.model, example, check_source(source), _weight(weight)
        )
        if id is not None:
            self_calibration.keep_promise(self.model, row)
        return trained

    def train_many(
        self,
        examples: Iterable[Sequence[Any]],
        *,
        weight: int = 1,
        source: str = "",
        replace: bool = False,
        ignore_case: bool = False,
        executor: Executor | None = None,
        precision: float | None = None,
    ) -> Trained:
        """Learn (text, label), (text, label, id) or (text, label, id, date): all of them or none.

        `replace` swaps the whole model. `ignore_case` makes one label of spellings that differ
        only in case. An `executor` does the counting, on as many cores as it has. Given a
        `precision`, the model answers from then on only where so many answers are right.
        """
        weight, source = _weight(weight), check_source(source)
        with self_calibration.afterwards(self.model, _precision(precision)) as sample:
            return training.train_many(
                self.model,
                sample.tap(_many(examples), weight),
                source,
                weight,
                replace=replace,
                ignore_case=ignore_case,
                executor=executor,
            )

    def untrain(self, text: Document, label: str | Iterable[str], *, weight: int = 1) -> Trained:
        """Take back a document that was learned without an id; an error if it never was."""
        return self.untrain_many([(text, label)], weight=weight)

    def untrain_many(
        self, examples: Iterable[Sequence[Any]], *, weight: int = 1, ignore_case: bool = False
    ) -> Trained:
        """Take back (text, label) pairs: all of them or none."""
        return training.untrain(
            self.model, _many(examples), _weight(weight), ignore_case=ignore_case
        )

    def forget(self, *ids: Id, before: date | str | None = None, source: str | None = None) -> int:
        """Unlearn documents by id, and those dated `before`; return how many the model knew.

        A table's ids need its name as `source`. With no `source`, `before` covers every source.
        Given only a `source`, all of its documents are forgotten.
        """
        source = None if source is None else check_source(source)
        keys = [(source or "", check_id(id)) for id in ids]
        if source:  # SQLite tables, and so their sources, hold a UUID without its dashes
            keys += [(source, id.replace("-", "")) for _, id in keys if _UUID.fullmatch(id)]
        moment = None if before is None else as_moment(before)
        return training.forget(self.model, keys, moment, source)

    def sync(
        self,
        table: str,
        *,
        id: str = "id",
        text: str | Sequence[str],
        label: str,
        fields: Sequence[str] | None = None,
        date: str | None = None,
        where: str | None = None,
        table_db: "Location | None" = None,
        source: str | None = None,
        precision: float | None = None,
        allow_empty: bool = False,
        executor: Executor | None = None,
    ) -> Synced:
        """Make the model hold exactly the table's labelled rows that meet the SQL in `where`."""
        selection = Selection(table, id, text, fields, where, table_db)
        source = None if source is None else check_source(source)
        precision = _precision(precision)
        rows = LabelledRows(self.model, selection, label, date, source)
        return rows.sync(precision, allow_empty, executor)

    def watch(
        self,
        table: str,
        *,
        id: str = "id",
        text: str | Sequence[str],
        label: str,
        fields: Sequence[str] | None = None,
        date: str | None = None,
        where: str | None = None,
        table_db: "Location | None" = None,
        source: str | None = None,
        precision: float | None = None,
        allow_empty: bool = False,
        into: str | None = None,
        probability_into: str | None = None,
        min_probability: float | None = None,
        stop: Event | None = None,
        report: watching.Report | None = None,
    ) -> None:
        """`sync` and fill `into`, then do so for each row that the table's triggers note.

        It runs until `stop` is set. After each round it calls `report(synced, filled)`.
        """
        plan = watching.Plan(
            Selection(table, id, text, fields, where, table_db),
            label,
            date,
            None if source is None else check_source(source),
            _precision(precision),
            allow_empty,
            into,
            probability_into,
            _threshold(min_probability),
        )
        watching.watch(self.model, plan, stop, report)

    def classify(self, text: Document, *, min_probability: float | None = None) -> Prediction:
        """Answer from the live counts. `min_probability` overrides a calibrated threshold."""
        return answers.classify(self.model, text, _threshold(min_probability))

    def classify_many(
        self,
        texts: Iterable[Document],
        *,
        min_probability: float | None = None,
        executor: Executor | None = None,
    ) -> Iterator[Prediction]:
        """Predictions in order, made lazily, a batch at a time."""
        threshold = _threshold(min_probability)
        return answers.classify_many(self.model, _many(texts), threshold, executor)

    def classify_table(
        self,
        table: str,
        *,
        id: str = "id",
        text: str | Sequence[str],
        into: str,
        fields: Sequence[str] | None = None,
        probability_into: str | None = None,
        label: str | None = None,
        where: str | None = None,
        table_db: "Location | None" = None,
        min_probability: float | None = None,
        executor: Executor | None = None,
    ) -> Filled:
        """Fill the column `into` where it is NULL, a batch a transaction.

        It may not be the `label` column, nor one that `sync` or `track` has learned from.
        """
        threshold = _threshold(min_probability)
        selection = Selection(table, id, text, fields, where, table_db)
        return filling.fill(
            self.model, selection, into, label, threshold, probability_into, executor
        )

    def explain(self, text: Document, *, top: int = 3) -> Explanation:
        """The prediction, and each token's part in the scores of the `top` labels."""
        return explanation.explain(self.model, text, check_count(top, "number of labels", 1))

    def explain_label(self, label: str, *, top: int = 20) -> list[TellingToken]:
        """The tokens most telling of a label."""
        return explanation.telling_tokens(
            self.model, label, check_count(top, "number of tokens", 1)
        )

    def evaluate(
        self,
        examples: Iterable[Sequence[Any]] | None = None,
        *,
        min_probability: float | None = None,
        ignore_case: bool = False,
        executor: Executor | None = None,
        mistakes: int | None = MISTAKES,
    ) -> Evaluation:
        """Measure the model on (text, label) pairs, by default on the documents that it stores.

        Those that it has learned are scored as if it had not. `mistakes=None` lists them all.
        """
        threshold, given = _threshold(min_probability), _many_or_none(examples)
        return trials.evaluate(self.model, given, threshold, ignore_case, executor, mistakes)

    def calibrate(
        self,
        examples: Iterable[Sequence[Any]] | None = None,
        *,
        precision: float | None = None,
        ignore_case: bool = False,
    ) -> Calibration:
        """Fit the probabilities, and store the threshold for a `precision`.

        A fit to examples stays as it is. One to the stored documents is renewed as the model grows.
        """
        given = _many_or_none(examples)
        return trials.calibrate(self.model, given, _precision(precision), ignore_case)

    def sql(self, text: Document = "") -> str:
        """The statement that scores this document, ready to run in a SQL client."""
        with self.model.inspecting() as (store, row):
            setup = self.model.setup_of(row)
            frequencies = single.Bag(setup, text).by_token()
            return printing.printable(store.sql, row, setup.formula, frequencies)

    def settings(self) -> Settings | None:
        """What is stored with the model; None if there is no model yet."""
        row = self.model.find()
        return row.settings() if row else None

    def info(self) -> Info:
        """The model's settings and size. Reads all of it; `labels` is cheap."""
        return summary.info(self.model)

    def labels(self) -> dict[str, int]:
        """Documents by label; empty if there is no model yet."""
        return summary.label_sizes(self.model)

    def rename_label(self, old: str, new: str) -> None:
        """Rename a label. If `new` exists, the two merge."""
        reshape.rename_label(self.model, old, new)

    def drop_label(self, label: str) -> None:
        """Remove a label and all that was learned under it."""
        reshape.drop_label(self.model, label)

    def set_method(self, method: str) -> int:
        """Store the method that scores the model when no other is asked for.

        For "adaptive", build the weights afresh from the stored documents, and return their number.
        """
        with self_calibration.afterwards(self.model):  # a precision goes with the model
            return reshape.set_method(self.model, method)

    def drop(self, *, missing_ok: bool = False) -> None:
        """Remove the model."""
        reshape.drop(self.model, missing_ok=missing_ok)

    def check(self) -> list[str]:
        """Where totals, vocabulary or stored documents differ from the counts; empty if nowhere."""
        return audit.check(self.model)

    def export(self, file: str | os.PathLike[str] | IO[bytes]) -> None:
        """Write the model as JSON Lines, to a path or a binary file."""
        export.export(self.model, file)

    def import_(
        self,
        path: str | os.PathLike[str] | IO[bytes],
        *,
        merge: bool = False,
        replace: bool = False,
    ) -> None:
        """Read an export, or a mongoexport of counts, into this model: all of it or none."""
        importing.import_(self.model, path, merge=merge, replace=replace)

    def close(self) -> None:
        """Close the connections that sqlnb opened. A later call opens new ones."""
        self.model.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<sqlnb.Classifier {self.model.name!r} in {self.model.database}>"


def _weight(weight: int) -> int:
    return check_count(weight, "weight", 1, MAX_WEIGHT)


def _threshold(probability: float | None) -> float | None:
    return None if probability is None else check_share(probability, "minimum probability")


def _precision(precision: float | None) -> float | None:
    return None if precision is None else check_share(precision, "precision")


def _many_or_none(items: Iterable[Any] | None) -> Iterable[Any] | None:
    return None if items is None else _many(items)


def _many(items: Iterable[Any]) -> Iterable[Any]:
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise InputError(f"Expected a list or iterator of documents, not {type(items).__name__}.")
    return items
