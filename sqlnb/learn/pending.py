"""The one way to change a model: under its lock."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlnb.model import Model
from sqlnb.settings import Settings
from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Store


@contextmanager
def locked(
    model: Model, settings: Settings | None = None, *, must_exist: bool = False
) -> Iterator[tuple[Store, ModelRow]]:
    """Lock the model, which is made with `settings` if need be, and save its row afterwards."""
    with model.changing() if must_exist else model.learning(settings) as (store, row):
        yield store, row


def concerns(model: Model) -> bool:
    """Whether there is anything of this model to forget or drop."""
    return model.find() is not None
