"""Run a model on labelled documents, to evaluate it, calibrate it or cross-validate."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from itertools import tee
from typing import Any

from sqlnb.errors import InputError
from sqlnb.learn import training
from sqlnb.manage import summary
from sqlnb.measure import calibration
from sqlnb.measure.calibration import Calibration
from sqlnb.measure.evaluation import Evaluation, measure
from sqlnb.methods import DEFAULT_METHOD
from sqlnb.model import Model
from sqlnb.predict import answers
from sqlnb.predict.confidence import Fit, Scores
from sqlnb.predict.prediction import Prediction, predict
from sqlnb.settings import Wishes
from sqlnb.store.connection.database import Database
from sqlnb.text.example import Example, check_example, labels_of, respellings
from sqlnb.text.record import Document
from sqlnb.text.tokenizers import DEFAULT_TOKENIZER
from sqlnb.values import check_count, check_share


def evaluate(
    model: Model,
    examples: Iterable[Any],
    min_probability: float | None,
    ignore_case: bool,
    executor: Executor | None,
) -> Evaluation:
    scored = _scored(model, examples, ignore_case, executor)
    return measure(
        (text, label, predict(scores, min_probability)) for text, label, scores in scored
    )


def calibrate(
    model: Model, examples: Iterable[Any], precision: float | None, ignore_case: bool
) -> Calibration:
    scored = _scored(model, examples, ignore_case, None)
    found = calibration.calibrate(((scores, label) for _, label, scores in scored), precision)
    with model.changing() as (_, row):
        row.calibration[found.method] = Fit(found.factor, found.exponent, found.threshold)._asdict()
    return found


def _scored(
    model: Model, examples: Iterable[Any], ignore_case: bool, executor: Executor | None
) -> Iterator[tuple[Document, str, Scores | None]]:
    model.require()
    known = summary.label_sizes(model)
    spellings = {label.casefold(): label for label in sorted(known, reverse=True)}
    ahead, behind = tee(map(check_example, examples))
    scored = answers.score_many(model, (example.text for example in ahead), executor)
    for (scores, _), (text, label, *_) in zip(scored, behind, strict=True):
        (label,) = labels_of(label, False)
        if ignore_case and label not in known:
            label = spellings.setdefault(label.casefold(), label)
        yield text, label, scores


def cross_validate(
    examples: Iterable[Any],
    folds: int = 5,
    *,
    tokenizers: Sequence[str] = (DEFAULT_TOKENIZER.name,),
    methods: Sequence[str] = (DEFAULT_METHOD,),
    min_probability: float | None = None,
    ignore_case: bool = False,
) -> dict[tuple[str, str], Evaluation]:
    """Evaluate each (tokenizer, method) on the same stratified folds, in a scratch database."""
    check_count(folds, "number of folds", 2, 100)
    if min_probability is not None:
        check_share(min_probability, "minimum probability")
    valid = [(labels_of(e.label, False)[0], e) for e in map(check_example, examples)]
    spellings = respellings(Counter(label for label, _ in valid), []) if ignore_case else {}
    latest = {e.id or position: (e.text, label) for position, (label, e) in enumerate(valid)}
    dealt = [Example(text, spellings.get(label, label)) for text, label in latest.values()]
    if len(dealt) < folds:
        raise InputError(f"{folds} folds need at least {folds} documents; there are {len(dealt)}.")
    random.Random(0).shuffle(dealt)
    dealt.sort(key=lambda example: example.label)

    def results(scratch: Database, method: str) -> Iterator[tuple[Document, str, Prediction]]:
        for fold in range(folds):
            model, held_out = Model(scratch, str(fold), Wishes(method=method)), dealt[fold::folds]
            scored = answers.score_many(model, (example.text for example in held_out))
            for example, (scores, _) in zip(held_out, scored, strict=True):
                yield example.text, str(example.label), predict(scores, min_probability)

    evaluations = {}
    for tokenizer in tokenizers:
        scratch = Database(":memory:")
        for fold in range(folds):
            rest = (example for at, example in enumerate(dealt) if at % folds != fold)
            training.train_many(Model(scratch, str(fold), Wishes(tokenizer)), rest, "", 1)
        for method in methods:
            evaluations[tokenizer, method] = measure(results(scratch, method))
    return evaluations
