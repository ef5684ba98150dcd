"""Answer one document or a stream of them, by whichever way of scoring is quickest."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from functools import partial
from itertools import chain, islice
from typing import TypeAlias

from sqlnb import workers
from sqlnb.model import Model
from sqlnb.predict import leaning, single
from sqlnb.predict.confidence import Lead, Scores
from sqlnb.predict.prediction import Prediction, predict
from sqlnb.store import labels
from sqlnb.text.record import Document, size_of

Scored: TypeAlias = tuple[Scores | None, Lead | None]

_FEW = 8  # up to here, a statement each is quicker than a batch
_BATCH_DOCUMENTS = 5000
_BATCH_CHARACTERS = 4_000_000
_BATCH_SCORES = 1_000_000  # documents times labels
_USUAL_LABELS = 100  # with more, a token has more rows, so a batch gets less text


def classify(model: Model, document: Document, min_probability: float | None) -> Prediction:
    scores = single.score(model, document)
    if base := leaning.base_of(model, scores):
        return leaning.mix(scores, single.score(base, document), min_probability)
    return predict(scores, min_probability)


def classify_many(
    model: Model,
    documents: Iterable[Document],
    min_probability: float | None,
    executor: Executor | None = None,
) -> Iterator[Prediction]:
    for batch, scored in _batches(model, documents, executor):
        own = list(scored)
        if base := leaning.base_of(model, own[0][0]):
            for (scores, _), (theirs, _) in zip(own, score_many(base, batch), strict=True):
                yield leaning.mix(scores, theirs, min_probability)
        else:
            yield from (predict(scores, min_probability, lead) for scores, lead in own)


def score_many(
    model: Model, documents: Iterable[Document], executor: Executor | None = None
) -> Iterator[Scored]:
    """The model's own scores, without its base's. None while it is untrained."""
    return chain.from_iterable(scored for _, scored in _batches(model, documents, executor))


def _batches(
    model: Model, documents: Iterable[Document], executor: Executor | None
) -> Iterator[tuple[list[Document], Iterable[Scored]]]:
    documents = iter(documents)
    first = list(islice(documents, _FEW + 1))
    if len(first) <= _FEW:
        yield from (([one], [(single.score(model, one), None)]) for one in first)
        return
    from sqlnb.predict import batch, cache  # NumPy's import would slow a command for one text

    k = model.attempt(lambda setup: model.database.query(partial(labels.number, model=setup.row)))
    parts = workers.chunks(
        chain(first, documents),
        size_of,
        most=max(1, min(_BATCH_DOCUMENTS, _BATCH_SCORES // (k or 1))),
        characters=_BATCH_CHARACTERS * min(1, _USUAL_LABELS / (k or 1)),
    )
    executor = executor if model.database.is_shareable else None
    own_cache = None if model.cache or executor else cache.Cache()
    for part, scored in workers.paired(partial(batch.score, model, own_cache), parts, executor):
        yield part, scored or [(None, None)] * len(part)
