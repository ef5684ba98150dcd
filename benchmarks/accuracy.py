"""Accuracy and calibration with default settings, beside scikit-learn's MultinomialNB."""

import random
from statistics import mean

from common import Pairs, header, load_split, parser, row
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import sqlnb
from sqlnb.text.pairs import pairs
from sqlnb.text.words import is_unspaced

HALVINGS = 5


def single_words(text: str) -> list[str]:
    """sqlnb's words, with pairs only where a word is one character, as in Chinese."""
    return [t for t in pairs(text) if " " not in t or all(map(is_unspaced, t.split()))]


def measure(train: Pairs, test: Pairs, method: str, precision: float) -> list[float | None]:
    rival = make_pipeline(CountVectorizer(analyzer=single_words), MultinomialNB())
    rival.fit(*zip(*train, strict=True))
    nb = sqlnb.Classifier(":memory:", method=method)
    nb.train_many(train)
    plain = nb.evaluate(test)
    errors, precisions, coverages = [], [], []
    for seed in range(HALVINGS):
        shuffled = random.Random(seed).sample(test, len(test))
        fitted, unseen = shuffled[::2], shuffled[1::2]
        try:
            nb.calibrate(fitted, precision=precision)
            found = nb.evaluate(unseen)
            precisions.append(found.accuracy / found.coverage)
            coverages.append(found.coverage)
        except sqlnb.InputError:  # out of reach
            nb.calibrate(fitted)
            found = nb.evaluate(unseen)
        errors.append(found.calibration_error)
    return [
        plain.accuracy,
        rival.score(*zip(*test, strict=True)),
        plain.calibration_error,
        mean(errors),
        *(mean(values) if len(values) == HALVINGS else None for values in (precisions, coverages)),
    ]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--skip", nargs="*", default=["nsmc"], help="corpora to leave out")
    arguments.add_argument("--method", default="balanced")
    arguments.add_argument("--precision", type=float, default=0.95)
    options = arguments.parse_args()
    header(
        "corpus",
        "sqlnb",
        "MultinomialNB",
        "calibration error",
        "after `calibrate`",
        "precision",
        "answered",
    )
    results = []
    for path in sorted(options.corpora.glob("*/train.jsonl.gz")):
        if path.parent.name not in options.skip:
            results.append(measure(*load_split(path.parent), options.method, options.precision))
            row([path.parent.name, *("-" if x is None else f"{100 * x:.1f}" for x in results[-1])])
    means = [mean(result[column] or 0 for result in results) for column in range(4)]
    row(["**mean**", *(f"**{100 * x:.1f}**" for x in means), "", ""])


if __name__ == "__main__":
    main()
