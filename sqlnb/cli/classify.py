"""The command that classifies texts, a file or a table."""

import sys
from collections.abc import Sequence
from itertools import tee
from typing import Annotated

from typer import Argument, BadParameter, Option

from sqlnb import formats
from sqlnb.classifier import Classifier
from sqlnb.cli import options, tables, views
from sqlnb.cli.cores import cores
from sqlnb.cli.layout import Layout
from sqlnb.cli.options import Target
from sqlnb.cli.shown import Shown
from sqlnb.cli.terminal import as_json, counted, progress, say
from sqlnb.cli.typed_fields import Fields, TypedFields
from sqlnb.errors import InputError
from sqlnb.predict import leaning
from sqlnb.store.connection.database import Database
from sqlnb.text.record import Document


def classify(
    target: Target,
    layout: Layout,
    texts: Annotated[
        list[str] | None,
        Argument(
            metavar="TEXT", help="Documents; by default, each line or message of standard input."
        ),
    ] = None,
    fields: Fields = None,
    top: Annotated[
        int | None, Option(min=1, help="Give so many labels, with probabilities.")
    ] = None,
    min_probability: options.MinProbability = None,
    method: options.Method = None,
    base: options.Base = None,
    input: Annotated[
        str | None, Option(metavar="FILE", help="Classify each row of a file.")
    ] = None,
    output: Annotated[
        str | None,
        Option(metavar="FILE", help="Write those rows to a .csv, .tsv, .jsonl, .xlsx or .parquet."),
    ] = None,
    table: Annotated[str | None, Option(help="Classify the rows of a table; needs --into.")] = None,
    into: Annotated[str | None, Option(help="The table's column to fill where it is NULL.")] = None,
    probability_into: Annotated[
        str | None, Option(help="The table's column for each answer's probability.")
    ] = None,
    id_column: Annotated[str, Option(help="The table's column of unique ids.")] = "id",
    where: options.Where = None,
    table_db: options.TableDb = None,
) -> None:
    """Print each document's label, or an empty line if there is none."""
    for is_wrong, remedy in (
        (sum(map(bool, (texts, input, table))) > 1, "give one of TEXT, --input and --table."),
        (output and not input, "--output needs --input."),
        (
            (into or probability_into or where) and not table,
            "--into, --probability-into and --where need --table.",
        ),
        (table and not (into and layout.text_columns), "--table needs --into and --text-column."),
        (top and table, "--top does not go with --table."),
        (fields and (input or table), "--field goes with a TEXT; for rows, use --field-column."),
        (
            not (input or table) and (layout.text_columns or layout.field_columns or layout.format),
            "for a file, use --input (- is standard input).",
        ),
        (
            not (texts or input or table) and sys.stdin.isatty(),
            "give a TEXT or --input, or pipe lines in.",
        ),
    ):
        if is_wrong:
            raise BadParameter(remedy)
    for text in filter(formats.is_data_file, texts or []):
        raise InputError(f"{text} is a file. To classify its rows, use --input {text}")
    nb = target.trained(method, base=base, cache=not (texts or input or table))
    settings = leaning.settings_in_use(nb.model)
    if top and input and not (base or settings.base):
        top = min(top, len(nb.labels()))
    shown = Shown(target.json, top, settings.multilabel)

    if table and into:
        tables.fill(
            target,
            nb,
            table,
            id_column=id_column,
            text_columns=layout.text_columns or [],
            field_columns=layout.field_columns or [],
            label_column=layout.label_column,
            into=into,
            probability_into=probability_into,
            where=where,
            table_db=table_db,
            min_probability=min_probability,
        )
    elif input:
        if output and Database(target.db).is_at(output):
            raise InputError(f"{output} is the database itself; choose another --output.")
        rows = formats.Rows(input, layout.hints(fields=settings.fields), say)
        _classify_file(nb, rows, output, min_probability, shown)
    else:
        typed = TypedFields(fields, settings.fields)
        batch: Sequence[Document]
        for batch in (
            [texts] if texts else formats.piped_documents(layout.hints(fields=typed.lacking))
        ):
            documents = map(typed.added_to, batch)
            # One at a time: a prediction that has been shown holds a score for every label.
            for answer in nb.classify_many(documents, min_probability=min_probability):
                sys.stdout.write(shown.line(answer) + "\n")
                if texts and len(texts) == 1 and not target.json and answer.reason:
                    say(views.no_answer(answer, min_probability is None and views.is_held_back(nb)))
            sys.stdout.flush()


def _classify_file(
    nb: Classifier, rows: "formats.Rows", output: str | None, threshold: float | None, shown: Shown
) -> None:
    shows_rows = output is None and sys.stdout.isatty()
    with progress(rows, rows, "Classifying", hidden=shows_rows) as read, cores() as executor:
        ahead, behind = tee(read)
        documents = (document for _, _, document in ahead)
        predictions = nb.classify_many(documents, min_probability=threshold, executor=executor)
        if shown.json and output is None:
            del behind
            for answer in predictions:
                print(shown.line(answer))
            return
        total = unanswered = 0
        with formats.write_answers(output, rows, shown.columns()) as write:
            for answer, (number, row, _) in zip(predictions, behind, strict=True):
                write(number, row, shown.cells(answer))
                total, unanswered = total + 1, unanswered + (answer.reason is not None)
    if shown.json:
        print(as_json({"rows": total, "unanswered": unanswered}))
    elif output:
        say(f"Wrote {counted(total, 'row')} to {output}; {unanswered:,} got no answer.")
