"""The `sqlnb` command: parse, call the library, print."""

from typing import Annotated

import typer

from sqlnb.cli import classify, explain, learn, manage, measure
from sqlnb.cli.wiring import register

app = typer.Typer(rich_markup_mode=None, pretty_exceptions_enable=False, no_args_is_help=True)
labels = typer.Typer(rich_markup_mode=None)

register(app, learn.train, classify.classify, learn.sync, learn.forget, learn.untrain)
register(app, explain.explain, measure.evaluate, measure.calibrate)
register(app, manage.info, manage.models, manage.method, manage.drop, manage.export, manage.import_)
register(app, manage.check, manage.upgrade, explain.sql)
register(labels, manage.rename_label, name="rename")
register(labels, manage.drop_label, name="drop")
register(labels, manage.labels, as_default=True)
app.add_typer(labels, name="labels")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("sqlnb", version("sqlnb"))
        raise typer.Exit


@app.callback()
def _sqlnb(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """A naive Bayes text classifier that lives in your SQLite or Postgres database.

    Begin with `sqlnb train FILE`, then `sqlnb classify "some text"`.
    """
