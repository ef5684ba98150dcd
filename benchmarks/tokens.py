"""What `standard`, records and `semantic` gain over `pairs`, on little and messy data."""

import csv
import random
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

from common import Pairs, header, load_split, parser, row
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

import sqlnb
from sqlnb.text.embedding import Embedder

Examples = Sequence[tuple[Any, str]]
FEW = 5  # documents a label, on average
FEW_TESTED = 1000


def accuracy(tokenizer: str, train: Examples, test: Examples, method: str = "balanced") -> float:
    """A document that gets no answer counts as a mistake."""
    with sqlnb.Classifier(":memory:", tokenizer=tokenizer, method=method) as nb:
        nb.train_many(train)
        answers = nb.classify_many(document for document, _ in test)
        return mean(answer.label == label for answer, (_, label) in zip(answers, test, strict=True))


def with_few(measure: Callable[[Pairs, Pairs], float], train: Pairs, test: Pairs) -> float:
    """The mean over random samples. Small samples vary most, so more of those are drawn."""
    labels = len({label for _, label in train})
    found = []
    for seed in range(max(3, 60 // labels)):
        draw = random.Random(seed).sample
        found.append(measure(draw(train, FEW * labels), draw(test, min(len(test), FEW_TESTED))))
    return mean(found)


def percent(name: str, shares: Sequence[float]) -> None:
    row([name, *(f"{100 * share:.1f}" for share in shares)])


def corpora(folder: Path, skip: list[str]) -> None:
    names = ["pairs", "standard"]
    header("corpus", *(f"`{n}`" for n in names), *(f"`{n}`, {FEW} a label" for n in names))
    results = []
    for path in sorted(folder.glob("*/train.jsonl.gz")):
        if path.parent.name not in skip:
            split = load_split(path.parent)
            whole = [accuracy(name, *split) for name in names]
            results.append(whole + [with_few(partial(accuracy, name), *split) for name in names])
            percent(path.parent.name, results[-1])
    percent("**mean**", [mean(column) for column in zip(*results, strict=True)])


def statements(path: Path, *, as_records: bool) -> Examples:
    def document(payee: str, memo: str, amount: str, account: str) -> str | sqlnb.Record:
        if as_records:
            return sqlnb.Record(f"{payee}\n{memo}", amount=amount, account=account)
        return f"{payee}\n{memo}\n{amount}\n{account}"

    with path.open(newline="", encoding="utf-8") as file:
        _titles, *lines = csv.reader(file)
    return [(document(*cells), category) for *cells, category in lines]


def messy(folder: Path) -> None:
    names = ["pairs", "standard", "masked"]
    header("data", *(f"`{name}`" for name in names))
    percent("a typo in each text", [accuracy(n, *load_split(folder / "typos")) for n in names])
    for title, as_records in [("bank lines as text", False), ("bank lines as records", True)]:
        paths = [folder / f"statements-{part}.csv" for part in ("train", "test")]
        train, test = (statements(path, as_records=as_records) for path in paths)
        percent(title, [accuracy(name, train, test) for name in names])


def meaning(corpus: Path) -> None:
    train, test = load_split(corpus)
    texts = [text for text, _ in train + test]
    embeddings = dict(zip(texts, normalize(Embedder().embed(texts)), strict=True))

    def regression(train: Pairs, test: Pairs) -> float:
        known, asked = (([embeddings[t] for t, _ in s], [y for _, y in s]) for s in (train, test))
        return float(LogisticRegression(C=30, max_iter=500).fit(*known).score(*asked))

    measures: dict[str, Callable[[Pairs, Pairs], float]] = {
        "`pairs`": partial(accuracy, "pairs"),
        "`standard`": partial(accuracy, "standard"),
        "`semantic`": partial(accuracy, "semantic"),
        "`semantic`, `adaptive`": partial(accuracy, "semantic", method="adaptive"),
        "the same embeddings, logistic regression": regression,
    }
    header(corpus.name, f"{FEW} a label", "all")
    for name, measure in measures.items():
        percent(name, [with_few(measure, train, test), measure(train, test)])


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--skip", nargs="*", default=["nsmc"], help="corpora to leave out")
    arguments.add_argument("--messy", type=Path, help="holds typos/ and statements-*.csv")
    arguments.add_argument("--semantic", nargs="*", default=["banking77"], help="corpora to embed")
    options = arguments.parse_args()
    corpora(options.corpora, options.skip)
    if options.messy:
        messy(options.messy)
    for name in options.semantic:
        meaning(options.corpora / name)


if __name__ == "__main__":
    main()
