"""The documents that a model can fit itself to, and whether they can stand for it."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from sqlnb.manage import summary
from sqlnb.measure.sample import Sample, Trial
from sqlnb.methods import EVERY
from sqlnb.store.labels import LabelRow
from sqlnb.text.example import respellings

_MOST_MISSED = 0.15  # of a model's documents, whose labels the pool lacks


class Pool:
    """A model's stored documents, and those that were `tapped` as it learned them."""

    def __init__(self, sizes: Mapping[str, LabelRow], tapped: Sample | None = None) -> None:
        self.tapped = tapped
        self._whole = {name: label.documents for name, label in sizes.items()}
        self._at_hand: dict[str, float] = {name: x.documents_by_id for name, x in sizes.items()}
        trials = as_learned(tapped.trials(), sizes) if tapped else []
        self._each = 1 / tapped.share if tapped else 1  # documents that a sampled one stands for
        for trial in trials:
            for label in sizes.keys() & {EVERY, *trial.labels}:
                self._at_hand[label] += trial.weight * self._each
        self.documents = number_of(self._whole)  # all of the model's
        self.size = min(self.documents, number_of(self._at_hand))

    def is_fair(self) -> bool:
        """Whether it has about the model's mix of labels."""
        pool = {name: n for name, n in self._at_hand.items() if name != EVERY}
        at_hand, whole = sum(pool.values()), sum(self._whole[name] for name in pool)
        if not at_hand:
            return False
        lucky = {name: n + self._each + math.sqrt(n * self._each) for name, n in pool.items()}
        missed = (self._whole[name] / whole - lucky[name] / at_hand for name in pool)
        return sum(max(0, share) for share in missed) <= _MOST_MISSED

    def is_one_sided(self) -> bool:
        """A model that has seen next to nothing but one label would learn to be sure of it."""
        if EVERY in self._whole:
            return False
        most = max(self._whole.values(), default=0)
        return bool(summary.lopsided({"most": most, "rest": min(most, self.documents - most)}))


def number_of(by_label: Mapping[str, float]) -> int:
    """How many documents these are, of which one may have several labels."""
    return round(by_label.get(EVERY, sum(by_label.values())))


def as_learned(trials: Sequence[Trial], known: Iterable[str]) -> list[Trial]:
    """With the model's spelling of each label, as `ignore_case` chose it."""
    spellings = respellings(Counter(label for trial in trials for label in trial.labels), known)
    return [trial.respelled(spellings) for trial in trials]
