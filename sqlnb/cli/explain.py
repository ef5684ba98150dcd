"""The commands that show how a text is classified."""

import sys
from typing import Annotated

from typer import Argument, BadParameter, Option

from sqlnb import formats
from sqlnb.cli import options, views
from sqlnb.cli.options import Target
from sqlnb.cli.terminal import as_json, safe
from sqlnb.cli.typed_fields import Fields, TypedFields
from sqlnb.errors import InputError
from sqlnb.predict import leaning
from sqlnb.settings import Settings


def explain(
    target: Target,
    text: Annotated[
        str | None, Argument(help="The document; by default, the text or message piped in.")
    ] = None,
    label: Annotated[
        str | None, Option(help="Instead, list the tokens most telling of this label.")
    ] = None,
    fields: Fields = None,
    top: Annotated[int, Option(min=1, help="How many tokens to show.")] = 15,
    method: options.Method = None,
    base: options.Base = None,
) -> None:
    """Show the tokens for and against the leading labels."""
    given = (text is not None) + (label is not None)
    if given == 2 or (given == 0 and sys.stdin.isatty()):
        raise BadParameter("give either a TEXT or --label.")
    nb = target.trained(method, base=base)
    if label is not None:
        tokens = nb.explain_label(label, top=top)
        if target.json:
            print(as_json({"label": label, "tokens": tokens}))
        else:
            views.telling(tokens)
        return
    if text is not None and formats.is_data_file(text):
        raise InputError(f"{text} is a file. To explain what it holds, use: sqlnb explain < {text}")
    typed = TypedFields(fields, leaning.settings_in_use(nb.model).fields)
    document = (
        formats.single_document(formats.Hints(fields=typed.lacking)) if text is None else text
    )
    explanation = nb.explain(typed.added_to(document))
    if target.json:
        print(as_json(explanation))
    else:
        views.explanation(explanation, top, views.is_held_back(nb))


def sql(
    target: Target,
    text: Annotated[str, Argument(help="The document to score.")] = "your text here",
    fields: Fields = None,
    method: options.Method = None,
) -> None:
    """Print the query that scores a text, for sqlite3 or psql."""
    # Closing locks a SQLite file for a moment, so it must be over before a piped client begins.
    with target.open(method=method) as nb:
        typed = TypedFields(fields, (nb.settings() or Settings()).fields)
        statement = nb.sql(typed.added_to(text))
    if target.json:
        print(as_json({"sql": statement}))
    else:
        print("\n".join(map(safe, statement.split("\n"))) if sys.stdout.isatty() else statement)
