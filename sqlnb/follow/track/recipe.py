"""What `track` was told: how a row of an ORM becomes a document, and which model it teaches."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeAlias

from sqlnb.errors import InputError
from sqlnb.measure.self_calibration import check_precision
from sqlnb.settings import Wishes
from sqlnb.text.example import Example, label_of_cell
from sqlnb.text.record import Document, Record, check_mapping, from_columns, size_of
from sqlnb.values import MAX_DOCUMENT, as_moment, as_text, check_id, check_name, check_share

Getter: TypeAlias = str | Callable[[Any], Any]
"""An attribute's name, a dotted path of them, or a function of the row."""
Fields: TypeAlias = Sequence[str] | Mapping[str, Getter]


class Row(NamedTuple):
    id: str
    instance: object
    attribute: Callable[[Any, str], object]  # by its path, as `sync` would read the cell

    def get(self, getter: Getter) -> Any:
        return getter(self.instance) if callable(getter) else self.attribute(self.instance, getter)


class Reading(NamedTuple):
    """What a row teaches to which model. The label is still a cell, as in a pending lesson."""

    id: str
    model: str | None
    example: Example | None = None
    problem: str | None = None


@dataclass(frozen=True)
class Recipe:
    model: str | Callable[[Any], object]
    texts: Sequence[Getter]
    fields: Mapping[str, Getter]
    label: Getter
    when: Getter | None
    date: Getter | None
    wishes: Wishes
    precision: float | None

    @classmethod
    def checked(
        cls,
        model: str | Callable[[Any], object],
        text: Getter | Sequence[Getter],
        fields: Fields | None,
        label: Getter,
        when: Getter | None,
        date: Getter | None,
        wishes: Wishes,
        precision: float | None,
    ) -> Self:
        if not callable(model) and check_name(model, "model name") == wishes.base:
            raise InputError(f"Model {model!r} cannot be its own base.")
        if precision is not None:
            check_precision(precision := check_share(precision, "precision"))
        if not isinstance(fields, Mapping):
            names = [fields] if isinstance(fields, str) else fields or ()
            if any(map(callable, names)):
                raise InputError("A field needs a name: give fields={'name': function}.")
            fields = {name: name for name in names}
        texts: list[Any] = list(text) if isinstance(text, list | tuple) and text else [text]
        recipe = cls(model, texts, dict(fields), label, when, date, wishes, precision)
        for getter in recipe.getters():
            if not (isinstance(getter, str) or callable(getter)):
                kind = type(getter).__name__
                raise InputError(f"Give an attribute's name or a function, not {kind}.")
        return recipe

    def getters(self) -> Iterator[Getter]:
        yield from (*self.texts, *self.fields.values(), self.label)
        yield from (getter for getter in (self.when, self.date) if getter is not None)

    def wishes_for(self, model: str) -> Wishes:
        """A function may name the base itself."""
        return replace(self.wishes, base=None) if self.wishes.base == model else self.wishes

    def model_of(self, instance: object) -> str | None:
        name = as_text(self.model(instance)) if callable(self.model) else self.model
        return check_name(name, "model name") if name else None

    def document(self, row: Row) -> Document:
        cells = [row.get(getter) for getter in self.texts]
        fields = {name: row.get(getter) for name, getter in self.fields.items()}
        if callable(self.texts[0]) and len(cells) == 1 and not fields:
            if isinstance(cells[0], Record):
                return cells[0]
            if isinstance(cells[0], Mapping):
                return check_mapping(cells[0])
        if any(isinstance(cell, Record) for cell in cells):
            raise InputError("A function that gives a Record must be the only text and field.")
        return from_columns(cells, fields)

    def read(self, row: Row) -> Reading:
        """The app's own functions run here, and no row is a reason to refuse the app's write."""
        model = None
        try:
            model = self.model_of(row.instance)
            return Reading(row.id, model, self._example(row) if model else None)
        except Exception as error:
            problem = str(error) if isinstance(error, InputError) else repr(error)
            return Reading(row.id, model, problem=problem)

    def _example(self, row: Row) -> Example | None:
        if self.when is not None and not row.get(self.when):
            return None
        cell = row.get(self.label)
        if (label := label_of_cell(cell, not isinstance(cell, str))) is None:
            return None
        if size_of(document := self.document(row)) > MAX_DOCUMENT:
            raise InputError(f"Its text is past the limit of {MAX_DOCUMENT:,} characters.")
        label = check_name(label, "label", MAX_DOCUMENT) if isinstance(label, str) else label
        date = None if self.date is None else row.get(self.date)
        return Example(document, label, check_id(row.id), None if date is None else as_moment(date))
