"""Many documents' tokens as arrays. Knows no database."""

from collections import defaultdict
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
        numbered: list[int] = []
        lengths = []
        stated: dict[int, int] = {}  # the counts that mappings give, by position in `numbered`
        for tokens in documents:
            if not isinstance(tokens, list) and sum(tokens.values()) > len(tokens):
                stated.update(enumerate(tokens.values(), len(numbered)))
            numbered += map(self.numbers.__getitem__, tokens)
            lengths.append(len(tokens))
        self.size = len(lengths)
        owners = np.arange(self.size + 1, dtype=np.int64) << 32
        pairs = owners[:-1].repeat(lengths) | np.array(numbered, np.int64)
        distinct, self.count = np.unique(pairs, return_counts=True)
        self.count[distinct.searchsorted(pairs[list(stated)])] = list(stated.values())
        self.token, self.bounds = distinct & 0xFFFFFFFF, distinct.searchsorted(owners)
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
