"""What an evaluation finds."""

from dataclasses import dataclass, field

MISTAKES = 20  # that are kept, unless more are asked for


@dataclass(frozen=True)
class LabelFigures:
    precision: float
    recall: float
    f1: float
    documents: int


@dataclass(frozen=True)
class Threshold:
    """What answering only at `probability` or more would give."""

    probability: float
    coverage: float
    """The share of the documents that are answered; with tags, of the true tags that are given."""
    precision: float | None
    answers: int
    right: int


@dataclass(frozen=True)
class Bin:
    """Answers of about one probability: their mean probability, and how many were right."""

    probability: float
    accuracy: float
    documents: int


@dataclass(frozen=True, order=True)
class Mistake:
    """With tags, each is one tag: `label` is "" for one too many, `predicted` for a missed one."""

    probability: float
    """How sure the model was."""
    label: str
    predicted: str
    text: str
    """Its beginning. A stored document has no text, so this lists its words."""
    id: str | None = field(default=None, compare=False)
    source: str = field(default="", compare=False)
    """That of a stored document's id."""
    index: int | None = field(default=None, compare=False)
    """Its position among the examples, from 0."""


@dataclass(frozen=True)
class Evaluation:
    """A document with no answer counts as wrong. With tags, it is right if all of them are."""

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
    """Surest first."""
    precision: float | None
    """The share of the answers that are right, or with tags of the tags that are given."""
    micro_f1: float
    multilabel: bool
    unlearned: int
    """How many of the documents the model had learned. Each was scored as if it had not."""

    def headlines(self) -> dict[str, str]:
        """The main figures, named and formatted for people."""
        main = {"micro F1": self.micro_f1} if self.multilabel else {}
        shares = main | {
            "all tags right" if self.multilabel else "accuracy": self.accuracy,
            "macro F1": self.macro_f1,
            "answered": self.coverage,
        }
        if self.precision is not None and (self.coverage < 1 or self.multilabel):
            shares["precision"] = self.precision
        shares["calibration error"] = self.calibration_error
        return {"documents": f"{self.documents:,}"} | {k: f"{v:.1%}" for k, v in shares.items()}

    def covered(self) -> str:
        """What a threshold's coverage is the share of, for people."""
        return "tags found" if self.multilabel else "answered"

    def confusions(self) -> list[tuple[str, str, int]]:
        """True label, wrong answer and documents, commonest first."""
        cells = [(true, said, n) for true, row in self.confusion.items() for said, n in row.items()]
        return sorted((c for c in cells if c[1] not in (c[0], "")), key=lambda cell: -cell[2])

    def remark(self) -> str | None:
        """What a reader of the figures should know."""
        if not self.unlearned:
            return None
        return learned_remark(self.unlearned, self.documents)


def learned_remark(unlearned: int, documents: int) -> str:
    part = "these documents" if unlearned == documents else f"{unlearned:,} of these documents"
    return f"The model has learned {part}, so each was scored as if it had not."
