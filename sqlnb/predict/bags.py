"""Many documents' tokens as arrays. Knows no database."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import count
from operator import attrgetter
from typing import Any

import numpy as np

from sqlnb.lessons import Tokens
from sqlnb.methods import Formula
from sqlnb.predict.arrays import Array
from sqlnb.predict.confidence import known_share
from sqlnb.text.tokenizers import Tokenizer


class Bags:
    """Each document's distinct tokens, laid end to end. An entry is one token of one document."""

    def __init__(self, documents: Iterable[Tokens], tokenizer: Tokenizer, formula: Formula) -> None:
        self.numbers: dict[str, int] = defaultdict(count().__next__)
        numbered, counted, bounds = array("q"), array("q"), [0]
        for tokens in documents:
            counts = Counter(tokens) if isinstance(tokens, list) else tokens
            numbered.fromlist(list(map(self.numbers.__getitem__, counts)))
            counted.fromlist(list(counts.values()))
            bounds.append(len(numbered))
        self.size = len(bounds) - 1
        self.bounds = np.array(bounds, np.int64)
        self.token, self.count = np.asarray(numbered), np.asarray(counted)
        kinds = tokenizer.kinds(self.numbers)
        weight, self._is_word, self._is_evidence = (
            np.fromiter(map(attrgetter(name), kinds), type_, len(kinds))[self.token]
            for name, type_ in (("weight", float), ("is_word", bool), ("is_evidence", bool))
        )
        self.frequency: Array = formula.frequency(self.count, weight, np.log)

    def familiarity(self, is_known: Array, entries: slice, total: Any) -> tuple[Any, Any]:
        """`Scores.known_tokens` and `Scores.known`; `total` sums these entries by document."""
        words = self.count[entries] * self._is_word[entries]
        tokens = self.count[entries] * self._is_evidence[entries]
        known_tokens = total(tokens * is_known)
        share = known_share(total(words * is_known), total(words), known_tokens, total(tokens))
        return known_tokens, share
