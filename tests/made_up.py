"""Made-up documents that are like language: a few words are common, and many come only once."""

import random
from functools import cache


@cache
def word(number):
    return "".join(random.Random(number).choices("bcdfghklmnprstaeiou", k=5))


def prose(size, seed=0, *, labels=3, bias=0.3):
    """About three in four can be told apart, and nearly all once they have been learned."""
    rng, found = random.Random(seed), []
    for _ in range(size):
        label = rng.randrange(labels)
        draws = (int(20_000 ** rng.random()) for _ in range(rng.randint(4, 16)))
        numbers = (n - n % labels + label if rng.random() < bias else n for n in draws)
        found.append((" ".join(map(word, numbers)), f"label{label}"))
    return found


def with_ids(examples, first=0):
    return [(*example, number) for number, example in enumerate(examples, first)]


def fit_of(nb, method="balanced"):
    return nb.info().calibration.get(method)


def routed(nb, examples):
    """The share that `classify` answers, and the share of those that are right."""
    answers = zip(nb.classify_many(text for text, *_ in examples), examples, strict=True)
    given = [answer.label == example[1] for answer, example in answers if answer.label]
    return len(given) / len(examples), sum(given) / len(given) if given else None
