"""The commands that teach a model or make it unlearn."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace as changed
from itertools import chain
from typing import Annotated

from typer import BadParameter, Option

from sqlnb import formats
from sqlnb.cli import figures, options
from sqlnb.cli.cores import cores
from sqlnb.cli.layout import Layout, input_paths
from sqlnb.cli.options import Target
from sqlnb.cli.terminal import confirm, counted, progress, report, say
from sqlnb.cli.typed_fields import Fields, TypedFields
from sqlnb.errors import InputError
from sqlnb.learn.training import Trained
from sqlnb.manage.summary import lopsided
from sqlnb.predict.confidence import stored_fit
from sqlnb.settings import Settings
from sqlnb.text.example import Example

Labels = Annotated[
    list[str] | None,
    Option("--label", help="Give every document this label; repeat it for a multilabel model."),
]


def train(
    target: Target,
    layout: Layout,
    paths: options.Paths = None,
    labels: Labels = None,
    texts: options.Texts = None,
    fields: Fields = None,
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
    multilabel: Annotated[
        bool, Option("--multilabel", help="A new model takes any number of labels a document.")
    ] = False,
    base: options.Base = None,
    precision: Annotated[
        float | None,
        Option(min=0, max=1, help="From now on, answer only where this share of answers is right."),
    ] = None,
) -> None:
    """Learn labelled documents: all of them, or none.

    Reads CSV, TSV, JSON, JSON Lines, xlsx, Parquet, fastText lines, mail and a folder per label.
    """
    if id is not None and len(texts or []) != 1:
        raise BadParameter(
            "it goes with one --text; for a file, use --id-column.", param_hint="--id"
        )
    if date_column and not id_column:
        raise BadParameter("it needs --id-column.", param_hint="--date-column")
    nb = target.open(tokenizer, method, multilabel=multilabel, base=base)
    stored = nb.settings() or Settings()
    settings = stored._replace(
        multilabel=multilabel or stored.multilabel, fields=() if replace else stored.fields
    )
    given = _given(texts, labels, fields, id, settings)
    files = layout.examples(
        input_paths(paths, texts),
        label=labels or None,
        id_column=id_column,
        date_column=date_column,
        multilabel=settings.multilabel,
        fields=settings.fields,
    )
    with (
        progress(_or_refused(chain(given, files), files, paths), files, "Reading") as examples,
        cores() as executor,
    ):
        trained = nb.train_many(
            examples,
            weight=weight,
            source=source,
            replace=replace,
            ignore_case=not labels,
            executor=executor,
            precision=precision,
        )
    _report(target, "Learned", trained, files.skipped)
    if precision and (row := nb.model.find()):
        say(figures.promise(stored_fit(row.calibration, row.method)))
    if trained.learned:
        sizes = nb.labels()
        if not settings.multilabel and (warning := lopsided(sizes)):
            say(warning)
        if len(sizes) == 1 and not settings.multilabel and not nb.model.require().base:
            say("The model has one label so far; it answers once it has two.")
        if method and (kept := nb.model.require().method) != method:
            say(f"The model keeps its method, {kept}; change it with `sqlnb method {method}`.")


def untrain(
    target: Target,
    layout: Layout,
    paths: options.Paths = None,
    labels: Labels = None,
    texts: options.Texts = None,
    fields: Fields = None,
    weight: options.Weight = 1,
) -> None:
    """Take back documents that were learned without ids."""
    nb = target.open()
    settings = nb.settings() or Settings()
    given = _given(texts, labels, fields, None, settings)
    files = layout.examples(
        input_paths(paths, texts),
        label=labels or None,
        multilabel=settings.multilabel,
        fields=settings.fields,
    )
    with progress(_or_refused(chain(given, files), files, paths), files, "Reading") as examples:
        trained = nb.untrain_many(examples, weight=weight, ignore_case=not labels)
    _report(target, "Unlearned", trained, files.skipped)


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
    yes: options.Yes = False,
) -> None:
    """Unlearn documents that were given ids, exactly: some, or all of one source."""
    if not ids and before is None:
        if not source:
            raise BadParameter("give --id, --before or --source.")
        confirm(f"Forget every document that came from {source!r}?", yes)
    known = target.existing().forget(*ids or [], before=before, source=source)
    report(target.json, {"forgotten": known}, f"Forgot {counted(known, 'document')}.")
    if ids and known < len(set(ids)):
        say("Not every id was known. Ids that came from a table need --table, with its exact name.")


def _given(
    texts: list[str] | None,
    labels: list[str] | None,
    fields: list[str] | None,
    id: str | None,
    settings: Settings,
) -> list[Example]:
    if texts and not labels:
        raise BadParameter("it needs --label.", param_hint="--text")
    if fields and not texts:
        raise BadParameter(
            "it goes with --text; for a file, use --field-column.", param_hint="--field"
        )
    if not (texts and labels):
        return []
    documents = list(map(TypedFields(fields, settings.fields, learning=True).added_to, texts))
    settings.check_fields(documents[0])
    label = formats.given_label(labels, settings.multilabel)
    return [Example(document, label, id) for document in documents]


def _or_refused(
    examples: Iterable[Example], files: "formats.Examples", paths: list[str] | None
) -> Iterator[Example]:
    """Files that give no example at all are a mistake. An empty pipe is only a quiet day."""
    blank = count = 0
    for count, example in enumerate(examples, 1):  # noqa: B007
        blank += isinstance(example.text, str) and (not example.text or example.text.isspace())
        yield example
    if blank == count and (paths or files.skipped):
        skipped = files.skipped + Counter({"with no text": blank})
        where = ", ".join((paths or ["standard input"])[:3])
        if not skipped:
            raise InputError(f"There are no records in {where}; nothing was changed.")
        remedy = " Choose with --text-column." if blank else ""
        if files.unlabelled:
            remedy += " Fill the labels in, or choose with --label-column or --label."
        raise InputError(f"Every record in {where} was skipped: {_reasons(skipped)}.{remedy}")


def _reasons(skipped: Counter[str]) -> str:
    return " and ".join(f"{n:,} {reason}" for reason, n in skipped.items() if n)


def _report(target: Target, verb: str, trained: Trained, skipped: Counter[str]) -> None:
    sentence = (
        f"{verb} {counted(trained.learned, 'document')} of {counted(len(trained.labels), 'label')}"
    )
    if 0 < len(trained.labels) <= 6:
        sentence += f" ({', '.join(f'{label}: {n:,}' for label, n in trained.labels.items())})"
    if skipped := Counter({"with no text": trained.skipped}) + skipped:
        sentence += f"; skipped {_reasons(skipped)}"
    report(target.json, changed(trained, skipped=skipped.total()), f"{sentence}.")
