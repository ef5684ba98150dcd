"""The `sqlnb` command: parse, call the library, print."""

from typing import Annotated

import typer

from sqlnb.cli import admin, classify, evaluate, explain, filter, tables, teach
from sqlnb.cli.wiring import register

app = typer.Typer(rich_markup_mode=None, pretty_exceptions_enable=False, no_args_is_help=True)
labels = typer.Typer(rich_markup_mode=None)

register(app, teach.train, classify.classify, tables.sync, teach.forget, teach.untrain)
register(app, tables.triggers, tables.watch)
register(app, explain.explain, evaluate.evaluate, evaluate.calibrate)
register(app, admin.info, admin.models, admin.method, admin.drop, admin.export, admin.import_)
register(app, admin.check, admin.upgrade, explain.sql)
register(app, filter.filter_, cls=filter.FilterCommand)
register(labels, admin.rename_label, name="rename")
register(labels, admin.drop_label, name="drop")
register(labels, admin.labels, as_default=True)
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
