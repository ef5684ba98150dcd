"""Score one document: by the GROUP BY, or from the cache."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import repeat
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import orjson

from sqlnb.model import Model, Setup
from sqlnb.predict.confidence import Panel, Scores, known_share, stored_fit
from sqlnb.settings import Settings
from sqlnb.store import group_by
from sqlnb.text.record import Document, size_of
from sqlnb.text.tokenizers import TOKENIZERS

if TYPE_CHECKING:
    from sqlnb.predict.arrays import Terms
    from sqlnb.predict.cache import Cache

_WEIGHT = attrgetter("weight")
_LONG = 50_000  # characters


class Bag:
    """One document's distinct tokens."""

    def __init__(self, setup: Setup, document: Document) -> None:
        tokenizer, frequency = setup.settings.tokenizer, setup.formula.frequency
        self.counts = Counter(tokenizer.tokens(document))
        setup.settings.check_fields(document)
        self.kinds = tokenizer.kinds(self.counts)
        weights = map(_WEIGHT, self.kinds)
        self.frequencies = list(map(frequency, self.counts.values(), weights, repeat(math.log)))

    def by_token(self) -> dict[str, float]:
        return dict(zip(self.counts, self.frequencies, strict=True))

    def familiarity(self, is_known: Iterable[object]) -> tuple[int, float]:
        """`Scores.known_tokens` and `Scores.known`."""
        words = known_words = tokens = known_tokens = 0
        for n, kind, known in zip(self.counts.values(), self.kinds, is_known, strict=True):
            if kind.is_evidence:
                tokens += n
                known_tokens += n if known else 0
            if kind.is_word:
                words += n
                known_words += n if known else 0
        return known_tokens, known_share(known_words, words, known_tokens, tokens)


def panel_of(setup: Setup, names: Sequence[str], documents: Sequence[float]) -> Panel:
    """From all of a model's labels in order of name, of which the first may be hidden."""
    fit, base = stored_fit(setup.row.calibration, setup.method), setup.settings.base
    if setup.settings.multilabel:
        return Panel(setup.method, True, fit, names[1:], documents[1:], documents[0], base)
    return Panel(setup.method, False, fit, names, documents, sum(documents), base)


def score(model: Model, document: Document) -> Scores | None:
    """None if the model is untrained."""
    scored = model.attempt(partial(_from_cache if model.cache else _by_group_by, model, document))
    if scored is None:  # bad input is an error all the same
        TOKENIZERS["words"].tokens(document)
    return scored


def bag_of(model: Model, setup: Setup, document: Document) -> Bag:
    if is_slow(setup.settings, document):
        return model.database.compute(partial(Bag, setup, document))
    return Bag(setup, document)


def is_slow(settings: Settings, document: Document) -> bool:
    """Whether tokenizing it would hold up an event loop."""
    return bool(settings.tokenizer.needs) or size_of(document) > _LONG


def _by_group_by(model: Model, document: Document, setup: Setup) -> Scores | None:
    bag = bag_of(model, setup, document)
    rows = model.database.query(
        lambda store: group_by.run(store, setup.row, setup.formula, bag.by_token())
    )
    if not rows:
        return None
    names, values, evidence, documents, unknown = zip(*sorted(map(tuple, rows)), strict=True)
    never_seen = set(orjson.loads(next(filter(None, unknown), "[]")))
    shown = values[1:] if setup.settings.multilabel else values
    panel = panel_of(setup, names, documents)
    return Scores(
        panel,
        shown,
        max(evidence),
        *bag.familiarity([token not in never_seen for token in bag.counts]),
    )


def _from_cache(model: Model, document: Document, setup: Setup) -> Scores | None:
    found = from_arrays(model, setup, bag_of(model, setup, document))
    return found and found[0]


def from_arrays(
    model: Model, setup: Setup, bag: Bag, own_cache: "Cache | None" = None
) -> "tuple[Scores, Terms, Any] | None":
    """The scores, with the terms and the operands that they come from."""
    from sqlnb.predict import arrays, cache  # NumPy's import would slow a command for one text

    if (found := (own_cache or cache.PROCESS).terms(model, setup, bag.counts)) is None:
        return None
    labels, terms = found
    v = arrays.of_document(labels, terms, bag.frequencies)
    values = setup.formula.score(v).tolist()[setup.settings.multilabel :]
    panel = panel_of(setup, labels.names, labels.documents.tolist())
    return (
        Scores(panel, values, max(v.evidence.tolist()), *bag.familiarity(terms.sizes.tolist())),
        terms,
        v,
    )
