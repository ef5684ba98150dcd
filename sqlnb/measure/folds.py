"""Cross-validate: train on most of some examples, and test on the rest, in turn."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from sqlnb.errors import InputError
from sqlnb.learn import pending, training
from sqlnb.measure import self_calibration
from sqlnb.measure.evaluation import MISTAKES, Evaluation
from sqlnb.measure.sample import Sample, Trial
from sqlnb.measure.scorecard import Scorecard
from sqlnb.methods import DEFAULT_METHOD, formula_of
from sqlnb.model import Model
from sqlnb.predict import answers
from sqlnb.predict.confidence import stored_fit
from sqlnb.settings import Wishes
from sqlnb.store.connection.database import Database
from sqlnb.text.example import labels_of, respellings
from sqlnb.text.tokenizers import DEFAULT_TOKENIZER, tokenizer_named
from sqlnb.values import check_count, check_share


def cross_validate(
    examples: Iterable[Any],
    folds: int = 5,
    *,
    tokenizers: Sequence[str] = (DEFAULT_TOKENIZER.name,),
    methods: Sequence[str] = (DEFAULT_METHOD,),
    multilabel: bool = False,
    min_probability: float | None = None,
    ignore_case: bool = False,
    mistakes: int | None = MISTAKES,
) -> dict[tuple[str, str], Evaluation]:
    """Evaluate each (tokenizer, method) on the same stratified folds, in a scratch database."""
    check_count(folds, "number of folds", 2, 100)
    if min_probability is not None:
        check_share(min_probability, "minimum probability")
    for method in methods:
        formula_of(method, multilabel)
    cards = {(t, m): Scorecard(multilabel, mistakes) for t in tokenizers for m in methods}
    dealt = _dealt(examples, multilabel, ignore_case)
    if len(dealt) < folds:
        raise InputError(f"{folds} folds need at least {folds} documents; there are {len(dealt)}.")
    # All methods share the counts, and only `adaptive` adds to them.
    trained_as = "adaptive" if "adaptive" in methods else DEFAULT_METHOD
    for tokenizer in dict.fromkeys(tokenizers):
        tokenized = tokenizer_named(tokenizer).tokens_of_many([t.document for t in dealt])
        bags = list(map(Counter, tokenized))
        for fold in range(folds):
            scratch = Database(":memory:")
            rest = [(bags[at], t.labels) for at, t in enumerate(dealt) if at % folds != fold]
            _train(Model(scratch, "fold", Wishes(tokenizer, trained_as, multilabel)), rest, methods)
            for method in dict.fromkeys(methods):
                model = Model(scratch, "fold", Wishes(method=method))
                floor = stored_fit(row.calibration, method).floor if (row := model.find()) else 0
                said = answers.classify_many(model, bags[fold::folds], min_probability)
                for trial, prediction in zip(dealt[fold::folds], said, strict=True):
                    cards[tokenizer, method].add(trial, prediction, floor)
            scratch.close()
    return {setting: card.evaluation() for setting, card in cards.items()}


def _dealt(examples: Iterable[Any], multilabel: bool, ignore_case: bool) -> list[Trial]:
    """In an order in which every nth document makes a stratified fold. An id counts once."""
    trials = [Trial.of_example(example, number=at) for at, example in enumerate(examples)]
    seen = Counter(label for trial in trials for label in trial.labels)
    spellings = respellings(seen, []) if ignore_case else {}
    dealt = list({t.id or t.number: t.respelled(spellings) for t in trials}.values())
    random.Random(0).shuffle(dealt)
    return sorted(dealt, key=lambda trial: labels_of(trial.labels, multilabel))


def _train(model: Model, examples: list[Any], methods: Sequence[str]) -> None:
    """As `train_many` does, so that the probabilities are those that a user would get."""
    tapped = Sample(self_calibration.limit(model.settings_of(None).method, None))
    training.train_many(model, tapped.tap(examples), "", 1)
    for method in self_calibration.FIT_THEMSELVES:
        if method in methods and model.find():
            with pending.locked(model) as (_, row):
                row.method = method  # a model fits itself under its stored method
            self_calibration.keep_up(model, None, tapped)
