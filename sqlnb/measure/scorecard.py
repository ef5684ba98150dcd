"""Add up predictions against known labels, in bounded memory. Knows no database."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import takewhile

from sqlnb.errors import InputError
from sqlnb.measure.evaluation import Bin, Evaluation, LabelFigures, Mistake, Threshold
from sqlnb.measure.sample import Trial
from sqlnb.predict.prediction import TAG_THRESHOLD, Prediction
from sqlnb.text.example import labels_of
from sqlnb.values import check_count

THRESHOLDS = (0.0, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
# Most tags are nowhere near most documents, and would make any model look well calibrated.
_TAG_THRESHOLDS = (0.1, 0.2, 0.3, 0.4, *THRESHOLDS[2:])
_BINS = 10
_EXCERPT = 300


class Scorecard:
    def __init__(self, multilabel: bool, mistakes: int | None) -> None:
        self._multilabel = multilabel
        self._most = None if mistakes is None else check_count(mistakes, "number of mistakes")
        self._documents = self._exact = self._answered = self._unlearned = 0
        self._true, self._said, self._right = Counter[str](), Counter[str](), Counter[str]()
        self._confusion: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._bins = [[0.0, 0, 0] for _ in range(_BINS)]  # summed probability, right, answers
        thresholds = _TAG_THRESHOLDS if multilabel else THRESHOLDS
        self._above = {threshold: [0, 0] for threshold in thresholds}  # answers, right
        self._mistakes: list[Mistake] = []

    def add(
        self, trial: Trial, prediction: Prediction, floor: float, *, was_learned: bool = False
    ) -> None:
        """`floor` is the model's, which would apply under any threshold."""
        true, given = labels_of(trial.labels, self._multilabel), prediction.labels
        self._documents += 1
        self._unlearned += was_learned
        self._answered += prediction.reason is None
        self._exact += prediction.reason is None and set(true) == set(given)
        self._true.update(true)
        self._said.update(given)
        self._right.update(label for label in given if label in true)
        extra = [label for label in given if label not in true]
        for label in true:
            self._confusion[label].update([label] if label in given else extra or [""])
        for label, probability in self._claims(prediction):
            is_right = label in true
            cell = self._bins[min(int(probability * _BINS), _BINS - 1)]
            cell[:] = cell[0] + probability, cell[1] + is_right, cell[2] + 1
            for threshold, tally in self._above.items():
                if probability >= threshold and (prediction.known >= floor or not threshold):
                    tally[:] = tally[0] + 1, tally[1] + is_right
        for disagreement in self._disagreements(true, prediction):
            text = str(trial.document)[:_EXCERPT]
            mistake = Mistake(*disagreement, text, trial.id, trial.source, trial.number)
            has_room = self._most is None or len(self._mistakes) < self._most
            (heapq.heappush if has_room else heapq.heappushpop)(self._mistakes, mistake)

    def _claims(self, prediction: Prediction) -> list[tuple[str, float]]:
        """The probabilities that are judged: the leading label's, or each likely tag's."""
        ranked = iter(prediction.probabilities.items())
        if self._multilabel:
            return list(takewhile(lambda claim: claim[1] >= _TAG_THRESHOLDS[0], ranked))
        return [next(ranked)] if prediction.probabilities else []

    def _disagreements(
        self, true: tuple[str, ...], prediction: Prediction
    ) -> Iterator[tuple[float, str, str]]:
        chances, given = prediction.probabilities, prediction.labels
        if not self._multilabel:
            yield from ((p, true[0], x) for x, p in self._claims(prediction) if x not in true)
        elif chances:
            if prediction.reason:
                given = [tag for tag, chance in chances.items() if chance >= TAG_THRESHOLD]
            yield from ((chances[tag], "", tag) for tag in given if tag not in true)
            yield from ((1 - chances.get(tag, 0), tag, "") for tag in true if tag not in given)

    def evaluation(self) -> Evaluation:
        if not (total := self._documents):
            raise InputError("There are no labelled documents to evaluate.")
        labels = {name: self._figures(name) for name in sorted(self._true | self._said)}
        bins, true = [cell for cell in self._bins if cell[2]], max(self._true.total(), 1)
        return Evaluation(
            documents=total,
            accuracy=self._exact / total,
            macro_f1=sum(figures.f1 for figures in labels.values()) / max(len(labels), 1),
            coverage=self._answered / total,
            calibration_error=sum(abs(said - right) for said, right, _ in bins)
            / max(sum(n for *_, n in bins), 1),
            labels=labels,
            confusion={
                label: dict(sorted(row.items(), key=lambda cell: (-cell[1], cell[0])))
                for label, row in sorted(self._confusion.items())
            },
            thresholds=[
                Threshold(
                    t, (right if self._multilabel else n) / true, right / n if n else None, n, right
                )
                for t, (n, right) in self._above.items()
            ],
            reliability=[Bin(said / n, right / n, int(n)) for said, right, n in bins],
            mistakes=sorted(self._mistakes, reverse=True),
            precision=self._right.total() / self._said.total() if self._said else None,
            micro_f1=2 * self._right.total() / (true + self._said.total()),
            multilabel=self._multilabel,
            unlearned=self._unlearned,
        )

    def _figures(self, label: str) -> LabelFigures:
        right, true, said = self._right[label], self._true[label], self._said[label]
        return LabelFigures(
            right / max(said, 1), right / max(true, 1), 2 * right / (true + said), true
        )
