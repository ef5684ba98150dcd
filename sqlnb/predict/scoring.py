"""Score documents: one GROUP BY for one document, one look-up for a batch."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import chain

from sqlnb import workers
from sqlnb.model import Model
from sqlnb.predict.prediction import Scores, known_share, stored_fit
from sqlnb.store import group_by
from sqlnb.store.connection.database import Store
from sqlnb.store.group_by import Settings
from sqlnb.text.record import Document, size_of

_FEW = 8  # up to here, a statement each is quicker than a batch
_BATCH_DOCUMENTS = 20_000
_BATCH_CHARACTERS = 8_000_000


def score_one(model: Model, document: Document) -> Scores | None:
    """None if the model is untrained."""
    scored = model.query(partial(_score, model.name, document))
    if scored is None:
        model.likely_tokenizer().tokens(document)  # bad input is an error all the same
    return scored


def _score(name: str, document: Document, settings: Settings, store: Store) -> Scores | None:
    counts = Counter(settings.tokenizer.tokens(document))
    rows = group_by.score(store, name, settings, counts)
    if not rows:
        return None
    labels, sums, evidence, documents, *_ = zip(*rows, strict=True)
    *_, known_tokens, known_words, calibration = rows[0]
    words = sum(n for token, n in counts.items() if " " not in token)
    known = known_share(known_words or 0, words, known_tokens or 0, counts.total())
    fit = stored_fit(calibration, settings.method)
    return Scores(
        settings.method, fit, labels, documents, sums, max(evidence), known_tokens or 0, known
    )


def score_many(
    model: Model, documents: Iterable[Document], executor: Executor | None = None
) -> Iterator[Scores | None]:
    batches = workers.chunks(
        documents, size_of, most=_BATCH_DOCUMENTS, characters=_BATCH_CHARACTERS
    )
    executor = executor if model.database.is_shareable else None
    return chain.from_iterable(workers.work(partial(_score_batch, model), batches, executor))


def _score_batch(model: Model, documents: Sequence[Document]) -> Iterable[Scores | None]:
    if len(documents) > _FEW:
        from sqlnb.predict.batch import look_up  # NumPy's import would slow a command for one text

        lookup = look_up(model, documents)
        return model.compute(lookup.add_up) if lookup else [None] * len(documents)
    return [score_one(model, document) for document in documents]
