"""The fields that are typed beside a text, as in --field amount=-60."""

from collections.abc import Sequence
from typing import Annotated

from typer import BadParameter, Option

from sqlnb.cli.terminal import say
from sqlnb.errors import InputError
from sqlnb.text.record import Document, Record, from_columns

Fields = Annotated[
    list[str] | None,
    Option("--field", metavar="NAME=VALUE", help="A field of the text; may be repeated."),
]


class TypedFields:
    """`known` are the model's fields. Only one that is `learning` takes others."""

    def __init__(
        self, pairs: list[str] | None, known: Sequence[str], *, learning: bool = False
    ) -> None:
        spellings = {name.casefold(): name for name in known}
        self._values: dict[str, str] = {}
        for pair in pairs or []:
            name, equals, value = pair.partition("=")
            name = name if name in known else spellings.get(name.strip().casefold(), name.strip())
            if not (name and equals) or name in self._values:
                problem = f"give each field once, as NAME=VALUE, unlike {pair!r}."
                raise BadParameter(problem, param_hint="--field")
            if name not in known and not learning:
                has = f"Its fields are {', '.join(map(repr, known))}." if known else "It has none."
                raise InputError(f"The model has no field {name!r}. {has}")
            self._values[name] = value
        self.lacking = [name for name in known if name not in self._values]
        self._untold = self.lacking

    def added_to(self, document: Document) -> Document:
        if not self._values:
            return document
        if isinstance(document, Record):
            return from_columns([document.text], {**document.fields, **self._values})
        if self._untold:
            say(f"No value was given for {', '.join(map(repr, self._untold))}.")
            self._untold = []
        return from_columns([document], dict.fromkeys(self.lacking) | self._values)
