"""Evaluations and calibrations as people read them."""

from sqlnb.cli.terminal import table
from sqlnb.measure.evaluation import Evaluation


def evaluation(found: Evaluation) -> None:
    table(["", ">"], found.headlines().items())
    print()
    table(
        ["label", ">documents", ">precision", ">recall", ">F1"],
        (
            [name, f.documents, *map(_percent, (f.precision, f.recall, f.f1))]
            for name, f in found.labels.items()
        ),
    )
    if confusions := found.confusions()[:10]:
        print()
        table(["label", "taken for", ">documents"], confusions)
    print()
    table(
        [">min probability", ">answered", ">precision"],
        (
            [f"{t.probability:.2f}", _percent(t.coverage), _percent(t.precision)]
            for t in found.thresholds
        ),
    )


def comparison(found: dict[tuple[str, str], Evaluation]) -> None:
    table(
        ["tokenizer", "method", ">accuracy", ">macro F1", ">calibration error"],
        (
            [*setting, *map(_percent, (e.accuracy, e.macro_f1, e.calibration_error))]
            for setting, e in found.items()
        ),
    )


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
