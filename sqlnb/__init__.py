"""A naive Bayes text classifier that lives in your SQLite or Postgres database."""

from importlib import import_module
from typing import TYPE_CHECKING

from sqlnb.errors import BusyError, DatabaseError, Error, InputError, ModelError, SchemaError

if TYPE_CHECKING:
    from sqlnb.aio import AsyncClassifier
    from sqlnb.classifier import Classifier
    from sqlnb.manage.upkeep import models
    from sqlnb.measure.trials import cross_validate
    from sqlnb.orm import track
    from sqlnb.predict.prediction import Prediction
    from sqlnb.store.migrate import upgrade, upgrade_sql
    from sqlnb.store.schema import include_name
    from sqlnb.text.record import Record

__all__ = [
    "AsyncClassifier",
    "BusyError",
    "Classifier",
    "DatabaseError",
    "Error",
    "InputError",
    "ModelError",
    "Prediction",
    "Record",
    "SchemaError",
    "cross_validate",
    "include_name",
    "models",
    "track",
    "upgrade",
    "upgrade_sql",
]

_HOMES = {  # imported on first use, so that nobody waits for the ORM or asyncio unasked
    "AsyncClassifier": "aio",
    "Classifier": "classifier",
    "Prediction": "predict.prediction",
    "Record": "text.record",
    "cross_validate": "measure.trials",
    "include_name": "store.schema",
    "models": "manage.upkeep",
    "track": "orm",
    "upgrade": "store.migrate",
    "upgrade_sql": "store.migrate",
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'sqlnb' has no attribute {name!r}")
        return getattr(import_module(f"sqlnb.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
