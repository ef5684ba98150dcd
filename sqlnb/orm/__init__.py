"""Let a class of SQLAlchemy's ORM teach a model as its rows are committed."""

from collections.abc import Callable, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapper

from sqlnb.errors import InputError
from sqlnb.follow.track.recipe import Fields, Getter, Recipe
from sqlnb.orm import events, registry
from sqlnb.orm.rows import MappedClass
from sqlnb.orm.tracker import Tracker
from sqlnb.settings import Wishes


def track(
    cls: type,
    *,
    model: str | Callable[[Any], object] = "default",
    text: Getter | Sequence[Getter],
    label: Getter,
    fields: Fields | None = None,
    when: Getter | None = None,
    date: Getter | None = None,
    precision: float | None = None,
    tokenizer: str | None = None,
    method: str | None = None,
    multilabel: bool | None = None,
    base: str | None = None,
    schema: str | None = None,
) -> Tracker:
    """Keep a model in step with the rows of a mapped class, in every Session, sync or async.

    `text`, `label`, `when` and `date` each name an attribute, such as "body" or "tags.name", or
    are a function of the row. `model` is a name, or a function of the row that gives one. A row
    teaches while it has a label and `when` is true of it.
    """
    mapper: object = sa.inspect(cls, raiseerr=False)
    if not isinstance(mapper, Mapper) or len(mapper.primary_key) != 1:
        raise InputError("track needs a mapped class whose primary key is one column.")
    if not isinstance(mapper.primary_key[0].table, sa.Table):
        raise InputError("track needs a class that is mapped to a table, not to a query.")
    wishes = Wishes(tokenizer, method, multilabel, base)
    recipe = Recipe.checked(model, text, fields, label, when, date, wishes, precision)
    mapped = MappedClass(mapper, recipe)
    table = registry.add(mapped, schema)
    events.listen(table, mapped)
    return Tracker(table, mapped)
