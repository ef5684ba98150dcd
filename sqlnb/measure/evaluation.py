"""Measure predictions against known labels. Knows no database."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from sqlnb.errors import InputError
from sqlnb.predict.prediction import Prediction
from sqlnb.text.record import Document

THRESHOLDS = (0.0, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_BINS = 10
_MISTAKES = 20
_EXCERPT = 300


@dataclass(frozen=True)
class LabelFigures:
    precision: float
    recall: float
    f1: float
    documents: int


@dataclass(frozen=True)
class Threshold:
    """Answering only at `probability` or more covers this share, with this precision."""

    probability: float
    coverage: float
    precision: float | None


@dataclass(frozen=True)
class Bin:
    """Answers of about one probability: their mean probability, and how many were right."""

    probability: float
    accuracy: float
    documents: int


@dataclass(frozen=True, order=True)
class Mistake:
    probability: float
    label: str
    predicted: str
    text: str


@dataclass(frozen=True)
class Evaluation:
    """A document with no answer counts as wrong."""

    documents: int
    accuracy: float
    macro_f1: float
    coverage: float
    calibration_error: float
    labels: dict[str, LabelFigures]
    confusion: dict[str, dict[str, int]]
    """Documents by true label, then by answer; "" is no answer."""
    thresholds: list[Threshold]
    reliability: list[Bin]
    mistakes: list[Mistake]
    """The most confident ones."""

    def headlines(self) -> dict[str, str]:
        """The main figures, named and formatted for people."""
        shares = {
            "accuracy": self.accuracy,
            "macro F1": self.macro_f1,
            "answered": self.coverage,
            "calibration error": self.calibration_error,
        }
        return {"documents": f"{self.documents:,}"} | {k: f"{v:.1%}" for k, v in shares.items()}

    def confusions(self) -> list[tuple[str, str, int]]:
        """True label, wrong answer and documents, commonest first."""
        cells = [(true, said, n) for true, row in self.confusion.items() for said, n in row.items()]
        return sorted((c for c in cells if c[1] not in (c[0], "")), key=lambda cell: -cell[2])


def measure(results: Iterable[tuple[Document, str, Prediction]]) -> Evaluation:
    """The figures for (document, true label, prediction), in bounded memory."""
    confusion: defaultdict[str, Counter[str]] = defaultdict(Counter)
    bins = [[0.0, 0, 0] for _ in range(_BINS)]  # summed probability, right, documents
    above = {threshold: [0, 0] for threshold in THRESHOLDS}  # right, documents
    mistakes: list[Mistake] = []
    for document, label, prediction in results:
        confusion[label][prediction.label or ""] += 1
        if not prediction.probabilities:
            continue
        leader, probability = next(iter(prediction.probabilities.items()))
        right = leader == label
        cell = bins[min(int(probability * _BINS), _BINS - 1)]
        cell[:] = cell[0] + probability, cell[1] + right, cell[2] + 1
        for threshold, tally in above.items():
            if probability >= threshold:
                tally[:] = tally[0] + right, tally[1] + 1
        if not right:
            keep = heapq.heappush if len(mistakes) < _MISTAKES else heapq.heappushpop
            keep(mistakes, Mistake(probability, label, leader, str(document)[:_EXCERPT]))

    total = sum(row.total() for row in confusion.values())
    if not total:
        raise InputError("There are no labelled documents to evaluate.")
    answers = sum(confusion.values(), Counter[str]())
    unanswered = answers.pop("", 0)
    labels = _label_figures(dict(confusion), answers)
    scored = above[0.0][1]
    return Evaluation(
        documents=total,
        accuracy=sum(row[label] for label, row in confusion.items()) / total,
        macro_f1=sum(figures.f1 for figures in labels.values()) / len(labels),
        coverage=1 - unanswered / total,
        calibration_error=sum(abs(said - right) for said, right, _ in bins) / max(scored, 1),
        labels=labels,
        confusion={label: dict(row.most_common()) for label, row in sorted(confusion.items())},
        thresholds=[
            Threshold(t, n / total, right / n if n else None) for t, (right, n) in above.items()
        ],
        reliability=[Bin(said / n, right / n, int(n)) for said, right, n in bins if n],
        mistakes=sorted(mistakes, reverse=True),
    )


def _label_figures(
    confusion: dict[str, Counter[str]], answers: Counter[str]
) -> dict[str, LabelFigures]:
    figures = {}
    for label in sorted(confusion.keys() | answers.keys()):
        row = confusion.get(label, Counter())
        right, true, said = row[label], row.total(), answers[label]
        figures[label] = LabelFigures(
            right / max(said, 1), right / max(true, 1), 2 * right / (true + said), true
        )
    return figures
