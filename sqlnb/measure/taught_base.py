"""A base is often trained on its young models' documents, and must be held out from them too."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from sqlnb.measure.held_out import HeldOut, Scored
from sqlnb.measure.sample import Trial
from sqlnb.model import Model
from sqlnb.predict import leaning, single
from sqlnb.settings import Wishes


class TaughtBase(NamedTuple):
    base: Model
    surplus: int  # how many times it learned the set

    @classmethod
    def find(cls, model: Model, trials: Sequence[Trial], *, wary: bool = False) -> Self | None:
        """The base that the model leans on, if it has learned these documents."""
        base = leaning.base_of(model, single.score(model, {}))
        if base is None or (row := base.find()) is None or not row.vocabulary:
            return None
        alone = Model(base.database, base.name, Wishes(base=""))
        surplus = HeldOut(alone, _anew(trials)).surplus(wary=wary)
        return cls(alone, surplus) if surplus else None

    def unlearned(self, results: Sequence[Scored]) -> list[Scored]:
        """The same results, with the scores that the base would give had it not learned them."""
        held_out = HeldOut(self.base, _anew([result.trial for result in results]))
        theirs = {result.trial.number: result for result in held_out.scored(self.surplus)}
        return [
            ours._replace(
                base=theirs[at].own, was_learned=ours.was_learned or theirs[at].was_learned
            )
            for at, ours in enumerate(results)
        ]


def _anew(trials: Sequence[Trial]) -> list[Trial]:
    """Numbered, and without what their ids say, which holds only for the model itself."""
    return [Trial(trial.document, trial.labels, number=at) for at, trial in enumerate(trials)]
