"""The command that classifies texts, a file or a table."""

import sys
from collections.abc import Iterable, Iterator
from itertools import islice, tee
from typing import Annotated

from typer import Argument, BadParameter, Option

from sqlnb import formats
from sqlnb.classifier import Classifier
from sqlnb.cli import options, tables, views
from sqlnb.cli.cores import cores
from sqlnb.cli.layout import Layout
from sqlnb.cli.options import Target
from sqlnb.cli.terminal import as_json, counted, progress, safe, say
from sqlnb.errors import InputError
from sqlnb.predict.prediction import Prediction
from sqlnb.store.connection.database import Database


def classify(
    target: Target,
    layout: Layout,
    texts: Annotated[
        list[str] | None,
        Argument(metavar="TEXT", help="Documents; by default, each line of standard input."),
    ] = None,
    top: Annotated[
        int | None, Option(min=1, help="Print so many labels, with probabilities.")
    ] = None,
    min_probability: options.MinProbability = None,
    method: options.Method = None,
    input: Annotated[
        str | None, Option(metavar="FILE", help="Classify each row of a file.")
    ] = None,
    output: Annotated[
        str | None,
        Option(metavar="FILE", help="Write those rows to a .csv, .tsv, .jsonl or .xlsx."),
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
        (
            top and (table or output or (input and not target.json)),
            "--top does not add columns; use --json.",
        ),
        (
            not input and not table and (layout.text_columns or layout.format),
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
    nb = target.trained(method)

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
        _classify_file(
            nb,
            formats.Rows(input, layout.hints(), say),
            output,
            min_probability,
            target.json,
            top,
        )
    else:
        for lines in [texts] if texts else formats.piped_documents(layout.hints()):
            predictions = list(nb.classify_many(lines, min_probability=min_probability))
            print("\n".join(_lines(predictions, target.json, top)), flush=True)
            if texts and len(texts) == 1 and not target.json and predictions[0].reason:
                say(views.no_answer(predictions[0]))


def _classify_file(
    nb: Classifier,
    rows: "formats.Rows",
    output: str | None,
    threshold: float | None,
    json: bool,
    top: int | None,
) -> None:
    shows_rows = output is None and sys.stdout.isatty()
    with progress(rows, rows, "Classifying", hidden=shows_rows) as read, cores() as executor:
        ahead, behind = tee(read)
        texts = (text for _, _, text in ahead)
        predictions = nb.classify_many(texts, min_probability=threshold, executor=executor)
        if json and output is None:
            del behind
            for line in _lines(predictions, json, top):
                print(line)
            return
        total = unanswered = 0
        with formats.write_answers(output, rows, ["predicted_label", "probability"]) as write:
            for answer, (number, row, _) in zip(predictions, behind, strict=True):
                write(number, row, [answer.label, round(answer.probability, 4) or None])
                total, unanswered = total + 1, unanswered + (answer.label is None)
    if json:
        print(as_json({"rows": total, "unanswered": unanswered}))
    elif output:
        say(f"Wrote {counted(total, 'row')} to {output}; {unanswered:,} got no answer.")


def _lines(predictions: Iterable[Prediction], json: bool, top: int | None) -> Iterator[str]:
    for answer in predictions:
        if json:
            ranked = {
                name: dict(islice(getattr(answer, name).items(), top))
                for name in ("probabilities", "scores")
            }
            yield as_json(answer.as_dict() | ranked)
        elif top and answer.probabilities:
            best = [
                f"{safe(label)}\t{p:.3f}" for label, p in islice(answer.probabilities.items(), top)
            ]
            # The first field is always the answer, so an unsure line leaves it empty.
            yield "\t".join(best if answer.label else ["\t", *best])
        else:
            yield safe(answer.label or "")
