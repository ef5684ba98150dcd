"""A naive Bayes text classifier that lives in your SQLite or Postgres database."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlnb.aio import AsyncClassifier as AsyncClassifier
    from sqlnb.classifier import Classifier as Classifier
    from sqlnb.errors import BusyError as BusyError
    from sqlnb.errors import DatabaseError as DatabaseError
    from sqlnb.errors import Error as Error
    from sqlnb.errors import InputError as InputError
    from sqlnb.errors import ModelError as ModelError
    from sqlnb.errors import SchemaError as SchemaError
    from sqlnb.follow.filling import Filled as Filled
    from sqlnb.follow.syncing import Synced as Synced
    from sqlnb.follow.triggering import add_triggers as add_triggers
    from sqlnb.follow.triggering import drop_triggers as drop_triggers
    from sqlnb.learn.training import Trained as Trained
    from sqlnb.manage.summary import Info as Info
    from sqlnb.manage.summary import ModelSummary as ModelSummary
    from sqlnb.manage.summary import models as models
    from sqlnb.measure.calibration import Calibration as Calibration
    from sqlnb.measure.evaluation import Evaluation as Evaluation
    from sqlnb.measure.folds import cross_validate as cross_validate
    from sqlnb.orm import track as track
    from sqlnb.orm.tracker import Tracker as Tracker
    from sqlnb.predict.explanation import Explanation as Explanation
    from sqlnb.predict.explanation import TellingToken as TellingToken
    from sqlnb.predict.prediction import Prediction as Prediction
    from sqlnb.settings import Settings as Settings
    from sqlnb.store.schema import include_name as include_name
    from sqlnb.store.upgrades.migrate import upgrade as upgrade
    from sqlnb.store.upgrades.migrate import upgrade_sql as upgrade_sql
    from sqlnb.text.example import Example as Example
    from sqlnb.text.record import Record as Record
else:  # each is imported on first use, so that nobody waits for the ORM or asyncio unasked
    _NAMES = {
        "aio": "AsyncClassifier",
        "classifier": "Classifier",
        "errors": "BusyError DatabaseError Error InputError ModelError SchemaError",
        "follow.filling": "Filled",
        "follow.syncing": "Synced",
        "follow.triggering": "add_triggers drop_triggers",
        "learn.training": "Trained",
        "manage.summary": "Info ModelSummary models",
        "measure.calibration": "Calibration",
        "measure.evaluation": "Evaluation",
        "measure.folds": "cross_validate",
        "orm": "track",
        "orm.tracker": "Tracker",
        "predict.explanation": "Explanation TellingToken",
        "predict.prediction": "Prediction",
        "settings": "Settings",
        "store.upgrades.migrate": "upgrade upgrade_sql",
        "store.schema": "include_name",
        "text.example": "Example",
        "text.record": "Record",
    }
    _HOMES = {name: home for home, names in _NAMES.items() for name in names.split()}
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name in ("dask", "django", "report", "sklearn"):  # the fronts that need an extra
            return import_module(f"sqlnb.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'sqlnb' has no attribute {name!r}")
        globals()[name] = found = getattr(import_module(f"sqlnb.{_HOMES[name]}"), name)
        return found

    def __dir__() -> list[str]:
        return __all__
