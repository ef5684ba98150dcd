"""Choose where to stop answering, from answers that are known to be right or wrong."""

import math
from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from sqlnb.predict.prediction import TAG_THRESHOLD

_OFF_TOPIC = 0.02  # the share of a model's own answers that the floor may cost
_FAR_LESS = 0.9  # and the floor is at most this much of their usual familiarity
_STAY = 0.02  # keeps the threshold for tags from moving for a gain that may be luck


class Answer(NamedTuple):
    """A document's leading label, or any one tag."""

    probability: float
    is_right: bool
    known: float


class Cut(NamedTuple):
    """A threshold, and the answers that pass it."""

    threshold: float
    answers: int
    right: int

    def precision(self) -> float:
        return self.right / self.answers

    def safe_precision(self) -> float:
        """The precision less one standard error: the lower end of Wilson's interval."""
        n, p = self.answers, self.precision()
        return (p + 0.5 / n - math.sqrt((p * (1 - p) + 0.25 / n) / n)) / (1 + 1 / n)


def fewest(precision: float) -> int:
    """Fewer answers than this could all be right by luck."""
    return max(20, math.ceil(3 / max(1 - precision, 1e-12) - 1e-9))


def cuts(answers: Sequence[Answer]) -> Iterator[Cut]:
    """Every threshold that parts the answers, from the highest down."""
    falling, right = sorted(answers, reverse=True), 0
    for number, answer in enumerate(falling, 1):
        right += answer.is_right
        following = falling[number].probability if number < len(falling) else 0.0
        if answer.probability - following > 1e-9:
            yield Cut(answer.probability - 1e-10, number, right)


def lowest(answers: Sequence[Answer], precision: float, *, safely: bool) -> Cut | None:
    """The lowest threshold that reaches the precision, `safely` with room for sampling error."""
    reached, least = Cut.safe_precision if safely else Cut.precision, fewest(precision)
    enough = (cut for cut in cuts(answers) if cut.answers >= least and reached(cut) >= precision)
    return min(enough, default=None)


def best_f1(answers: Sequence[Answer], true: int) -> float:
    """The threshold that best finds the `true` number of tags."""

    def merit(threshold: float) -> float:
        given = [answer.is_right for answer in answers if answer.probability >= threshold]
        f1 = 2 * sum(given) / max(len(given) + true, 1)
        return f1 - _STAY * abs(threshold - TAG_THRESHOLD)

    return max((step / 20 for step in range(2, 19)), key=merit)


def floor(answers: Sequence[Answer], threshold: float) -> float:
    """The familiarity below which a text is unlike those that the model answers."""
    known = sorted(answer.known for answer in answers if answer.probability >= threshold)
    return min(known[int(_OFF_TOPIC * len(known))], _FAR_LESS * median(known)) if known else 0.0
