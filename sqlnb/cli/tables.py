"""The commands that follow a table of the host's."""

from typing import Annotated

from typer import BadParameter, Option

from sqlnb.classifier import Classifier
from sqlnb.cli import options
from sqlnb.cli.options import Target
from sqlnb.cli.terminal import counted, report


def sync(
    target: Target,
    table: Annotated[str, Option(help="The table or view to learn from.")],
    text_columns: Annotated[
        list[str], Option("--text-column", help="The column of texts; repeat to join.")
    ],
    label_column: Annotated[str, Option(help="The column of labels; NULL teaches nothing.")],
    id_column: Annotated[str, Option(help="The column of unique ids.")] = "id",
    date_column: options.DateColumn = None,
    where: options.Where = None,
    table_db: options.TableDb = None,
    source: Annotated[
        str | None, Option(help="For a view: the table that its ids belong to.")
    ] = None,
    tokenizer: options.Tokenizer = None,
    method: options.Method = None,
) -> None:
    """Make the model match a table.

    Learns new and edited rows, and forgets those that are gone.
    """
    done = target.open(tokenizer, method).sync(
        table,
        id=id_column,
        text=text_columns,
        label=label_column,
        date=date_column,
        where=where,
        table_db=table_db,
        source=source,
    )
    report(
        target.json,
        done,
        f"Learned {counted(done.learned, 'row')}, forgot {done.forgotten:,} and left "
        f"{done.unchanged:,} unchanged; skipped {done.skipped:,} with no text.",
    )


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
    if field_columns or probability_into:
        raise BadParameter("--table takes neither --field-column nor --probability-into yet.")
    done = nb.classify_table(
        table,
        id=id_column,
        text=text_columns,
        into=into,
        label=label_column,
        where=where,
        table_db=table_db,
        min_probability=min_probability,
    )
    sentence = f"Filled {counted(done.filled, 'row')}; {done.unanswered:,} got no answer."
    report(target.json, done, sentence)
