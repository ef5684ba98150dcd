"""Let a Django model teach a classifier as its rows are committed."""

from collections.abc import Callable, Sequence
from threading import Lock
from typing import Any

from sqlnb.errors import Error, InputError
from sqlnb.follow.syncing import Synced
from sqlnb.follow.track import handle
from sqlnb.follow.track.recipe import Fields, Getter, Recipe
from sqlnb.follow.track.tracked import TrackedTable
from sqlnb.predict.prediction import Prediction
from sqlnb.settings import Wishes
from sqlnb.store.connection.database import Database

try:
    from django.apps import apps
    from django.db import connections, models, router
    from django.db.backends.signals import connection_created
    from django.db.models.signals import pre_init
except ImportError as error:
    raise Error(
        'This needs the "django" extra: pip install ".[django]" in sqlnb\'s folder.'
    ) from error

from sqlnb.django import signals
from sqlnb.django.querying import DjangoClass

__all__ = ["Tracker", "track"]

_FIRST_USES = (pre_init, connection_created)
_starting = Lock()


class Tracker:
    """Reads rows exactly as they are learned. `using` names a database, as it does in Django."""

    def __init__(self, cls: type, recipe: Recipe, schema: str | None) -> None:
        self._cls, self._recipe, self._schema = cls, recipe, schema
        self._started: tuple[TrackedTable, DjangoClass] | None = None
        if apps.models_ready:
            self._start()
        else:  # called from a models.py, when the classes that it relates to may not exist yet
            for signal in _FIRST_USES:
                signal.connect(self._on_first_use, weak=False)

    def _on_first_use(self, **_: object) -> None:
        if apps.models_ready:
            self._start()

    def _start(self) -> tuple[TrackedTable, DjangoClass]:
        with _starting:
            if self._started is None:
                tracked = DjangoClass(self._cls, self._recipe)
                self._started = signals.listen(tracked, self._schema), tracked
                for signal in _FIRST_USES:
                    signal.disconnect(self._on_first_use)
        return self._started

    def classify(
        self, row: object, *, min_probability: float | None = None, using: str | None = None
    ) -> Prediction:
        """Ask the row's own model. The row need not be saved."""
        hints = {"instance": row} if isinstance(row, models.Model) else {}
        database = self._database(using or router.db_for_read(self._cls, **hints))
        return handle.classify(self._start()[1], database, row, min_probability)

    def sync(self, *, allow_empty: bool = False, using: str | None = None) -> Synced:
        """Make the model hold what the table teaches, with the rows from before `track`.

        Outside `atomic()`, it works in short transactions of its own.
        """
        database = self._database(using or router.db_for_write(self._cls))
        return handle.sync(*self._start(), database, allow_empty)

    def _database(self, alias: str) -> Database:
        return Database(connections[alias], self._schema)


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
    """Keep a model in step with the rows of a Django model. Call it in an `AppConfig.ready`.

    The arguments are those of `sqlnb.track`. Each database that holds rows has a model of its own.
    """
    wishes = Wishes(tokenizer, method, multilabel, base)
    recipe = Recipe.checked(model, text, fields, label, when, date, wishes, precision)
    if not isinstance(cls, type) or not issubclass(cls, models.Model):
        raise InputError("track needs a Django model class.")
    return Tracker(cls, recipe, schema)
