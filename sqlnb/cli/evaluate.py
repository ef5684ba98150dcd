"""The commands that measure a model."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from sqlnb import formats
from sqlnb.cli import figures, options
from sqlnb.cli.cores import cores
from sqlnb.cli.layout import Layout, input_paths
from sqlnb.cli.mistakes import MistakesFile
from sqlnb.cli.options import Target
from sqlnb.cli.terminal import as_json, counted, progress, report, say
from sqlnb.measure.evaluation import MISTAKES
from sqlnb.measure.folds import cross_validate
from sqlnb.methods import METHODS, TAG_METHODS
from sqlnb.predict import leaning
from sqlnb.predict.confidence import stored_fit
from sqlnb.settings import Settings
from sqlnb.text.tokenizers import installed_tokenizers

Paths = Annotated[
    list[str] | None,
    Argument(
        metavar="FILE",
        help="Files or folders, or piped input; by default, the documents that the model stores.",
    ),
]


def evaluate(
    target: Target,
    layout: Layout,
    paths: Paths = None,
    labels: Annotated[
        list[str] | None, Option("--label", help="Give every document this label.")
    ] = None,
    id_column: options.IdColumn = None,
    folds: Annotated[
        int | None, Option(min=2, max=100, help="Cross-validate the files; the model is not used.")
    ] = None,
    compare: Annotated[
        bool, Option("--compare", help="With --folds, try each tokenizer and method not given.")
    ] = False,
    multilabel: Annotated[
        bool, Option("--multilabel", help="With --folds, documents have any number of labels.")
    ] = False,
    mistakes: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Also write every mistake, surest first.")
    ] = None,
    page: Annotated[
        Path | None, Option("--report", metavar="FILE.html", help="Also write a page of charts.")
    ] = None,
    min_probability: options.MinProbability = None,
    tokenizer: options.Tokenizer = None,
    method: options.Method = None,
    base: options.Base = None,
) -> None:
    """Measure the model on labelled documents, each scored as if it had not been learned."""
    if compare and not folds:
        raise BadParameter("it needs --folds.", param_hint="--compare")
    if page:
        if page.suffix.lower() not in (".html", ".htm"):
            raise BadParameter("the name must end in .html.", param_hint="--report")
        from sqlnb.report import write_report  # first, as it may be missing its extra
    nb = target.open(tokenizer, method, multilabel=multilabel, base=base)
    settings = Settings(multilabel=multilabel) if folds else leaning.settings_in_use(nb.model)
    paths = input_paths(paths) if folds or paths or _is_piped() else []
    files = _files(layout, paths, settings, label=labels or None, id_column=id_column)
    for option, path in {"--mistakes": mistakes, "--report": page}.items():
        if path and (files.reads(path) or nb.model.database.is_at(path)):
            raise BadParameter("that file is an input; write to another.", param_hint=option)
    how: dict[str, Any] = {"min_probability": min_probability, "ignore_case": True}
    how["mistakes"] = None if mistakes else MISTAKES
    found, title = {}, target.model
    with (
        MistakesFile(mistakes, files if paths else None) as listing,
        progress(listing.examples(), files, "Evaluating", hidden=not paths) as examples,
        cores() as executor,
    ):
        if folds:
            how |= _candidates(settings, tokenizer, method, compare)
            found = figures.ranked(cross_validate(examples, folds, multilabel=multilabel, **how))
            setting, best = next(iter(found.items()))
            title = f"{', '.join(setting)}, in {folds} folds"
        else:
            best = nb.evaluate(examples if paths else None, executor=executor, **how)
        listing.write(best.mistakes)
    _say_skipped(files)
    if remark := best.remark():
        say(remark)
    if mistakes:
        say(f"Wrote {counted(len(best.mistakes), 'mistake')} to {mistakes}.")
    if page:
        write_report(best, page, title, data=_name_of(paths))
        say(f"Wrote {page}.")
    if not target.json:
        figures.comparison(found) if compare else figures.evaluation(best)
    elif compare:
        for (tokenizer, method), result in found.items():
            print(as_json({"tokenizer": tokenizer, "method": method} | vars(result)))
    else:
        print(as_json(best))


def calibrate(
    target: Target,
    layout: Layout,
    paths: Paths = None,
    id_column: options.IdColumn = None,
    precision: Annotated[
        float | None,
        Option(
            min=0, max=1, help="Answer only where this share of answers is right; 0 for always."
        ),
    ] = None,
    method: options.Method = None,
) -> None:
    """Fit the probabilities to labelled documents, and set the threshold."""
    nb = target.existing(method)
    settings, paths = leaning.settings_in_use(nb.model), paths or (["-"] if _is_piped() else [])
    files = _files(layout, paths, settings, id_column=id_column)
    before = nb.model.require().calibration
    with progress(files, files, "Calibrating", hidden=not paths) as examples:
        found = nb.calibrate(examples if paths else None, precision=precision, ignore_case=True)
    _say_skipped(files)
    if stored_fit(before, found.method).threshold and not found.threshold:
        say("The model no longer has a threshold. To set one, add --precision.")
    report(target.json, found, figures.calibration(found, settings.multilabel))


def _is_piped() -> bool:
    """Whether standard input brings anything. Under cron or CI it is no terminal, but empty."""
    stream: Any = sys.stdin.buffer
    if stream.isatty() or not stream.seekable():
        return not stream.isatty() and bool(stream.peek(1))
    start = stream.tell()
    first = stream.read(1)
    stream.seek(start)
    return bool(first)


def _files(
    layout: Layout, paths: list[str], settings: Settings, **more: object
) -> "formats.Examples":
    return layout.examples(paths, multilabel=settings.multilabel, fields=settings.fields, **more)


def _candidates(
    settings: Settings, tokenizer: str | None, method: str | None, compare: bool
) -> dict[str, list[str]]:
    tokenizers = installed_tokenizers() if compare else [settings.tokenizer]
    methods = list(TAG_METHODS if settings.multilabel else METHODS)
    return {
        "tokenizers": [tokenizer] if tokenizer else [each.name for each in tokenizers],
        "methods": methods if compare and not method else [method or settings.method],
    }


def _name_of(paths: list[str]) -> str:
    names = ["standard input" if path == "-" else Path(path).resolve().name for path in paths]
    more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    return ", ".join(names[:3]) + more or "the documents that the model stores"


def _say_skipped(files: "formats.Examples") -> None:
    for reason, number in files.skipped.items():
        say(f"Skipped {counted(number, 'record')} {reason}.")
