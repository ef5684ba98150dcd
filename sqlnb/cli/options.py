"""The options that several commands share."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from sqlnb.classifier import Classifier
from sqlnb.errors import ModelError
from sqlnb.manage.summary import models
from sqlnb.methods import METHODS
from sqlnb.text.tokenizers import TOKENIZERS


def one_of(names: Any, about: str) -> Any:
    def check(value: str | None) -> str | None:
        if value is not None and value not in names:
            raise BadParameter(f"choose from {', '.join(names)}.")
        return value

    def complete(incomplete: str) -> list[str]:
        return [name for name in names if name.startswith(incomplete)]

    help = f"{about} One of: {', '.join(names)}."
    return Option(callback=check, autocompletion=complete, metavar="NAME", help=help)


Method = Annotated[
    str | None, one_of(METHODS, "The formula that scores; by default the model's, or balanced.")
]
Tokenizer = Annotated[
    str | None, one_of(TOKENIZERS, "How a new model splits texts; by default standard.")
]
MinProbability = Annotated[
    float | None,
    Option(min=0, max=1, help="Give no answer below this; by default the model's threshold."),
]
Paths = Annotated[
    list[str] | None,
    Argument(metavar="FILE", help="Files or folders; by default, standard input."),
]
Texts = Annotated[
    list[str] | None, Option("--text", help="A document itself, in place of a file; needs --label.")
]
Weight = Annotated[int, Option(min=1, help="Count each document so many times.")]
IdColumn = Annotated[
    str | None, Option(help="The column of ids, by which the model knows each document again.")
]
DateColumn = Annotated[str | None, Option(help="The column of dates, for `forget --before`.")]
Where = Annotated[str | None, Option(help="A SQL condition that the table's rows must meet.")]
TableDb = Annotated[
    str | None,
    Option("--table-db", envvar="SQLNB_TABLE_DB", help="The table's database, if not --db."),
]
Base = Annotated[
    str | None,
    Option(metavar="MODEL", help="Another model to lean on while this one is young; '' for none."),
]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]


@dataclass
class Target:
    db: Annotated[str, Option(envvar="SQLNB_DB", help="A SQLite file or a database URL.")] = (
        "sqlnb.db"
    )
    model: Annotated[str, Option(envvar="SQLNB_MODEL", help="The model's name.")] = "default"
    schema: Annotated[
        str | None, Option(envvar="SQLNB_SCHEMA", help="The Postgres schema of sqlnb's tables.")
    ] = None
    json: Annotated[bool, Option("--json", help="Print results as JSON, one object a line.")] = (
        False
    )

    def open(
        self,
        tokenizer: str | None = None,
        method: str | None = None,
        *,
        multilabel: bool = False,
        base: str | None = None,
        cache: bool = False,
    ) -> Classifier:
        return Classifier(
            self.db,
            self.model,
            tokenizer=tokenizer,
            method=method,
            schema=self.schema,
            multilabel=multilabel or None,
            base=base,
            cache=cache,
        )

    def existing(self, method: str | None = None) -> Classifier:
        """The library answers for a model that is not there yet; a command fails."""
        nb = self.open(method=method)
        nb.model.require()
        return nb

    def trained(
        self, method: str | None, *, base: str | None = None, cache: bool = False
    ) -> Classifier:
        """One that can answer: from its own documents, or from its base's."""
        nb = self.open(method=method, base=base, cache=cache)
        if not base and not (row := nb.model.require()).vocabulary and not row.base:
            raise ModelError(f"Model {self.model!r} holds no documents; train it first.")
        return nb

    def known_models(self) -> str:
        """For the message about a missing one. The library keeps others' names to itself."""
        names = [repr(found.name) for found in models(self.db, schema=self.schema)]
        shown = ", ".join([*names[:20], "..."] if len(names) > 20 else names)
        return (
            f"Its models are {shown}." if names else "Make one with `sqlnb train`, or check --db."
        )
