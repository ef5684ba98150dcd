"""How `classify` shows a prediction: as a line, or as the cells that it adds to a row."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

from sqlnb.cli.terminal import as_json, safe
from sqlnb.predict.prediction import Prediction


@dataclass(frozen=True)
class Shown:
    json: bool
    top: int | None
    multilabel: bool

    def line(self, answer: Prediction) -> str:
        if self.json:
            ranked = {
                name: dict(islice(getattr(answer, name).items(), self.top))
                for name in ("probabilities", "scores")
            }
            return as_json(answer.as_dict() | ranked)
        if self.top and answer.probabilities:
            best = [f"{safe(label)}\t{p:.3f}" for label, p in self._ranked(answer)]
            # The first field is always the answer, so an unsure line leaves it empty.
            return "\t".join(best if answer.label else ["\t", *best])
        return "\t".join(map(safe, answer.labels)) if self.multilabel else safe(answer.label or "")

    def columns(self) -> list[str]:
        """The leading label has a column too, as it is not the answer where that is unsure."""
        ranks = range(1, (self.top or 0) + 1)
        ranked = [name for rank in ranks for name in (f"label_{rank}", f"label_{rank}_probability")]
        if self.multilabel:
            return ["predicted_labels", "probabilities", *ranked]
        return ["predicted_label", "probability", *ranked]

    def cells(self, answer: Prediction) -> list[Any]:
        cells: list[Any] = [
            answer.label,
            round(answer.probability, 4) if answer.probability else None,
        ]
        if self.multilabel:
            chances = (round(answer.probabilities[label], 4) for label in answer.labels)
            cells = [tuple(answer.labels), tuple(chances)]
        if not self.top:
            return cells
        cells += [cell for label, p in self._ranked(answer) for cell in (label, round(p, 4))]
        return cells + [None] * (2 + 2 * self.top - len(cells))

    def _ranked(self, answer: Prediction) -> list[tuple[str, float]]:
        return list(islice(answer.probabilities.items(), self.top))
