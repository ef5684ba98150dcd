"""Let an ORM class teach a model in the commit that changes its rows."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapper, RelationshipProperty

from sqlnb.errors import InputError
from sqlnb.methods import check_method
from sqlnb.orm.events import listen
from sqlnb.orm.tracker import Getter, Tracker
from sqlnb.text.tokenizers import tokenizer_named
from sqlnb.values import check_name


def track(
    cls: type,
    *,
    model: str | Callable[[Any], object] = "default",
    text: Getter | Sequence[str],
    label: Getter,
    when: Getter | None = None,
    date: Getter | None = None,
    tokenizer: str | None = None,
    method: str | None = None,
    schema: str | None = None,
) -> None:
    """Keep a model in step with the rows of a mapped class, in every Session, sync or async.

    `text`, `label`, `when` and `date` each name an attribute or are a function of the row.
    `model` is a name, or a function of the row that gives one. A row teaches while it has a
    label and `when` is true of it.
    """
    mapper: object = sa.inspect(cls, raiseerr=False)
    if not isinstance(mapper, Mapper) or len(mapper.primary_key) != 1:
        raise InputError("track needs a mapped class whose primary key is one column.")
    texts: list[Any] = list(text) if isinstance(text, list | tuple) and text else [text]
    for getter in (*texts, label, *(given for given in (when, date) if given is not None)):
        _check_getter(mapper, getter, may_be_related=getter is when)
    if not callable(model):
        check_name(model, "model name")
    tokenizer = tokenizer and tokenizer_named(tokenizer).name
    method = method and check_method(method)
    listen(Tracker(mapper, model, texts, label, when, date, tokenizer, method, schema))


def _check_getter(mapper: Mapper[Any], getter: object, *, may_be_related: bool) -> None:
    if callable(getter):
        return
    if not isinstance(getter, str):
        raise InputError(f"Give an attribute's name or a function, not {type(getter).__name__}.")
    if inspect.getattr_static(mapper.class_, getter, None) is None:  # would run a hybrid
        raise InputError(f"{mapper.class_.__name__} has no attribute {getter!r}.")
    mapped = mapper.get_property(getter) if mapper.has_property(getter) else None
    if isinstance(mapped, RelationshipProperty) and not may_be_related:
        raise InputError(f"{getter!r} is a relationship; name its column, or give a function.")
