"""Keep each token's terms in the process, for as long as the model's change mark holds.

Every call still makes one statement, which reads the mark together with the rows that are
lacking. So what is used always belongs to the state that the caller's own transaction sees.
"""

from collections.abc import Hashable, Mapping
from functools import partial
from itertools import compress, pairwise, repeat
from operator import is_

import numpy as np

from sqlnb.methods import Adaptive
from sqlnb.model import Model, Setup
from sqlnb.predict.arrays import Labels, Rows, Terms, weigh
from sqlnb.store import look_up
from sqlnb.store.look_up import Found

MOST_BYTES = 64_000_000
_ROW = np.dtype([("label", np.int64), ("term", float), ("summary", float)])
_TOKEN_BYTES = 130  # what Python needs for a short key, its value and its slot


class _State:
    """One state of one model. Entries are only ever added, so threads need no lock."""

    def __init__(self, mark: str, labels: Labels) -> None:
        self.mark, self.labels = mark, labels
        self.entries: dict[str, bytes] = {}  # a token's rows; none if the model lacks it
        self.bytes = _TOKEN_BYTES * (10 + len(labels.names))


class Cache:
    def __init__(self) -> None:
        self._states: dict[Hashable, _State] = {}
        self.bytes = 0

    def terms(
        self, model: Model, setup: Setup, tokens: Mapping[str, int]
    ) -> tuple[Labels, Terms] | None:
        """For tokens numbered in order from 0. None if the setup is outdated or the model empty."""
        key = model.database.identity, model.name, setup.method
        state = self._states.get(key)
        entries = list(map(state.entries.get, tokens)) if state else []
        lacking = dict(compress(tokens.items(), map(is_, entries, repeat(None))))
        found = model.database.query(
            partial(
                look_up.run,
                model=setup.row,
                tokens=tokens,
                adjusted=isinstance(setup.formula, Adaptive),
                mark=state.mark if state else "",
                lacking=lacking,
            )
        )
        if found is None or not found.vocabulary:
            return None
        if state and found.labels is None:
            work = partial(self._complete, state, setup, found, entries, lacking)
        else:
            work = partial(self._begin, key, setup, found, tokens)
        return model.database.compute(work) if len(tokens) > 5000 else work()

    def _begin(
        self, key: Hashable, setup: Setup, found: Found, tokens: Mapping[str, int]
    ) -> tuple[Labels, Terms]:
        state = _State(found.mark, Labels.parse(found.labels or "", found.vocabulary))
        if outdated := self._states.get(key):
            self.bytes -= outdated.bytes
        self._states[key] = state
        self.bytes += state.bytes
        terms = weigh(
            setup.formula, state.labels, Rows.parse(found.rows, state.labels, len(tokens))
        )
        self._keep(state, dict(zip(tokens, _packed(terms), strict=True)))
        return state.labels, terms

    def _complete(
        self,
        state: _State,
        setup: Setup,
        found: Found,
        entries: list[bytes | None],
        lacking: dict[str, int],
    ) -> tuple[Labels, Terms]:
        if found.has_rows():
            rows = Rows.parse(found.rows, state.labels, len(entries))
            packed = _packed(weigh(setup.formula, state.labels, rows))
            entries = [old or new for old, new in zip(entries, packed, strict=True)]
        whole = [entry or b"" for entry in entries]
        self._keep(state, {token: whole[at] for token, at in lacking.items()})
        return state.labels, _unpacked(whole)

    def _keep(self, state: _State, entries: dict[str, bytes]) -> None:
        size = (_TOKEN_BYTES * len(entries)) + sum(map(len, [*entries, *entries.values()]))
        if self.bytes + size > MOST_BYTES:  # the common tokens are soon back
            self._states, self.bytes = {}, 0
            return
        state.entries.update(entries)
        state.bytes += size
        self.bytes += size


PROCESS = Cache()
"""For every classifier with `cache=True`, so that one bound holds and a new one starts warm."""


def _packed(terms: Terms) -> list[bytes]:
    rows = np.empty(len(terms.term), _ROW)
    rows["label"], rows["term"] = terms.label, terms.term
    rows["summary"] = terms.summary.repeat(terms.sizes)
    packed, ends = rows.tobytes(), (terms.sizes.cumsum() * _ROW.itemsize).tolist()
    return [packed[start:end] for start, end in pairwise([0, *ends])]


def _unpacked(entries: list[bytes]) -> Terms:
    rows = np.frombuffer(b"".join([*entries, bytes(_ROW.itemsize)]), _ROW)  # one to spare
    sizes = np.fromiter(map(len, entries), np.int64, len(entries)) // _ROW.itemsize
    summary = rows["summary"][sizes.cumsum() - sizes]
    return Terms(sizes, summary, rows["label"][:-1], rows["term"][:-1])
