"""Accuracy of the methods and of tags, beside a linear SVM, fastText and MultinomialNB."""

import random
from collections.abc import Callable, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from statistics import mean, median
from typing import Any

from common import Pairs, header, load_split, parser, row
from contenders import FastText, spaced
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

import sqlnb
from sqlnb.text.pairs import pairs
from sqlnb.text.words import is_unspaced

MOST_REPEATS = 20


def words_and_pairs(text: str) -> list[str]:
    words = spaced(text)
    return [*words, *map(" ".join, pairwise(words))]


def single_words(text: str) -> list[str]:
    """Words, with pairs only where a word is one character, as in Chinese."""
    return [t for t in pairs(text) if " " not in t or all(map(is_unspaced, t.split()))]


def svm(classifier: Any) -> Any:
    return make_pipeline(TfidfVectorizer(analyzer=words_and_pairs, sublinear_tf=True), classifier)


def accuracy(answers: Sequence[str | None], test: Pairs) -> float:
    return 100 * mean(said == label for said, (_, label) in zip(answers, test, strict=True))


def ours(method: str, calls: list[Pairs], test: Pairs, tokenizer: str) -> float:
    with sqlnb.Classifier(":memory:", method=method, tokenizer=tokenizer) as nb:
        for call in calls:
            nb.train(*call[0]) if len(call) == 1 else nb.train_many(call)
        answers = nb.classify_many((text for text, _ in test), min_probability=0)
        return accuracy([next(iter(answer.probabilities), None) for answer in answers], test)


def contenders(train: Pairs, test: Pairs, tokenizer: str) -> dict[str, Callable[[], float]]:
    texts = [text for text, _ in test]
    shuffled = random.Random(1).sample(train, len(train))
    by_label = sorted(shuffled, key=lambda example: example[1])
    per_label = [list(run) for _, run in groupby(by_label, key=lambda example: example[1])]

    def fast_text() -> float:
        (rival := FastText(spaced)).train(shuffled)
        return accuracy(rival.batch(texts), test)

    def multinomial() -> float:
        rival = make_pipeline(CountVectorizer(analyzer=single_words), MultinomialNB())
        return accuracy(rival.fit(*zip(*train, strict=True)).predict(texts), test)

    return {
        "balanced": lambda: ours("balanced", [train], test, tokenizer),
        "bulk": lambda: ours("adaptive", [by_label], test, tokenizer),
        "singly": lambda: ours("adaptive", [[e] for e in shuffled], test, tokenizer),
        "per-label": lambda: ours("adaptive", per_label, test, tokenizer),
        "singly-sorted": lambda: ours("adaptive", [[e] for e in by_label], test, tokenizer),
        "svm": lambda: accuracy(
            svm(LinearSVC()).fit(*zip(*train, strict=True)).predict(texts), test
        ),
        "fasttext": fast_text,
        "multinomial": multinomial,
    }


def tags(corpus: Path) -> list[float]:
    train, test = load_split(corpus, "labels")
    texts, binarizer = [text for text, _ in test], MultiLabelBinarizer()
    wanted = binarizer.fit_transform(labels for _, labels in train)
    answers = []
    for method in ("balanced", "adaptive"):
        (nb := sqlnb.Classifier(":memory:", multilabel=True, method=method)).train_many(train)
        answers.append(binarizer.transform(answer.labels for answer in nb.classify_many(texts)))
    rival = svm(OneVsRestClassifier(LinearSVC())).fit([text for text, _ in train], wanted)
    true = binarizer.transform(labels for _, labels in test)
    return [
        100 * f1_score(true, said, average="micro") for said in (*answers, rival.predict(texts))
    ]


def corrections(train: Pairs, test: Pairs, method: str) -> list[float]:
    """How soon a wrong answer is put right, and how soon a label that was left out wins."""
    rng = random.Random(0)
    labels = sorted({label for _, label in train})
    left_out = rng.sample(labels, max(1, len(labels) // 5))
    (nb := sqlnb.Classifier(":memory:", method=method)).train_many(
        example for example in train if example[1] not in left_out
    )
    repeats = []
    known = [example for example in rng.sample(test, len(test)) if example[1] not in left_out]
    for text, label in [e for e in known if nb.classify(e[0]).label != e[1]][:100]:
        times = 0
        while nb.classify(text).label != label and times < MOST_REPEATS:
            times += nb.train(text, label).learned
        repeats.append(times)
    recalls: dict[int, list[float]] = {1: [], 3: [], 10: []}
    for label in left_out:
        theirs = [example for example in test if example[1] == label]
        for n, example in enumerate([e for e in train if e[1] == label][:10], 1):
            nb.train(*example)
            if n in recalls:
                answers = nb.classify_many(text for text, _ in theirs)
                recalls[n].append(accuracy([answer.label for answer in answers], theirs))
    return [median(repeats), mean(repeats), *map(mean, recalls.values())]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="*", help="corpora; by default all but nsmc")
    arguments.add_argument("--columns", nargs="*", help="by default all")
    arguments.add_argument("--tokenizer", default="standard")
    arguments.add_argument("--tags", action="store_true", help="the corpora have `labels`")
    arguments.add_argument("--corrections", action="store_true")
    options = arguments.parse_args()
    found = sorted(path.parent for path in options.corpora.glob("*/train.jsonl.gz"))
    corpora = [c for c in found if (c.name in options.only if options.only else c.name != "nsmc")]
    if options.tags:
        header("micro-F1", "balanced", "adaptive", "one-against-rest SVM")
        for corpus in corpora:
            row([corpus.name, *(f"{x:.1f}" for x in tags(corpus))])
    elif options.corrections:
        header("corpus", "method", "median repeats", "mean", "new label, 1 example", "3", "10")
        for corpus in corpora:
            for method in ("balanced", "adaptive"):
                figures = corrections(*load_split(corpus), method)
                row([corpus.name, method, *(f"{x:.1f}" for x in figures)])
    else:
        columns = options.columns or list(contenders([], [], ""))
        header("corpus", *columns)
        results = []
        for corpus in corpora:
            runs = contenders(*load_split(corpus), options.tokenizer)
            results.append([runs[column]() for column in columns])
            row([corpus.name, *(f"{x:.1f}" for x in results[-1])])
        row(["**mean**", *(f"**{mean(column):.1f}**" for column in zip(*results, strict=True))])


if __name__ == "__main__":
    main()
