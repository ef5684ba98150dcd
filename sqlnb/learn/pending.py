"""The one way to change a model: under its lock."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlnb.model import Model
from sqlnb.store import catalog
from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Store
from sqlnb.store.group_by import Settings


@contextmanager
def locked(
    model: Model, settings: Settings | None = None, *, must_exist: bool = False
) -> Iterator[tuple[Store, ModelRow]]:
    """Lock the model, which is made with `settings` if need be, and save its row afterwards."""
    with model.changing() if must_exist else model.learning(settings) as (store, row):
        yield store, row
        catalog.save(store, row)
