"""An evaluation as one self-contained HTML page. Needs the `report` extra."""

import io
import os
from collections.abc import Iterable
from html import escape
from pathlib import Path
from string import Template

from sqlnb.errors import Error
from sqlnb.formats import atomic_file
from sqlnb.measure.evaluation import Evaluation

try:
    from matplotlib import rc_context
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter
except ImportError as error:
    raise Error(
        'A report needs the "report" extra: pip install ".[report]" in sqlnb\'s folder.'
    ) from error

_MOST_LABELS = 100  # in the heat map
_BLUE = "#2563eb"


def write_report(
    evaluation: Evaluation, path: str | os.PathLike[str], title: str = "", *, data: str = ""
) -> None:
    """Write the page: heat map, reliability, precision against coverage, and worst mistakes."""
    labels = (
        (name, f"{f.documents:,}", f"{f.precision:.1%}", f"{f.recall:.1%}", f"{f.f1:.1%}")
        for name, f in evaluation.labels.items()
    )
    mistakes = ((f"{m.probability:.1%}", m.label, m.predicted, m.text) for m in evaluation.mistakes)
    page = Template(Path(__file__).with_name("report.html").read_text("utf-8")).substitute(
        title=escape(title),
        headlines="".join(
            f"<div><b>{value}</b>{name}</div>" for name, value in evaluation.headlines().items()
        ),
        reliability=_reliability(evaluation),
        curve=_curve(evaluation),
        heat_map=_heat_map(evaluation),
        mistakes=_rows(mistakes),
        labels=_rows(labels),
    )
    with atomic_file(path) as file:
        file.write(page.encode("utf-8", "replace"))


def _rows(rows: Iterable[Iterable[str]]) -> str:
    return "\n".join("<tr>" + "".join(f"<td>{escape(cell)}" for cell in row) for row in rows)


def _heat_map(evaluation: Evaluation) -> str:
    """A table and no picture: the browser has fonts for every script, and tooltips."""
    figures = evaluation.labels
    worst = sorted(figures, key=lambda name: (figures[name].recall - 1) * figures[name].documents)
    names = sorted(worst[:_MOST_LABELS])
    answers = [*names, ""] if evaluation.coverage < 1 else names
    titles = {name: escape(name) or "<i>no answer</i>" for name in answers}
    lines = ["<tr><th>" + "".join(f"<th><span>{titles[name]}</span>" for name in answers)]
    for true in names:
        lines.append(f"<tr><th>{titles[true]}")
        for said in answers:
            if not (number := evaluation.confusion.get(true, {}).get(said)):
                lines.append("<td>")
                continue
            shade = 0.1 + 0.9 * (number / figures[true].documents) ** 0.5
            rgb = "37 99 235" if said == true else "220 38 38" if said else "100 100 100"
            style = f"background:rgb({rgb}/{shade:.2f});color:{'#fff' if shade > 0.6 else '#000'}"
            tip = escape(f"{true} → {said or 'no answer'}: {number:,}")
            lines.append(f'<td style="{style}" title="{tip}"><span>{number:,}</span>')
    caption = f"<caption>The {len(names)} labels with most errors</caption>" * (
        len(names) < len(figures)
    )
    return f'<table class="heat {"dense" * (len(names) > 24)}">{caption}{"".join(lines)}</table>'


def _reliability(evaluation: Evaluation) -> str:
    figure, axes = _chart("probability given", "answers that were right")
    axes.plot([0, 1], [0, 1], "--", color="#999", linewidth=1)
    said, right = (
        [b.probability for b in evaluation.reliability],
        [b.accuracy for b in evaluation.reliability],
    )
    sizes = [12 + 400 * b.documents / evaluation.documents for b in evaluation.reliability]
    axes.plot(said, right, color=_BLUE, linewidth=1)
    axes.scatter(said, right, sizes, color=_BLUE, clip_on=False)
    axes.set(xlim=(0, 1.05), ylim=(0, 1.07))
    return _svg(figure)


def _curve(evaluation: Evaluation) -> str:
    figure, axes = _chart("documents answered", "precision")
    points = [
        (t.coverage, t.precision, t.probability)
        for t in evaluation.thresholds
        if t.precision is not None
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
    figure = Figure((5.2, 3.9), layout="constrained")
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
