"""The commands that measure a model."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from sqlnb import formats
from sqlnb.cli import figures, options
from sqlnb.cli.cores import cores
from sqlnb.cli.layout import Layout, input_paths
from sqlnb.cli.options import Target
from sqlnb.cli.terminal import as_json, counted, progress, report, say
from sqlnb.measure.evaluation import MISTAKES, Evaluation, Mistake
from sqlnb.measure.folds import cross_validate
from sqlnb.methods import METHODS, TAG_METHODS
from sqlnb.settings import Settings
from sqlnb.text.example import Example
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
    settings = Settings(multilabel=multilabel)
    if not folds:
        settings = (
            nb.settings() or (base and replace(target, model=base).open().settings()) or settings
        )
    paths = input_paths(paths) if folds or paths or _is_piped() else []
    files = _files(layout, paths, settings, label=labels or None, id_column=id_column)
    for option, path in {"--mistakes": mistakes, "--report": page}.items():
        if path and (files.reads(path) or nb.model.database.is_at(path)):
            raise BadParameter("that file is an input; write to another.", param_hint=option)
    places: list[formats.Place] = []
    most = None if mistakes else MISTAKES
    with ExitStack() as stack:
        if mistakes:  # first, as it may refuse the name
            where = ["file", "line", "id"] if paths else ["source", "id"]
            write = stack.enter_context(formats.write_table(mistakes, [*where, *_COLUMNS]))
        read = _noting(files, places) if mistakes else files
        with progress(read, files, "Evaluating", hidden=not paths) as examples, cores() as executor:
            if folds:
                tokenizers, methods = _candidates(settings, tokenizer, method, compare)
                found = cross_validate(
                    examples,
                    folds,
                    tokenizers=tokenizers,
                    methods=methods,
                    multilabel=multilabel,
                    min_probability=min_probability,
                    ignore_case=True,
                    mistakes=most,
                )
                found = dict(sorted(found.items(), key=lambda item: -figures.merit(item[1])))
                best = next(iter(found.values()))
                title = "{}-fold cross-validation: {}, {}".format(folds, *next(iter(found)))
            else:
                best = nb.evaluate(
                    examples if paths else None,
                    min_probability=min_probability,
                    ignore_case=True,
                    executor=executor,
                    mistakes=most,
                )
                title = target.model
        for mistake in best.mistakes if mistakes else ():
            write(_cells(mistake, places))
    _say_skipped(files)
    if remark := best.remark():
        say(remark)
    if mistakes:
        say(f"Wrote {counted(len(best.mistakes), 'mistake')} to {mistakes}.")
    if page:
        write_report(best, page, title, data=_name_of(paths))
        say(f"Wrote {page}.")
    if compare:
        _show_all(found, target.json)
    else:
        print(as_json(best)) if target.json else figures.evaluation(best)


def calibrate(
    target: Target,
    layout: Layout,
    paths: Paths = None,
    id_column: options.IdColumn = None,
    precision: Annotated[
        float | None,
        Option(min=0, max=1, help="Answer only where this share of answers is right."),
    ] = None,
    method: options.Method = None,
) -> None:
    """Fit the probabilities to labelled documents, and set or clear the threshold."""
    nb = target.existing(method)
    settings, paths = nb.settings() or Settings(), paths or (["-"] if _is_piped() else [])
    files = _files(layout, paths, settings, id_column=id_column)
    with progress(files, files, "Calibrating", hidden=not paths) as examples:
        found = nb.calibrate(examples if paths else None, precision=precision, ignore_case=True)
    _say_skipped(files)
    report(target.json, found, figures.calibration(found, settings.multilabel))


_COLUMNS = ["label", "predicted", "probability", "text"]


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


def _noting(files: "formats.Examples", places: list["formats.Place"]) -> Iterator[Example]:
    for example, place in files.located():
        places.append(place)
        yield example


def _candidates(
    settings: Settings, tokenizer: str | None, method: str | None, compare: bool
) -> tuple[list[str], list[str]]:
    tokenizers = installed_tokenizers() if compare else [settings.tokenizer]
    methods = list(TAG_METHODS if settings.multilabel else METHODS)
    return (
        [tokenizer] if tokenizer else [each.name for each in tokenizers],
        methods if compare and not method else [method or settings.method],
    )


def _cells(mistake: Mistake, places: list["formats.Place"]) -> list[object]:
    where: Iterable[object] = [mistake.source]
    if mistake.index is not None:
        where = places[mistake.index].file, places[mistake.index].number
    probability = round(mistake.probability, 4)
    return [*where, mistake.id, mistake.label, mistake.predicted, probability, mistake.text]


def _name_of(paths: list[str]) -> str:
    names = ["standard input" if path == "-" else Path(path).resolve().name for path in paths]
    more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    return ", ".join(names[:3]) + more or "the documents that the model stores"


def _say_skipped(files: "formats.Examples") -> None:
    for reason, number in files.skipped.items():
        say(f"Skipped {counted(number, 'record')} {reason}.")


def _show_all(found: dict[tuple[str, str], Evaluation], json: bool) -> None:
    if not json:
        figures.comparison(found)
    for (tokenizer, method), result in found.items() if json else ():
        print(as_json({"tokenizer": tokenizer, "method": method} | vars(result)))
