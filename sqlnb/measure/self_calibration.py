"""A model fits itself as it grows, from its own documents, each scored as if unlearned."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import islice

from sqlnb.errors import BusyError, InputError, ModelError, NoModelError
from sqlnb.learn import pending
from sqlnb.manage import summary
from sqlnb.measure import calibration, thresholds
from sqlnb.measure.calibration import FEWEST_DOCUMENTS, Fitted
from sqlnb.measure.sample import Limit, Sample, Trial
from sqlnb.methods import EVERY
from sqlnb.model import Model
from sqlnb.predict.confidence import OUT_OF_REACH, Fit, stored_fit
from sqlnb.store import labels
from sqlnb.store.catalog import ModelRow
from sqlnb.store.labels import LabelRow
from sqlnb.text.example import respellings

FIRST = 200  # documents at which a model first fits itself
_AMPLE = 500  # documents that may replace any earlier fit
_MOST_MISSED = 0.15  # of a model's documents, whose labels a sample lacks
_FOR_PROBABILITIES = Limit(1000, 500_000)
_FOR_A_THRESHOLD = Limit(4000, 4_000_000)
FOR_WEIGHTS = Limit(20_000, 10_000_000)  # `adaptive` needs documents to train on, too


def is_due(
    row: ModelRow, documents: int, precision: float | None = None, method: str | None = None
) -> bool:
    """Whether `keep_up` may have work to do, for a model that has so many documents."""
    method = method or row.method
    fit = stored_fit(row.calibration, method)
    if precision not in (None, fit.precision):
        return True
    if method not in row.calibration:
        return method == "balanced" and documents >= FIRST
    if not fit.automatic and not fit.documents:  # the user made it on a file
        return False
    # A threshold is looked at more often than once a doubling: it may have come into reach.
    growth = max(20, fit.pool // 4) if fit.precision else fit.documents
    return not fit.documents // 2 <= documents < fit.documents + growth


def keep_up(model: Model, precision: float | None = None, tapped: Sample | None = None) -> None:
    """Fit the model if that is due, and store `precision` to be kept up from now on.

    `tapped` holds documents without ids that were just learned. The model's lock is taken only to
    store the fit. A precision that is out of reach is no error: the model answers `unsure`.
    """
    if (row := model.find()) is None:
        return
    sizes = model.database.query(partial(labels.by_name, model=row))
    documents = _total({name: label.documents for name, label in sizes.items()})
    # The promise holds for those who use the stored method, and for a caller who uses another.
    for method in {row.method, (precision and model.wishes.method) or row.method}:
        if is_due(row, documents, precision, method):
            under = Model(model.database, model.name, replace(model.wishes, method=method))
            _renew(under, row, sizes, precision, tapped)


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
    except BusyError as error:  # but the change was made, and must not be tried again
        if precision and precision != _kept_precision(model.find()):
            raise ModelError(
                f"Model {model.name!r} was changed as asked, but was then too busy to have its "
                "threshold set. Do not train it again; calibrate it."
            ) from error


def keep_promise(model: Model) -> None:
    """`keep_up` after a single document, which is worth the wait only for a precision."""
    with suppress(BusyError, NoModelError):  # the next document tries again
        if _kept_precision(model.find()):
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
        return FOR_WEIGHTS
    usual = _FOR_A_THRESHOLD if precision else _FOR_PROBABILITIES
    scale = min(10, max(1, thresholds.fewest(precision or 0) // 400))  # 0.999 takes 3,000 answers
    return Limit(usual.documents * scale, usual.characters * scale)


def fit_own(model: Model, start: Fit, tapped: Sample | None = None) -> Fitted:
    """Fit to the stored documents and the `tapped` ones, without storing the result."""
    from sqlnb.measure.held_out import HeldOut  # with NumPy

    with model.inspecting() as (store, row):
        method, sizes = model.setup_of(row).method, labels.by_name(store, row)
        sample = Sample(limit(method, start.precision))
        if tapped:
            sample.merge(tapped)
        sample.add_stored(store, row)
    held_out = HeldOut(model, _respelled(sample.trials(), sizes))
    results = list(islice(held_out.scored(held_out.surplus()), limit("", start.precision)[0]))
    return model.database.compute(
        partial(calibration.fit, results, method, start, sharpen=start.automatic, safely=True)
    )


def starting_fit(sizes: Mapping[str, LabelRow], tapped: Sample | None = None) -> Fit:
    """An automatic fit that says what it rests on."""
    documents = _total({name: label.documents for name, label in sizes.items()})
    pool = min(documents, _total(_pool(sizes, tapped)))
    return Fit(automatic=True, documents=max(documents, 1), pool=pool)


def _renew(
    model: Model,
    row: ModelRow,
    sizes: Mapping[str, LabelRow],
    precision: float | None,
    tapped: Sample | None,
) -> None:
    method = model.setup_of(row).method
    old = stored_fit(row.calibration, method)
    is_asked = precision not in (None, old.precision)
    precision = old.precision if precision is None else precision
    new = starting_fit(sizes, tapped)._replace(
        factor=old.factor,
        exponent=old.exponent,
        threshold=OUT_OF_REACH if precision else 0.0,
        precision=precision,
        automatic=old.automatic or method not in row.calibration,
    )
    # A few documents must not replace a fit that rests on many.
    needed = 0 if is_asked else min(_AMPLE, old.pool / 2, new.documents / 2)
    if new.pool >= max(FEWEST_DOCUMENTS, needed) and is_fair(sizes, tapped) and _is_mixed(sizes):
        new = fit_own(model, new, tapped).fit
    elif not is_asked and new.documents >= old.documents // 2:
        return
    with pending.locked(model, must_exist=True) as (_, now):
        # Whoever has fitted it meanwhile saw newer documents, or was the user.
        is_same = now.calibration.get(method) == row.calibration.get(method)
        if now.id == row.id and (is_same or is_asked):
            now.calibration[method] = new._asdict()


def _is_mixed(sizes: Mapping[str, LabelRow]) -> bool:
    """A model that has seen next to nothing but one label would learn to be sure of it."""
    *others, most = sorted(label.documents for label in sizes.values())
    return EVERY in sizes or not summary.lopsided({"most": most, "others": min(most, sum(others))})


def _total(by_label: Mapping[str, float]) -> int:
    return round(by_label.get(EVERY, sum(by_label.values())))


def _respelled(trials: Sequence[Trial], known: Iterable[str]) -> list[Trial]:
    spellings = respellings(Counter(label for trial in trials for label in trial.labels), known)
    return [trial.respelled(spellings) for trial in trials]


def _pool(sizes: Mapping[str, LabelRow], tapped: Sample | None) -> dict[str, float]:
    """By label, about how many documents a sample can be drawn from."""
    pool: dict[str, float] = {name: label.documents_by_id for name, label in sizes.items()}
    if tapped:
        for trial in _respelled(tapped.trials(), sizes):
            for label in pool.keys() & {EVERY, *trial.labels}:
                pool[label] += trial.weight / tapped.share
    return pool


def is_fair(sizes: Mapping[str, LabelRow], tapped: Sample | None = None) -> bool:
    """Whether the documents at hand have about the model's mix of labels."""
    pool = {name: n for name, n in _pool(sizes, tapped).items() if name != EVERY}
    at_hand, whole = sum(pool.values()), sum(sizes[name].documents for name in pool)
    if not at_hand or len(sizes) < 2:
        return False
    each = 1 / tapped.share if tapped else 1  # how many documents a sampled one stands for
    lucky = {name: n + each + math.sqrt(n * each) for name, n in pool.items()}
    missed = (sizes[name].documents / whole - lucky[name] / at_hand for name in pool)
    return sum(max(0, share) for share in missed) <= _MOST_MISSED
