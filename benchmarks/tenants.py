"""A customer's model as it grows: alone, its base alone, and leaning on the base."""

import random
from statistics import mean
from tempfile import TemporaryDirectory

from common import Pairs, header, load_split, parser, row

import sqlnb

SIZES = [0, 25, 100, 300, 900, 1000]
DEALS = 3


def accuracies(train: Pairs, test: Pairs, seed: int) -> list[list[float]]:
    """The customer has about a third of the labels, and the base lacks a third of those."""
    rng = random.Random(seed)
    labels = sorted({label for _, label in train})
    theirs = rng.sample(labels, max(3, len(labels) * 24 // 77))
    own = theirs[: len(theirs) // 3]
    shuffled = rng.sample(train, len(train))
    stream = [example for example in shuffled[::2] if example[1] in theirs]
    texts, wanted = zip(*(example for example in test if example[1] in theirs), strict=True)
    found = []
    with TemporaryDirectory() as folder:
        base = sqlnb.Classifier(db := f"{folder}/bench.db", "base")
        base.train_many(example for example in shuffled[1::2] if example[1] not in own)
        alone, leaning = sqlnb.Classifier(db), sqlnb.Classifier(db, base="base")
        for learned, size in zip([0, *SIZES], SIZES, strict=False):
            alone.train_many(stream[learned:size])
            answers = [nb.classify_many(texts) for nb in (alone, base, leaning)]
            found.append(
                [mean(a.label == w for a, w in zip(each, wanted, strict=True)) for each in answers]
            )
    return found


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--corpus", default="banking77")
    options = arguments.parse_args()
    split = load_split(options.corpora / options.corpus)
    deals = [accuracies(*split, seed) for seed in range(DEALS)]
    header("the customer's documents", *(f"{size:,}" for size in SIZES))
    for at, name in enumerate(["alone", "the base alone", "leaning on the base"]):
        by_size = zip(*deals, strict=True)
        row([name, *(f"{100 * mean(deal[at] for deal in each):.1f}" for each in by_size)])


if __name__ == "__main__":
    main()
