"""The commands that teach a model or make it unlearn."""

import sys
from collections.abc import Iterable
from dataclasses import replace as changed
from itertools import chain
from typing import Annotated

from typer import BadParameter, Option

from sqlnb.cli import options
from sqlnb.cli.cores import cores
from sqlnb.cli.layout import Layout
from sqlnb.cli.options import Target
from sqlnb.cli.terminal import counted, progress, report, say
from sqlnb.errors import InputError
from sqlnb.learn.training import Trained
from sqlnb.manage.summary import lopsided
from sqlnb.text.example import Example


def train(
    target: Target,
    layout: Layout,
    paths: options.Paths = None,
    label: options.Label = None,
    texts: options.Texts = None,
    id: Annotated[
        str | None, Option(help="An id for the one --text, to relabel or forget it by.")
    ] = None,
    id_column: options.IdColumn = None,
    date_column: options.DateColumn = None,
    source: Annotated[str, Option(help="Keep these ids apart from those of other files.")] = "",
    weight: options.Weight = 1,
    replace: Annotated[bool, Option("--replace", help="Swap the whole model for this.")] = False,
    tokenizer: options.Tokenizer = None,
    method: options.Method = None,
) -> None:
    """Learn labelled documents: all of them, or none.

    Reads CSV, TSV, JSON, JSON Lines, xlsx, fastText lines, mail and a folder per label.
    """
    if id is not None and len(texts or []) != 1:
        raise BadParameter(
            "it goes with one --text; for a file, use --id-column.", param_hint="--id"
        )
    if date_column and not id_column:
        raise BadParameter("it needs --id-column.", param_hint="--date-column")
    files = layout.examples(
        input_paths(paths, texts), label=label, id_column=id_column, date_column=date_column
    )
    nb = target.open(tokenizer, method)
    with (
        progress(chain(_given(texts, label, id), files), files, "Reading") as examples,
        cores() as executor,
    ):
        trained = nb.train_many(
            examples,
            weight=weight,
            source=source,
            replace=replace,
            ignore_case=label is None,
            executor=executor,
        )
    if paths and not (trained.learned or trained.skipped or files.unlabelled):
        raise InputError(f"There are no records in {', '.join(paths[:3])}; nothing was learned.")
    _report(target, "Learned", trained, files.unlabelled)
    if trained.learned:
        labels = nb.labels()
        if warning := lopsided(labels):
            say(warning)
        if len(labels) == 1:
            say("The model has one label so far; it answers once it has two.")
        if method and (stored := nb.model.require().method) != method:
            say(f"The model keeps its method, {stored}; change it with `sqlnb method {method}`.")


def untrain(
    target: Target,
    layout: Layout,
    paths: options.Paths = None,
    label: options.Label = None,
    texts: options.Texts = None,
    weight: options.Weight = 1,
) -> None:
    """Take back documents that were learned without ids."""
    files = layout.examples(input_paths(paths, texts), label=label)
    with progress(chain(_given(texts, label, None), files), files, "Reading") as examples:
        trained = target.open().untrain_many(examples, weight=weight, ignore_case=label is None)
    _report(target, "Unlearned", trained, files.unlabelled)


def forget(
    target: Target,
    ids: Annotated[
        list[str] | None, Option("--id", help="A document's id; may be repeated.")
    ] = None,
    before: Annotated[
        str | None, Option(metavar="DATE", help="Every document dated earlier.")
    ] = None,
    source: Annotated[
        str | None, Option("--source", "--table", help="The table or source that they came from.")
    ] = None,
) -> None:
    """Unlearn documents that were given ids, exactly."""
    if not ids and before is None:
        raise BadParameter("give --id or --before.")
    known = target.existing().forget(*ids or [], before=before, source=source)
    report(target.json, {"forgotten": known}, f"Forgot {counted(known, 'document')}.")
    if ids and known < len(set(ids)):
        say("Not every id was known. Ids that came from a table need --table, with its exact name.")


def input_paths(paths: list[str] | None, texts: list[str] | None = None) -> list[str]:
    if not paths and not texts and sys.stdin.isatty():
        raise BadParameter("give a file or a folder, or pipe documents in.")
    return paths or ([] if texts else ["-"])


def _given(texts: list[str] | None, label: str | None, id: str | None) -> Iterable[Example]:
    if texts and label is None:
        raise BadParameter("it needs --label.", param_hint="--text")
    return [Example(text, (label or "").strip(), id) for text in texts or []]


def _report(target: Target, verb: str, trained: Trained, unlabelled: int) -> None:
    sentence = (
        f"{verb} {counted(trained.learned, 'document')} of {counted(len(trained.labels), 'label')}"
    )
    if 0 < len(trained.labels) <= 6:
        sentence += f" ({', '.join(f'{label}: {n:,}' for label, n in trained.labels.items())})"
    reasons = {"no text": trained.skipped, "no label": unlabelled}
    if skips := " and ".join(f"{n:,} with {reason}" for reason, n in reasons.items() if n):
        sentence += f"; skipped {skips}"
    report(target.json, changed(trained, skipped=trained.skipped + unlabelled), f"{sentence}.")
