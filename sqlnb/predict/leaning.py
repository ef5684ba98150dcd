"""A young model leans on a base model: the two models' probabilities are mixed."""

from functools import partial

from sqlnb.errors import ModelError, NoModelError
from sqlnb.model import Model
from sqlnb.predict.confidence import OUT_OF_REACH, Scores
from sqlnb.predict.prediction import Prediction, doubt, predict, threshold_of
from sqlnb.settings import Settings, Wishes
from sqlnb.store import catalog

HALFWAY = 40  # documents at which a model counts about as much as its base
GROWN = 1000  # and at which it stands alone


def own_share(scores: Scores | None) -> float:
    n = scores.panel.all_documents if scores else 0
    return min(1.0, n / (n + HALFWAY) * (GROWN + HALFWAY) / GROWN)


def base_of(model: Model, scores: Scores | None) -> Model | None:
    """The model to lean on, if there is one and this one is still young. Its own is not asked."""
    name = scores.panel.base if scores else model.settings_of(model.find()).base
    if name is None or own_share(scores) == 1:
        return None
    base = Model(model.database, name, Wishes(), cache=model.cache)
    # A stored base may be dropped later on; one that the caller names must be there.
    if model.wishes.base and base.attempt(lambda setup: setup) is None and base.find() is None:
        raise NoModelError(f"There is no model {name!r} in {model.database} to be the base.")
    return base


def settings_in_use(model: Model) -> Settings:
    """The settings to read documents by: while it leans on a base, they need its fields too."""
    row = model.find()
    own = model.settings_of(row)
    if own.base is None or (base := Model(model.database, own.base).find()) is None:
        return own
    if row is None:
        return base.settings()._replace(base=own.base)
    if model.database.query(partial(catalog.documents_in, model=row)) >= GROWN:
        return own
    return own._replace(fields=tuple(sorted({*own.fields, *base.fields})))


def mix(own: Scores | None, base: Scores | None, min_probability: float | None) -> Prediction:
    if base is None or not base.panel.labels:
        return predict(own, min_probability)
    if own is None:
        return predict(base, min_probability)
    if own.panel.multilabel != base.panel.multilabel:
        raise ModelError("A model and its base must both be multilabel, or neither.")
    # The model's own threshold holds once it has one, and so does its floor.
    threshold = threshold_of(own if own.panel.fit.threshold else base, min_probability)
    panel = own.panel if own.panel.fit.floor else base.panel
    ours, theirs = predict(own, 0), predict(base, 0)
    if not ours.probabilities:
        if ours.reason != "one_label" or not own.known_tokens:
            if min_probability is None and _vouches(base, own, theirs.label):
                threshold = base.panel.fit.threshold
            return predict(base, threshold) if theirs.probabilities else ours
        ours = Prediction(None, 0.0, None, dict.fromkeys(own.panel.labels, 1.0), ours.scores)
    chances = _mixed(own, base, ours.probabilities, theirs.probabilities)
    (leader, probability), *others = chances.items()
    known, is_tied = max(own.known, base.known), bool(others) and others[0][1] == probability
    if min_probability is None and _vouches(base, own, leader):
        threshold = base.panel.fit.threshold
    reason = doubt(panel, known, probability, is_tied, threshold)
    candidates = [] if reason else chances if panel.multilabel else [leader]
    given = [label for label in candidates if chances[label] >= threshold]
    label = given[0] if given else None
    return Prediction(label, probability, reason, chances, ours.scores, known, given)


def _vouches(base: Scores, own: Scores, label: str | None) -> bool:
    """While a model cannot keep its precision, it may still answer where its base would."""
    ours, theirs = own.panel.fit, base.panel.fit
    is_wanted = ours.threshold == OUT_OF_REACH and theirs.precision >= ours.precision
    return is_wanted and not own.panel.multilabel and label in predict(base).labels


def _mixed(
    own: Scores, base: Scores, ours: dict[str, float], theirs: dict[str, float]
) -> dict[str, float]:
    share = own_share(own)
    if own.panel.multilabel:  # a tag that only one of the two has is that one's to give
        ours, theirs = theirs | ours, ours | theirs
    elif not theirs:  # the base knows none of the words, so it spreads its share evenly
        labels = {*ours, *base.panel.labels}
        theirs = dict.fromkeys(labels, 1 / len(labels))
    chances = {
        label: share * ours.get(label, 0) + (1 - share) * theirs.get(label, 0)
        for label in sorted(ours.keys() | theirs.keys())
    }
    return dict(sorted(chances.items(), key=lambda item: -item[1]))
