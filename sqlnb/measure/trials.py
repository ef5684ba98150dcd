"""Evaluate or calibrate a stored model, on given examples or on its own documents."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from sqlnb.errors import InputError
from sqlnb.learn import pending
from sqlnb.manage import summary
from sqlnb.measure import calibration, self_calibration
from sqlnb.measure.calibration import Calibration, Fitted
from sqlnb.measure.evaluation import MISTAKES, Evaluation
from sqlnb.measure.pool import Pool
from sqlnb.measure.sample import Trial
from sqlnb.measure.scorecard import Scorecard
from sqlnb.model import Model
from sqlnb.predict import answers, leaning, single
from sqlnb.predict.confidence import Fit, stored_fit
from sqlnb.predict.prediction import Prediction
from sqlnb.store import labels
from sqlnb.text.record import Document
from sqlnb.text.tokenizers import Tokenizer

if TYPE_CHECKING:
    from sqlnb.measure.exam import Exam


def evaluate(
    model: Model,
    examples: Iterable[Any] | None,
    min_probability: float | None,
    ignore_case: bool,
    executor: Executor | None,
    mistakes: int | None = MISTAKES,
) -> Evaluation:
    """Measure what `classify` would answer, had the model not learned these documents."""
    from sqlnb.measure.exam import Exam  # with NumPy

    judges = _judges(model)
    rows = [(judge.setup_of(row), row) for judge in judges if (row := judge.find())]
    if not rows:
        model.require()
    floors = (stored_fit(row.calibration, setup.method).floor for setup, row in rows)
    floor, card = (
        next(filter(None, floors), 0.0),
        Scorecard(rows[0][0].settings.multilabel, mistakes),
    )
    if examples is None:
        exam = Exam.of_stored(model)
    else:
        exam = Exam.of_examples(model, examples, _labels(judges) if ignore_case else None)
    if exam.is_new():
        for trial, prediction in _answered(model, exam, min_probability, executor):
            card.add(trial, prediction, floor)
        return card.evaluation()
    for trial, own, base, was_learned in exam.scored():
        shown = _in_words(trial, exam.settings.tokenizer) if examples is None else trial
        card.add(shown, leaning.mix(own, base, min_probability), floor, was_learned=was_learned)
    return card.evaluation()


def calibrate(
    model: Model, examples: Iterable[Any] | None, precision: float | None, ignore_case: bool
) -> Calibration:
    self_calibration.check_precision(precision)
    row, kept = model.require(), 0.0
    if examples is None:
        if precision is None:
            kept = stored_fit(row.calibration, model.setup_of(row).method).precision
        fitted = _on_stored(model, precision or kept)
    else:
        fitted = _on_examples(model, examples, precision or 0.0, ignore_case)
    if fitted.problem and not kept:  # a promise that can no longer be kept must stop the answers
        raise InputError(f"{fitted.problem} Nothing was stored.")
    with pending.locked(model, must_exist=True) as (_, locked):
        self_calibration.save(locked, row, fitted.calibration.method, fitted.fit)
    return fitted.calibration


def _on_stored(model: Model, precision: float) -> Fitted:
    from sqlnb.measure.exam import nothing_stored

    with model.inspecting() as (store, row):
        pool = Pool(labels.by_name(store, row))
    if not pool.size:
        raise nothing_stored(model)
    if not pool.is_fair():
        raise InputError(
            f"The documents that model {model.name!r} stores, which are those with an id, lack "
            "many of its labels. Calibrate it on a file; the one that it was trained on will do."
        )
    return self_calibration.fit_own(model, self_calibration.starting_fit(pool, precision))


def _on_examples(
    model: Model, examples: Iterable[Any], precision: float, ignore_case: bool
) -> Fitted:
    from sqlnb.measure.exam import Exam

    method, known = model.setup_of(model.require()).method, _labels(_judges(model))
    exam = Exam.of_examples(model, examples, known if ignore_case else None, wary=True)
    if known and exam.labels and known.isdisjoint(exam.labels):
        raise InputError(
            f"These documents share no label with model {model.name!r}: they have labels such as "
            f"{exam.labels.most_common(1)[0][0]!r}, and it has {min(known)!r}. Nothing was stored."
        )
    results = list(islice(exam.scored(), exam.at_once))
    start = Fit(precision=precision)
    return model.database.compute(
        partial(calibration.fit, results, method, start, sharpen=True, safely=not exam.is_new())
    )


def _judges(model: Model) -> list[Model]:
    """The model, and its base while it leans on one."""
    base = leaning.base_of(model, single.score(model, {}))
    return [model, base] if base else [model]


def _labels(judges: list[Model]) -> set[str]:
    return {label for judge in judges for label in summary.label_sizes(judge)}


def _answered(
    model: Model, exam: "Exam", min_probability: float | None, executor: Executor | None
) -> Iterator[tuple[Trial, Prediction]]:
    waiting: deque[Trial] = deque()

    def documents() -> Iterator[Document]:
        for trial in exam.trials():
            waiting.append(trial)
            yield trial.document

    for prediction in answers.classify_many(model, documents(), min_probability, executor):
        yield waiting.popleft(), prediction


def _in_words(trial: Trial, tokenizer: Tokenizer) -> Trial:
    """A stored document has only its tokens, of which a person can read the words and fields."""
    tokens = trial.document
    assert isinstance(tokens, dict)
    kinds = zip(tokens, tokenizer.kinds(tokens), strict=True)
    shown = (tokenizer.show(token) for token, kind in kinds if kind.is_word or kind.name == "field")
    return trial._replace(document=" ".join(shown))
