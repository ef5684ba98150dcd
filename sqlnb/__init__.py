"""A naive Bayes text classifier that lives in your SQLite or Postgres database."""

from importlib import import_module
from typing import TYPE_CHECKING

from sqlnb.classifier import Classifier
from sqlnb.errors import BusyError, DatabaseError, Error, InputError, ModelError, SchemaError
from sqlnb.prediction import Prediction
from sqlnb.store.migrate import upgrade, upgrade_sql
from sqlnb.store.schema import include_name
from sqlnb.trials import cross_validate
from sqlnb.upkeep import models

if TYPE_CHECKING:
    from sqlnb.aio import AsyncClassifier
    from sqlnb.orm import track

__all__ = [
    "AsyncClassifier",
    "BusyError",
    "Classifier",
    "DatabaseError",
    "Error",
    "InputError",
    "ModelError",
    "Prediction",
    "SchemaError",
    "cross_validate",
    "include_name",
    "models",
    "track",
    "upgrade",
    "upgrade_sql",
]

_NEED_THE_ORM = {"AsyncClassifier": "sqlnb.aio", "track": "sqlnb.orm"}  # slow to import


def __getattr__(name: str) -> object:
    if name not in _NEED_THE_ORM:
        raise AttributeError(f"module 'sqlnb' has no attribute {name!r}")
    return getattr(import_module(_NEED_THE_ORM[name]), name)
