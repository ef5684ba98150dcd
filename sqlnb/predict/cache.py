"""Keep each token's terms in the process, for as long as the model's change mark holds.

Every call still makes one statement, which reads the mark together with the rows that are
lacking. So what is used always belongs to the state that the caller's own transaction sees.
"""

from collections.abc import Collection, Hashable
from functools import partial
from itertools import compress, pairwise, repeat
from operator import is_
from typing import Any

import numpy as np

from sqlnb.model import Model, Setup
from sqlnb.predict.arrays import Labels, Rows, Terms, weigh
from sqlnb.store import look_up
from sqlnb.store.connection.database import Store
from sqlnb.store.look_up import Found

MOST_BYTES = 64_000_000
_ROW = np.dtype([("label", np.int64), ("term", float), ("summary", float)])
_ROW_BYTES = _ROW.itemsize
_TOKEN_BYTES = 170  # what Python needs for a short key, its value and its slot
_MANY_TOKENS = 5000
_WHOLE_ROWS = 200_000  # up to here, a model that keeps being asked is read whole
_TOKENS_A_CALL = 200  # of such a model, for each call that it must have answered unchanged


class _State:
    """One state of one model. Entries are only ever added, so threads need no lock."""

    def __init__(self, mark: str, labels: Labels, earlier: "_State | None") -> None:
        self.mark, self.labels = mark, labels
        self.entries: dict[str, bytes] = {}  # a token's rows; none if the model lacks it
        self.bytes = _TOKEN_BYTES * (10 + len(labels.names))
        self.is_whole, self.calls = False, 0
        self.patience: int = max(100, labels.vocabulary // _TOKENS_A_CALL)
        if earlier:  # a model that changes soon after being read whole is left longer next time
            was_wasted = earlier.is_whole and earlier.calls < 10 * self.patience
            self.patience = max(self.patience, earlier.patience * (10 if was_wasted else 1))


class Cache:
    def __init__(self) -> None:
        self._states: dict[Hashable, _State] = {}
        self.bytes = 0

    def terms(
        self, model: Model, setup: Setup, tokens: Collection[str]
    ) -> tuple[Labels, Terms] | None:
        """For distinct tokens. None if the setup is outdated or the model is empty."""
        key = model.database.identity, model.name, setup.method
        if state := self._states.get(key):
            state.calls += 1
            if state.calls == state.patience and state.labels.vocabulary <= _WHOLE_ROWS:
                self._read_whole(model, setup, state)
        entries: list[Any] = []
        lacking: list[str] = []
        if state and state.is_whole:
            entries = list(map(state.entries.get, tokens, repeat(b"")))
        elif state:
            entries = list(map(state.entries.get, tokens))
            lacking = list(compress(tokens, map(is_, entries, repeat(None))))
        # Sending all tokens in case the model has changed only pays where that is likely or cheap.
        is_settled = state and (state.is_whole or len(tokens) > _MANY_TOKENS)
        asked = look_up.Asked(
            [] if is_settled else list(tokens), state.mark if state else "", lacking
        )
        found = _look_up(model, setup, asked)
        if found and found.labels is not None and is_settled:
            found = _look_up(model, setup, asked := look_up.Asked(list(tokens)))
        if found is None or not found.vocabulary:
            return None
        if state is None or found.labels is not None:
            return self._begin(key, setup, found, asked.tokens)
        if lacking:
            entries = list(map(self._add(state, setup, found, lacking).get, tokens, entries))
        return state.labels, _unpacked(entries)

    def _begin(
        self, key: Hashable, setup: Setup, found: Found, tokens: list[str]
    ) -> tuple[Labels, Terms]:
        labels, earlier = Labels.parse(found.labels or "", found.vocabulary), self._states.get(key)
        self._states[key] = state = _State(found.mark, labels, earlier)
        self.bytes += state.bytes - (earlier.bytes if earlier else 0)
        terms = weigh(setup.formula, labels, Rows.parse(found.rows, labels, len(tokens)))
        self._keep(state, dict(zip(tokens, _packed(terms), strict=True)))
        return labels, terms

    def _add(
        self, state: _State, setup: Setup, found: Found, tokens: list[str]
    ) -> dict[str, bytes]:
        entries = dict.fromkeys(tokens, b"")
        if found.has_rows():
            rows = Rows.parse(found.rows, state.labels, len(tokens))
            entries.update(
                zip(tokens, _packed(weigh(setup.formula, state.labels, rows)), strict=True)
            )
        self._keep(state, entries)
        return entries

    def _read_whole(self, model: Model, setup: Setup, state: _State) -> None:
        """After this, a text's new tokens are known to have no rows, which halves a call."""

        def read(store: Store) -> None:
            if tokens := look_up.all_tokens(store, setup.row, state.mark, _WHOLE_ROWS):
                lacking = [token for token in dict.fromkeys(tokens) if token not in state.entries]
                asked = look_up.Asked([], state.mark, lacking)
                found = look_up.run(store, setup.row, setup.formula, asked)
                if found and found.mark == state.mark:
                    self._add(state, setup, found, lacking)
                    state.is_whole = True

        model.database.compute(partial(model.database.query, read))

    def _keep(self, state: _State, entries: dict[str, bytes]) -> None:
        size = (
            _TOKEN_BYTES * len(entries) + sum(map(len, entries)) + sum(map(len, entries.values()))
        )
        state.entries.update(entries)
        state.bytes += size
        self.bytes += size
        if self.bytes > MOST_BYTES:  # the common tokens are soon back
            self._states, self.bytes = {}, 0


PROCESS = Cache()
"""For every classifier with `cache=True`, so that one bound holds and a new one starts warm."""


def _look_up(model: Model, setup: Setup, asked: look_up.Asked) -> Found | None:
    return model.database.query(lambda store: look_up.run(store, setup.row, setup.formula, asked))


def _packed(terms: Terms) -> list[bytes]:
    rows = np.empty(len(terms.term), _ROW)
    rows["label"], rows["term"] = terms.label, terms.term
    rows["summary"] = terms.summary.repeat(terms.sizes)
    packed, ends = rows.tobytes(), (terms.sizes.cumsum() * _ROW_BYTES).tolist()
    return [packed[start:end] for start, end in pairwise([0, *ends])]


def _unpacked(entries: list[bytes]) -> Terms:
    rows = np.frombuffer(b"".join([*entries, bytes(_ROW_BYTES)]), _ROW)  # one to spare
    sizes = np.fromiter(map(len, entries), np.int64, len(entries)) // _ROW_BYTES
    summary = rows["summary"][sizes.cumsum() - sizes]
    return Terms(sizes, summary, rows["label"][:-1], rows["term"][:-1])
