"""The commands that look after models and their tables."""

import dataclasses
import sys
from typing import Annotated

from typer import Argument, BadParameter, Context, Exit, Option

from sqlnb.cli import options, views
from sqlnb.cli.options import Target
from sqlnb.cli.terminal import as_json, confirm, counted, report, safe, say, table
from sqlnb.manage import summary
from sqlnb.manage.audit import LOST_TRIGGERS
from sqlnb.methods import METHODS
from sqlnb.store.connection import urls
from sqlnb.store.connection.database import Database
from sqlnb.store.upgrades import migrate, revisions


def info(target: Target) -> None:
    """Show a model's settings, size and labels."""
    found = target.open().info()
    print(as_json(found)) if target.json else views.info(found)
    if found.warning:
        say(found.warning)


def models(target: Target) -> None:
    """List the models in the database."""
    found = summary.models(target.db, schema=target.schema)
    if not found:
        say("There are no models yet; make one with `sqlnb train`.")
    elif target.json:
        print("\n".join(map(as_json, found)))
    else:
        columns = ["model", "tokenizer", "method", ">labels", ">documents", ">vocabulary"]
        table(columns, map(dataclasses.astuple, found))


def labels(target: Target, context: Context) -> None:
    """List a model's labels, or rename or drop one."""
    if context.invoked_subcommand:
        # Options given before the subcommand hold for it too, even against the environment.
        context.obj = {
            name: value for name, value in vars(target).items() if _was_typed(context, name)
        }
        return
    found = target.existing().labels()
    if target.json:
        for label, documents in found.items():
            print(as_json({"label": label, "documents": documents}))
    else:
        views.labels(found)


def _was_typed(context: Context, option: str) -> bool:
    source = context.get_parameter_source(option)
    return source is not None and source.name == "COMMANDLINE"


def rename_label(
    target: Target,
    context: Context,
    old: Annotated[str, Argument(metavar="OLD", help="The label to rename.")],
    new: Annotated[str, Argument(metavar="NEW", help="Its new name.")],
    yes: options.Yes = False,
) -> None:
    """Rename a label. If the new name exists, the two merge."""
    target = dataclasses.replace(target, **context.obj)
    nb = target.open()
    merges = old != new and {old, new} <= nb.labels().keys()
    if merges and sys.stdin.isatty():
        confirm(f"Merge {old!r} into {new!r}? They cannot be parted again.", yes)
    nb.rename_label(old, new)
    sentence = f"Merged {old!r} into {new!r}." if merges else f"Renamed {old!r} to {new!r}."
    report(target.json, {"old": old, "new": new, "merged": merges}, sentence)


def drop_label(
    target: Target,
    context: Context,
    label: Annotated[str, Argument(metavar="LABEL", help="The label to remove.")],
    yes: options.Yes = False,
) -> None:
    """Remove a label and all that was learned under it."""
    target = dataclasses.replace(target, **context.obj)
    nb = target.open()
    if documents := nb.labels().get(label):
        confirm(f"Drop the label {label!r} and its {counted(documents, 'document')}?", yes)
    nb.drop_label(label)
    report(target.json, {"dropped": label}, f"Dropped the label {label!r}.")


def method(
    target: Target,
    name: Annotated[str, Argument(metavar="NAME", help=f"One of: {', '.join(METHODS)}.")],
) -> None:
    """Change a model's stored scoring method.

    For adaptive, this also builds the weights afresh from the documents that have ids.
    """
    nb = target.open()
    built = nb.set_method(name)
    sentence = f"Model {target.model!r} now scores with {name}."
    if name == "adaptive":
        sentence += f" Its weights were built from {counted(built, 'stored document')}."
    report(target.json, {"method": name}, sentence)
    if name == "adaptive" and (found := nb.info()).documents > found.documents_by_id:
        say(
            "Documents without an id are not stored, so they only give their counts. To learn "
            "weights from them too, train again with --replace --method adaptive."
        )


def drop(target: Target, yes: options.Yes = False) -> None:
    """Remove a model and all that it has learned."""
    nb = target.existing()
    documents = sum(nb.labels().values())
    confirm(f"Drop the model {target.model!r} and its {counted(documents, 'document')}?", yes)
    nb.drop()
    report(target.json, {"dropped": target.model}, f"Dropped the model {target.model!r}.")


def export(
    target: Target,
    file: Annotated[
        str,
        Argument(
            metavar="FILE", help="Where to write; a .gz is gzipped, and - is standard output."
        ),
    ] = "-",
) -> None:
    """Write a model as JSON Lines, for `import`."""
    if file != "-":
        target.open().export(file)
        report(target.json, {"exported": target.model}, f"Exported {target.model!r} to {file}.")
    elif sys.stdout.isatty():
        raise BadParameter("give a FILE, or redirect the output.")
    else:
        target.open().export(sys.stdout.buffer)


def import_(
    target: Target,
    file: Annotated[
        str, Argument(metavar="FILE", help="An export or a mongoexport; - is standard input.")
    ] = "-",
    merge: Annotated[bool, Option("--merge", help="Add the counts to an existing model.")] = False,
    replace: Annotated[bool, Option("--replace", help="Swap an existing model for this.")] = False,
) -> None:
    """Read an exported model into --model: all of it, or none."""
    if file == "-" and sys.stdin.isatty():
        raise BadParameter("give a FILE, or pipe one in.")
    nb = target.open()
    nb.import_(file, merge=merge, replace=replace)
    found = nb.labels()
    sentence = f"Model {target.model!r} now has {counted(len(found), 'label')}."
    report(target.json, {"imported": target.model, "labels": found}, sentence)


def check(target: Target) -> None:
    """Verify that a model's tables agree with one another."""
    differences = target.open().check()
    if target.json:
        print(as_json({"ok": not differences, "differences": differences}))
    else:
        print("\n".join(map(safe, differences or [f"Model {target.model!r} is consistent."])))
    if not all(difference.startswith(LOST_TRIGGERS) for difference in differences):
        say("The model is damaged; train it anew with --replace, or import a backup.")
    if differences:
        raise Exit(1)


def upgrade(
    target: Target,
    sql: Annotated[
        bool, Option("--sql", help="Print the SQL for --db's kind of database, and do not connect.")
    ] = False,
    since: Annotated[
        str | None, Option(help="With --sql, the revision that the tables have now.")
    ] = None,
    revision: Annotated[
        str | None, Option(help="Stop at this revision; by default the newest.")
    ] = None,
) -> None:
    """Create sqlnb's tables, or migrate them to this version."""
    if since and not sql:
        raise BadParameter("it needs --sql.", param_hint="--since")
    if sql:
        dialect = urls.parse(target.db).get_backend_name()
        script = migrate.upgrade_sql(dialect, schema=target.schema, since=since, revision=revision)
        print(as_json({"sql": script}) if target.json else script.strip())
    else:
        migrate.upgrade(target.db, schema=target.schema, revision=revision)
        reached = Database(target.db, target.schema).query(revisions.readable)
        report(target.json, {"revision": reached}, f"The tables are at revision {reached}.")
