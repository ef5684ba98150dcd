"""An evaluation as one self-contained HTML page. Needs the `report` extra."""

import io
import os
from collections.abc import Iterable
from html import escape
from pathlib import Path
from string import Template

from sqlnb.errors import Error
from sqlnb.formats import atomic_file
from sqlnb.measure.evaluation import MISTAKES, Evaluation, Mistake

try:
    from matplotlib import rc_context
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter
except ImportError as error:
    raise Error(
        'A report needs the "report" extra: pip install ".[report]" in sqlnb\'s folder.'
    ) from error

_MOST_LABELS = 24  # in a heat map whose numbers can still be read
_OPEN_CONFUSIONS, _MOST_CONFUSIONS = 12, 1000
_FEWEST = 20  # answers, for a precision that means something
_BLUE = "#2563eb"


def write_report(
    evaluation: Evaluation, path: str | os.PathLike[str], title: str = "", *, data: str = ""
) -> None:
    """Write the page. `title` names the model, and `data` the documents it was measured on."""
    labels = (
        [_name(name), f"{f.documents:,}", f"{f.precision:.1%}", f"{f.recall:.1%}", f"{f.f1:.1%}"]
        for name, f in evaluation.labels.items()
    )
    about = [data and f"Measured on {data}.", evaluation.remark()]
    page = Template(Path(__file__).with_name("report.html").read_text("utf-8")).substitute(
        title=escape(title),
        about=escape(" ".join(filter(None, about))),
        headlines="".join(
            f"<div><b>{value}</b>{name}</div>" for name, value in evaluation.headlines().items()
        ),
        thresholds=_thresholds(evaluation),
        fewest=_FEWEST,
        curve=_curve(evaluation),
        confusions=_confusions(evaluation),
        reliability=_reliability(evaluation),
        heat_map=_heat_map(evaluation),
        mistakes=_mistakes(evaluation),
        labels=_table(["label", ">documents", ">precision", ">recall", ">F1"], labels),
    )
    with atomic_file(path) as file:
        file.write(page.encode("utf-8", "replace"))


def _name(label: str) -> str:
    """A label as HTML, which a narrow page may break where its words end."""
    return f"<bdi>{escape(label).replace('_', '_<wbr>')}</bdi>"


def _table(columns: list[str], rows: Iterable[list[str]]) -> str:
    """The cells are HTML. A column whose title begins with ">" holds numbers."""
    kinds = [' class="number"' * title.startswith(">") for title in columns]

    def row(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f"<{tag}{k}>{cell}" for k, cell in zip(kinds, cells, strict=True))

    lines = [row("th", (title.lstrip(">") for title in columns)), *(row("td", r) for r in rows)]
    return '<table class="list">' + "\n".join(lines) + "</table>"


def _thresholds(evaluation: Evaluation) -> str:
    rows = (
        [
            f"<code>--min-probability {t.probability:g}</code>",
            f"{t.coverage:.1%}",
            (f"{t.precision:.1%}" if t.answers >= _FEWEST else "too few")
            + f" <small>{t.right:,} of {t.answers:,}</small>",
        ]
        for t in evaluation.thresholds
    )
    return _table(["option", f">{evaluation.covered()}", ">precision"], rows)


def _confusions(evaluation: Evaluation) -> str:
    columns, found = ["label", "taken for", ">documents"], evaluation.confusions()
    rows = [
        [_name(true), _name(said), f"{n:,} of {evaluation.labels[true].documents:,}"]
        for true, said, n in found[:_MOST_CONFUSIONS]
    ]
    shown, others = rows[:_OPEN_CONFUSIONS], rows[_OPEN_CONFUSIONS:]
    more = f"<details><summary>{len(others):,} more</summary>{_table(columns, others)}</details>"
    return _table(columns, shown) + more * bool(others) if rows else "<p>There are none.</p>"


def _mistakes(evaluation: Evaluation) -> str:
    def item(mistake: Mistake) -> str:
        label, said = (f"<b>{_name(name)}</b>" for name in (mistake.label, mistake.predicted))
        what = f"{label} taken for {said}"
        if evaluation.multilabel:
            what = f"{label} missed" if mistake.label else f"{said} given wrongly"
        where = f", id <bdi>{escape(mistake.id)}</bdi>" if mistake.id else ""
        text = f'<div dir="auto">{escape(mistake.text)}</div>'
        return f"<li>{text}<p>{what}, {mistake.probability:.1%} sure{where}</p>"

    items = "\n".join(map(item, evaluation.mistakes[:MISTAKES]))
    return f'<ol class="mistakes">{items}</ol>' if items else "<p>There are none.</p>"


def _heat_map(evaluation: Evaluation) -> str:
    """A table and no picture: the browser has fonts for every script."""
    names = list(evaluation.labels)
    if len(names) > _MOST_LABELS or evaluation.multilabel:
        return ""
    answers = [*names, ""] if evaluation.coverage < 1 else names
    titles = {name: escape(name) or "<i>no answer</i>" for name in answers}
    lines = ["<tr><th>" + "".join(f"<th><span>{titles[name]}</span>" for name in answers)]
    for true in names:
        lines.append(f"<tr><th>{titles[true]}")
        for said in answers:
            if not (number := evaluation.confusion.get(true, {}).get(said)):
                lines.append("<td>")
                continue
            shade = 0.1 + 0.9 * (number / evaluation.labels[true].documents) ** 0.5
            rgb = "37 99 235" if said == true else "220 38 38" if said else "100 100 100"
            style = f"background:rgb({rgb}/{shade:.2f});color:{'#fff' if shade > 0.6 else '#000'}"
            lines.append(f'<td style="{style}">{number:,}')
    return (
        "<h2>All answers</h2><p>Rows are true labels and columns answers. Blue is right and red "
        "wrong; darker is more of the row.</p>"
        f'<div class="scroll"><table class="heat">{"".join(lines)}</table></div>'
    )


def _reliability(evaluation: Evaluation) -> str:
    figure, axes = _chart("probability given", "answers that were right")
    axes.plot([0, 1], [0, 1], "--", color="#999", linewidth=1)
    said, right = (
        [b.probability for b in evaluation.reliability],
        [b.accuracy for b in evaluation.reliability],
    )
    total = sum(b.documents for b in evaluation.reliability)
    sizes = [12 + 400 * b.documents / total for b in evaluation.reliability]
    axes.plot(said, right, color=_BLUE, linewidth=1)
    axes.scatter(said, right, sizes, color=_BLUE, clip_on=False)
    axes.set(xlim=(0, 1.05), ylim=(0, 1.07))
    return _svg(figure)


def _curve(evaluation: Evaluation) -> str:
    figure, axes = _chart(evaluation.covered(), "precision")
    points = [
        (t.coverage, t.precision, t.probability)
        for t in evaluation.thresholds
        if t.precision is not None and t.answers >= _FEWEST
    ]
    axes.plot([point[0] for point in points], [point[1] for point in points], "o-", color=_BLUE)
    labelled = 2.0  # the last labelled point's coverage, to keep labels apart
    for coverage, precision, threshold in points:
        if labelled - coverage > 0.015:
            axes.annotate(
                f"{threshold:g}", (coverage, precision), (5, 5), textcoords="offset points"
            )
            labelled = coverage
    axes.margins(0.1)
    return _svg(figure)


def _chart(x: str, y: str) -> tuple[Figure, Axes]:
    figure = Figure((4.6, 3.4), layout="constrained")
    axes = figure.add_subplot(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#eee")
    axes.set_axisbelow(True)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return figure, axes


def _svg(figure: Figure) -> str:
    drawing = io.StringIO()
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(
            drawing, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    return drawing.getvalue()[drawing.getvalue().index("<svg") :]
