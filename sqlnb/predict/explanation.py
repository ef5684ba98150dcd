"""Why a document got its answer, and what marks a label."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sqlnb.model import Model, Setup
from sqlnb.predict import leaning, single
from sqlnb.predict.confidence import Scores, ranking
from sqlnb.predict.prediction import Prediction, predict
from sqlnb.store import labels, scans
from sqlnb.text.record import Document

_DERIVED = ("stem", "shape", "meaning")
_SPARE = 5000  # enough that `top` tokens are left once the derived ones are taken out


@dataclass(frozen=True)
class LabelExplanation:
    """`prior` and the values of `tokens` add up to `score`."""

    label: str
    score: float
    prior: float
    tokens: dict[str, float]


@dataclass(frozen=True)
class Explanation:
    """A prediction, and the parts of its leading scores."""

    prediction: Prediction
    labels: list[LabelExplanation]
    """The leading labels, best first."""
    unknown: list[str]
    """The words that the model has never seen, which count for nothing."""
    multilabel: bool = False
    base: "Explanation | None" = None
    """The same for the base model, while this one leans on it."""
    base_share: float = 0.0
    """The base's part in the prediction's probabilities."""


@dataclass(frozen=True)
class TellingToken:
    """A token that marks a label."""

    token: str
    count: int
    share: float
    """The label's part of the token's occurrences, were all labels of one size."""


def explain(model: Model, document: Document, top: int) -> Explanation:
    scores, own = _alone(model, document, top)
    if (base := leaning.base_of(model, scores)) is None:
        return own
    their_scores, theirs = _alone(base, document, top)
    if their_scores is None:
        return own
    mixed = leaning.mix(scores, their_scores, None)
    return replace(own, prediction=mixed, base=theirs, base_share=1 - leaning.own_share(scores))


def _alone(model: Model, document: Document, top: int) -> tuple[Scores | None, Explanation]:
    found = model.attempt(partial(_explain, model, document, top))
    return found or (None, Explanation(predict(None), [], []))


def _explain(
    model: Model, document: Document, top: int, setup: Setup
) -> tuple[Scores, Explanation] | None:
    import numpy as np

    from sqlnb.predict.arrays import Operands
    from sqlnb.predict.cache import Cache

    bag, formula = single.bag_of(model, setup, document), setup.formula
    if (found := single.from_arrays(model, setup, bag, Cache())) is None:
        return None
    scores, terms, v = found
    is_known = (terms.sizes > 0).tolist()
    shown = [
        setup.settings.tokenizer.show(token)
        for token, known in zip(bag.counts, is_known, strict=True)
        if known
    ]
    token_of_row = np.arange(len(shown)).repeat(terms.sizes[terms.sizes > 0])
    norm = formula.norm(v)
    priors = np.zeros(len(v.names)) + formula.prior(v) / norm + formula.bias(v)
    explained = []
    for position in ranking(scores.values)[:top]:
        at = position + scores.panel.multilabel
        is_its = terms.label == at
        term = np.bincount(token_of_row[is_its], terms.term[is_its], len(shown))
        each_token: Any = Operands(v, tokens=v.tokens[at], total=lambda values: values)
        parts: dict[str, float] = defaultdict(float)
        for name, part in zip(
            shown, ((v.frequency * term + formula.missing(each_token)) / norm).tolist(), strict=True
        ):
            parts[name] += part
        by_weight = dict(sorted(parts.items(), key=lambda part: -part[1]))
        score = scores.values[position]
        explained.append(LabelExplanation(v.names[at], score, float(priors[at]), by_weight))
    unknown = [
        token
        for token, kind, known in zip(bag.counts, bag.kinds, is_known, strict=True)
        if kind.is_word and not known
    ]
    return scores, Explanation(predict(scores), explained, unknown, scores.panel.multilabel)


def telling_tokens(model: Model, label: str, top: int) -> list[TellingToken]:
    with model.inspecting() as (store, row):
        tokenizer = row.settings().tokenizer
        found = scans.telling(store, row, labels.named(store, row, label).id, _SPARE + 10 * top)
        kinds = tokenizer.kinds(token for token, *_ in found)
    # Stems and the like mostly repeat the words that they come from.
    readable = (t for t, kind in zip(found, kinds, strict=True) if kind.name not in _DERIVED)
    return [TellingToken(tokenizer.show(token), *rest) for token, *rest in readable][:top]
