"""Evaluations and calibrations as people read them."""

from sqlnb.cli.terminal import counted, table
from sqlnb.measure.calibration import Calibration
from sqlnb.measure.evaluation import Evaluation, learned_remark
from sqlnb.predict.confidence import OUT_OF_REACH, Fit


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
        [">min probability", f">{found.covered()}", ">precision", ">right"],
        (
            [
                f"{t.probability:.2f}",
                *map(_percent, (t.coverage, t.precision)),
                f"{t.right:,} of {t.answers:,}",
            ]
            for t in found.thresholds
        ),
    )


def comparison(found: dict[tuple[str, str], Evaluation]) -> None:
    main = ">micro F1" if any(each.multilabel for each in found.values()) else ">accuracy"
    table(
        ["tokenizer", "method", main, ">macro F1", ">calibration error"],
        (
            [*setting, *map(_percent, (_merit(e), e.macro_f1, e.calibration_error))]
            for setting, e in found.items()
        ),
    )


def ranked(found: dict[tuple[str, str], Evaluation]) -> dict[tuple[str, str], Evaluation]:
    return dict(sorted(found.items(), key=lambda item: -_merit(item[1])))


def _merit(found: Evaluation) -> float:
    return found.micro_f1 if found.multilabel else found.accuracy


def calibration(found: Calibration, multilabel: bool) -> str:
    sentences = [f"Calibrated {found.method} on {counted(found.documents, 'document')}."]
    if found.unlearned:
        sentences.append(learned_remark(found.unlearned, found.documents))
    if found.threshold == OUT_OF_REACH:
        sentences.append("Its precision is out of reach, so it answers `unsure` for now.")
    elif found.threshold:
        covered = "their tags are found" if multilabel else "them are answered"
        sentences.append(
            f"At the stored threshold, {found.threshold:.3f}, {found.coverage:.1%} of {covered} "
            f"and {found.precision:.1%} of the answers are right."
        )
    return " ".join(sentences)


def promise(fit: Fit) -> str:
    """Where a model stands with the precision that it was asked for."""
    asked = f"{fit.precision * 100:g}%"
    if fit.threshold == OUT_OF_REACH:
        return (
            f"The model cannot yet show that {asked} of its answers are right, so it answers "
            "`unsure` until it can. To see what is in reach, run `sqlnb calibrate --precision "
            f"{fit.precision:g}` on the files that it has learned."
        )
    return f"For {asked} of its answers to be right, the threshold is {fit.threshold:.3f}."


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
