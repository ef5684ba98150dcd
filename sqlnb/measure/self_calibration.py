"""A model fits itself as it grows, from its own documents, each scored as if unlearned."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import islice

from sqlnb.errors import Error, InputError, ModelError, NoModelError
from sqlnb.learn import pending
from sqlnb.measure import calibration
from sqlnb.measure.calibration import FEWEST_DOCUMENTS, Fitted
from sqlnb.measure.pool import Pool, as_learned, number_of
from sqlnb.measure.sample import Limit, Sample
from sqlnb.model import Model
from sqlnb.predict.confidence import OUT_OF_REACH, Fit, stored_fit
from sqlnb.store import labels
from sqlnb.store.catalog import ModelRow

_log = logging.getLogger("sqlnb")

FIT_THEMSELVES = ("adaptive", "balanced")  # the others stay as the textbook has them
FIRST = 200  # documents at which a model first fits itself
_AMPLE = 500  # documents that may replace any earlier fit
_FOR_PROBABILITIES = Limit(1000, 500_000)
_FOR_A_THRESHOLD = Limit(10_000, 4_000_000)
FOR_WEIGHTS = Limit(20_000, 10_000_000)  # `adaptive` needs documents to train on, too
_FOR_FEWER_WEIGHTS = Limit(5000, 2_000_000)


def is_due(
    row: ModelRow, documents: int, precision: float | None = None, method: str | None = None
) -> bool:
    """Whether `keep_up` may have work to do, for a model that has so many documents."""
    method = method or row.method
    fit = stored_fit(row.calibration, method)
    if precision not in (None, fit.precision):
        return True
    if method not in row.calibration:
        return method in FIT_THEMSELVES and documents >= FIRST
    if not fit.automatic and not fit.documents:  # the user made it on a file
        return False
    # A threshold is looked at more often than once a doubling: it may have come into reach.
    growth = max(20, fit.pool // 4) if fit.precision else fit.documents
    is_renewed = row.unfitted >= growth  # corrections and expiry leave the size as it is
    return is_renewed or not fit.documents // 2 <= documents < fit.documents + growth


def keep_up(model: Model, precision: float | None = None, tapped: Sample | None = None) -> None:
    """Fit the model if that is due, and store `precision` to be kept up from now on.

    `tapped` holds documents without ids that were just learned. The model's lock is taken only to
    store the fit. A precision that is out of reach is no error: the model answers `unsure`.
    """
    if (row := model.find()) is None:
        return
    sizes = model.database.query(partial(labels.by_name, model=row))
    documents = number_of({name: label.documents for name, label in sizes.items()})
    # The promise holds for those who use the stored method, and for a caller who uses another.
    for method in {row.method, (precision and model.wishes.method) or row.method}:
        if is_due(row, documents, precision, method):
            under = Model(model.database, model.name, replace(model.wishes, method=method))
            _renew(under, row, Pool(sizes, tapped), precision)


@contextmanager
def afterwards(model: Model, precision: float | None = None) -> Iterator[Sample]:
    """Keep a model up after a change, which may `tap` its examples or replace the model."""
    check_precision(precision)
    row = model.find()
    precision = _kept_precision(row) if precision is None else precision
    yield (tapped := Sample(limit(model.wishes.method or (row.method if row else ""), precision)))
    try:
        with suppress(NoModelError):
            keep_up(model, precision, tapped)
    except Error as error:  # but the change was made, and must not be tried again
        if precision and precision != _kept_precision(model.find()):
            raise ModelError(
                f"Model {model.name!r} was changed as asked, so do not repeat that. But it has no "
                f"threshold yet, so calibrate it. {error}"
            ) from error
        _log.warning("Model %r keeps its earlier fit for now. %s", model.name, error)


def keep_promise(model: Model, row: ModelRow | None) -> None:
    """`keep_up` after a single document, which is worth the wait only for a precision."""
    with suppress(Error):  # the document was learned, and the next one tries again
        if _kept_precision(row):
            keep_up(model)


def _kept_precision(row: ModelRow | None) -> float | None:
    fit = stored_fit(row.calibration, row.method) if row else Fit()
    return fit.precision if fit.precision and fit.documents else None


def check_precision(precision: float | None) -> None:
    if precision == 1:
        raise InputError("Any sample is too small to show a precision of 1. Ask for less.")


def limit(method: str, precision: float | None) -> Limit:
    """How large a sample a fit takes."""
    if method == "adaptive":
        return FOR_WEIGHTS if precision else _FOR_FEWER_WEIGHTS
    return _FOR_A_THRESHOLD if precision else _FOR_PROBABILITIES


def fit_own(model: Model, start: Fit, tapped: Sample | None = None) -> Fitted:
    """Fit to the stored documents and the `tapped` ones, without storing the result."""
    from sqlnb.measure.held_out import FOLDS, HeldOut, at_once  # with NumPy
    from sqlnb.measure.taught_base import TaughtBase

    with model.inspecting() as (store, row):
        method, sizes = model.setup_of(row).method, labels.by_name(store, row)
        sample = Sample(limit(method, start.precision))
        if tapped:
            sample.merge(tapped)
        sample.add_stored(store, row)
    held_out = HeldOut(model, as_learned(sample.trials()[: at_once(len(sizes))], sizes))
    # Each fold that `adaptive` scores takes a training, so a full sample is given only one.
    most = sample.limit.documents // FOLDS if method == "adaptive" else None
    results = list(islice(held_out.scored(held_out.surplus()), most))
    if base := TaughtBase.find(model, [result.trial for result in results]):
        results = base.unlearned(results)
    return model.database.compute(
        partial(calibration.fit, results, method, start, sharpen=start.automatic, safely=True)
    )


def starting_fit(pool: Pool, precision: float) -> Fit:
    """An automatic fit that says what it rests on, and has no threshold in reach yet."""
    return Fit(
        threshold=OUT_OF_REACH if precision else 0.0,
        precision=precision,
        automatic=True,
        documents=max(pool.documents, 1),
        pool=pool.size,
    )


def _renew(model: Model, row: ModelRow, pool: Pool, precision: float | None) -> None:
    method = model.setup_of(row).method
    old = stored_fit(row.calibration, method)
    is_asked = precision not in (None, old.precision)
    new = starting_fit(pool, old.precision if precision is None else precision)
    if method in row.calibration:
        new = new._replace(factor=old.factor, exponent=old.exponent, automatic=old.automatic)
    # A few documents must not replace a fit that rests on many.
    needed = 0 if is_asked else min(_AMPLE, old.pool / 2, pool.documents / 2)
    if pool.size >= max(FEWEST_DOCUMENTS, needed) and pool.is_fair() and not pool.is_one_sided():
        new = fit_own(model, new, pool.tapped).fit
    elif not is_asked and pool.documents >= old.documents // 2:
        return
    with pending.locked(model, must_exist=True) as (_, now):
        # Whoever has fitted it meanwhile saw newer documents, or was the user.
        is_same = now.calibration.get(method) == row.calibration.get(method)
        if now.id == row.id and (is_same or is_asked):
            save(now, row, method, new)


def save(locked: ModelRow, read: ModelRow, method: str, fit: Fit) -> None:
    """Store a fit that was made to the model as it was `read`."""
    locked.calibration[method] = fit._asdict()
    if method == locked.method:
        locked.unfitted = max(0, locked.unfitted - read.unfitted)
