"""The commands that measure a model."""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from sqlnb.cli import figures, options
from sqlnb.cli.cores import cores
from sqlnb.cli.layout import Layout
from sqlnb.cli.options import Target
from sqlnb.cli.teach import input_paths
from sqlnb.cli.terminal import as_json, counted, progress, report, say
from sqlnb.measure.folds import cross_validate
from sqlnb.methods import DEFAULT_METHOD, METHODS
from sqlnb.text.tokenizers import DEFAULT_TOKENIZER, TOKENIZERS


def evaluate(
    target: Target,
    layout: Layout,
    paths: options.Paths = None,
    label: options.Label = None,
    folds: Annotated[
        int | None, Option(min=2, max=100, help="Cross-validate the files; the model is not used.")
    ] = None,
    compare: Annotated[
        bool, Option("--compare", help="With --folds, try each tokenizer and method not given.")
    ] = False,
    page: Annotated[
        Path | None, Option("--report", metavar="FILE.html", help="Also write a page of charts.")
    ] = None,
    min_probability: options.MinProbability = None,
    tokenizer: options.Tokenizer = None,
    method: options.Method = None,
) -> None:
    """Measure the model on held-out labelled documents."""
    if compare and not folds:
        raise BadParameter("it needs --folds.", param_hint="--compare")
    if page:
        if page.suffix.lower() not in (".html", ".htm"):
            raise BadParameter("the name must end in .html.", param_hint="--report")
        from sqlnb.report import write_report  # first, as it may be missing its extra
    files = layout.examples(input_paths(paths), label=label)
    with progress(files, files, "Evaluating") as examples, cores() as executor:
        if folds:
            tokenizers = (
                [name for name in TOKENIZERS if name != "mecab"]
                if compare
                else [DEFAULT_TOKENIZER.name]
            )
            methods = list(METHODS) if compare else [DEFAULT_METHOD]
            found = cross_validate(
                examples,
                folds,
                tokenizers=[tokenizer] if tokenizer else tokenizers,
                methods=[method] if method else methods,
                min_probability=min_probability,
                ignore_case=True,
            )
            found = dict(sorted(found.items(), key=lambda item: -item[1].accuracy))
            best = next(iter(found.values()))
        else:
            best = target.open(tokenizer, method).evaluate(
                examples, min_probability=min_probability, ignore_case=True, executor=executor
            )
    if files.unlabelled:
        say(f"Skipped {counted(files.unlabelled, 'record')} with no label.")
    if page:
        write_report(
            best,
            page,
            "{}-fold cross-validation: {}, {}".format(folds, *next(iter(found)))
            if folds
            else target.model,
        )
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
    paths: options.Paths = None,
    precision: Annotated[
        float | None,
        Option(min=0, max=1, help="Also store the lowest threshold that reaches this."),
    ] = None,
    method: options.Method = None,
) -> None:
    """Fit the probabilities to held-out labelled documents."""
    files = layout.examples(input_paths(paths))
    with progress(files, files, "Calibrating") as examples:
        found = target.open(method=method).calibrate(
            examples, precision=precision, ignore_case=True
        )
    sentence = f"Calibrated {found.method} on {counted(found.documents, 'document')}."
    if precision is not None:
        sentence += (
            f" At the stored threshold, {found.threshold:.3f}, {found.coverage:.1%} of them are "
            f"answered and {found.precision:.1%} of the answers are right."
        )
    report(target.json, found, sentence)
