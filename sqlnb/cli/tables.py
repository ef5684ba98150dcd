"""The commands that follow a table of the host's."""

import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from threading import Event
from typing import Annotated, Any

from typer import BadParameter, Option

from sqlnb.classifier import Classifier
from sqlnb.cli import options
from sqlnb.cli.cores import cores
from sqlnb.cli.options import Target
from sqlnb.cli.terminal import as_json, counted, report, say
from sqlnb.follow import triggering
from sqlnb.follow.filling import Filled
from sqlnb.follow.syncing import Synced


@dataclass
class Teaching:
    """The options that `sync` and `watch` share."""

    table: Annotated[str, Option(help="The table or view to learn from.")]
    label_column: Annotated[str, Option(help="The column of labels; NULL teaches nothing.")]
    text_columns: Annotated[
        list[str] | None, Option("--text-column", help="The column of texts; repeat to join.")
    ] = None
    field_columns: Annotated[
        list[str] | None,
        Option(
            "--field-column",
            help="A column of categories, numbers or dates; repeat for more. By default, the "
            "fields that the model has learned from; '' for none.",
        ),
    ] = None
    id_column: Annotated[str, Option(help="The column of unique ids.")] = "id"
    date_column: options.DateColumn = None
    where: Annotated[
        str | None, Option(help="A SQL condition that a row must meet to be learned.")
    ] = None
    table_db: options.TableDb = None
    source: Annotated[
        str | None, Option(help="The name that the ids are stored under; by default the table's.")
    ] = None
    precision: Annotated[
        float | None,
        Option(min=0, max=1, help="Answer only where this share of the answers will be right."),
    ] = None
    allow_empty: Annotated[
        bool, Option("--allow-empty", help="If no row is labelled, do forget all of them.")
    ] = False
    multilabel: Annotated[
        bool, Option("--multilabel", help="A new model takes a JSON list or an array of labels.")
    ] = False
    base: options.Base = None
    tokenizer: options.Tokenizer = None
    method: options.Method = None

    def open(self, target: Target) -> Classifier:
        if not (self.text_columns or self.field_columns):
            raise BadParameter("name at least one --text-column.")
        return target.open(self.tokenizer, self.method, multilabel=self.multilabel, base=self.base)

    def arguments(self) -> dict[str, Any]:
        return {
            "id": self.id_column,
            "text": self.text_columns or [],
            "label": self.label_column,
            "fields": self.field_columns or None,
            "date": self.date_column,
            "where": self.where,
            "table_db": self.table_db,
            "source": self.source,
            "precision": self.precision,
            "allow_empty": self.allow_empty,
        }


def sync(target: Target, teaching: Teaching) -> None:
    """Make the model match a table.

    Learns new and edited rows, and forgets those that are gone. The app can go on writing.
    """
    with _warnings_shown(), cores() as executor:
        done = teaching.open(target).sync(teaching.table, **teaching.arguments(), executor=executor)
    report(target.json, done, _of_sync(done))


def watch(
    target: Target,
    teaching: Teaching,
    into: Annotated[
        str | None, Option(help="Answer each row in which this column is NULL, there.")
    ] = None,
    probability_into: Annotated[
        str | None, Option(help="A column for the probability of each answer.")
    ] = None,
    min_probability: options.MinProbability = None,
) -> None:
    """Keep learning from a table, and answer its new rows, until stopped.

    Syncs once, and then follows the changes that the table's triggers note. Add those first,
    with `sqlnb triggers`.
    """
    stop, is_first = Event(), True

    def tell(synced: Synced, filled: Filled) -> None:
        nonlocal is_first
        if is_first or synced.learned or synced.forgotten or filled.filled:
            sentences = [_of_sync(synced), *([_of_fill(filled)] if into else [])]
            report(target.json, asdict(synced) | asdict(filled), " ".join(sentences))
            sys.stdout.flush()
        is_first = False

    def interrupt(*_: object) -> None:
        if not stop.is_set():
            stop.set()
            raise KeyboardInterrupt  # which rolls back the turn that is under way

    before = signal.signal(signal.SIGTERM, interrupt)
    with suppress(KeyboardInterrupt), _warnings_shown():
        try:
            teaching.open(target).watch(
                teaching.table,
                **teaching.arguments(),
                into=into,
                probability_into=probability_into,
                min_probability=min_probability,
                stop=stop,
                report=tell,
            )
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN if stop.is_set() else before)


def triggers(
    target: Target,
    table: Annotated[str, Option(help="The table whose changes are to be noted.")],
    id_column: Annotated[
        str | None, Option(help="The column of unique ids; by default the primary key.")
    ] = None,
    sql: Annotated[
        bool, Option("--sql", help="Print the SQL for a migration, and change nothing.")
    ] = False,
    drop: Annotated[bool, Option("--drop", help="Remove the triggers.")] = False,
) -> None:
    """Add the triggers that let `watch` and `track` see every change to a table."""
    if sql:
        script = triggering.script(target.db, table, id=id_column, schema=target.schema, drop=drop)
        print(as_json({"sql": script}) if target.json else script.rstrip())
        return
    if drop:
        triggering.drop_triggers(target.db, table, schema=target.schema)
    else:
        triggering.add_triggers(target.db, table, id=id_column, schema=target.schema)
    sentence = f"The table {table!r} has {'no triggers of sqlnb' if drop else 'its triggers'}."
    report(target.json, {"table": table, "triggers": not drop}, sentence)


def fill(
    target: Target,
    nb: Classifier,
    table: str,
    *,
    id_column: str,
    text_columns: list[str],
    field_columns: list[str],
    label_column: str | None,
    into: str,
    probability_into: str | None,
    where: str | None,
    table_db: str | None,
    min_probability: float | None,
) -> None:
    """What `classify --table` does."""
    with _warnings_shown(), cores() as executor:
        done = nb.classify_table(
            table,
            id=id_column,
            text=text_columns,
            fields=field_columns or None,
            into=into,
            probability_into=probability_into,
            label=label_column,
            where=where,
            table_db=table_db,
            min_probability=min_probability,
            executor=executor,
        )
    report(target.json, done, _of_fill(done))


def _of_sync(done: Synced) -> str:
    skipped = f"; skipped {done.skipped:,} with no usable text or label" if done.skipped else ""
    return (
        f"Learned {counted(done.learned, 'row')}, forgot {done.forgotten:,} and left "
        f"{done.unchanged:,} unchanged{skipped}."
    )


def _of_fill(done: Filled) -> str:
    return f"Filled {counted(done.filled, 'row')}; {done.unanswered:,} got no answer."


class _Saying(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def _warnings_shown() -> Iterator[None]:
    logger, handler = logging.getLogger("sqlnb"), _Saying(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
