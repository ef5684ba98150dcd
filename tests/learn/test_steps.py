"""The `adaptive` method."""

import io
import random

import pytest
from support import assert_same, corpus, execute, stored

import sqlnb
from sqlnb.learn import steps
from sqlnb.learn.tally import BATCH_DOCUMENTS
from sqlnb.lessons import Lesson, tokens_json
from sqlnb.predict.unlearned import Excerpt

FOOTER = "sent through the garden club list, to leave the club visit our garden pages"


def mail(size, seed, footed):
    """Ham and spam; `footed` gives the share of each that ends in a list's footer."""
    rng = random.Random(seed)
    for text, label in corpus(size, seed=seed, labels=2, words=40, length=12):
        yield f"{text} {FOOTER}" if rng.random() < footed[label] else text, label


def accuracy(nb, examples):
    texts, labels = zip(*examples, strict=True)
    answers = nb.classify_many(texts)
    return sum(a.label == label for a, label in zip(answers, labels, strict=True)) / len(labels)


def weights(db, model="default"):
    return execute(
        db,
        """SELECT token, l.name, adjustment FROM sqlnb_counts c
           JOIN sqlnb_labels l ON l.id = c.label_id JOIN sqlnb_models m ON m.id = c.model_id
           WHERE m.name = :model AND adjustment <> 0 ORDER BY 1, 2""",
        model=model,
    )


@pytest.mark.parametrize("in_bulk", [True, False])
def test_a_footer_does_not_outvote_the_text(in_bulk):
    examples = list(mail(600, 0, {"label0": 0.3, "label1": 0.03}))
    footed_spam = [e for e in mail(300, 1, {"label0": 1, "label1": 1}) if e[1] == "label1"]
    counts, adaptive = (sqlnb.Classifier(":memory:", method=m) for m in ("balanced", "adaptive"))
    counts.train_many(examples)
    for some in [examples] if in_bulk else [[example] for example in examples]:
        adaptive.train_many(some)
    assert accuracy(counts, footed_spam) + 0.25 < accuracy(adaptive, footed_spam)


@pytest.mark.parametrize("size", [1, 100, 600])
def test_teaching_label_by_label_does_no_harm(size):
    examples, test = (
        sorted(corpus(600, labels=6), key=lambda e: e[1]),
        list(corpus(600, seed=1, labels=6)),
    )
    counts, adaptive = (sqlnb.Classifier(":memory:", method=m) for m in ("balanced", "adaptive"))
    counts.train_many(examples)
    for start in range(0, len(examples), size):
        adaptive.train_many(examples[start : start + size])
    assert accuracy(adaptive, test) > accuracy(counts, test) - 0.03


def test_the_counts_stay_exact(db):
    examples = [(*example, n) if n % 2 else example for n, example in enumerate(corpus(60))]
    for method in ("adaptive", "balanced"):
        nb = sqlnb.Classifier(db, method, method=method)
        nb.train_many(examples)
        nb.train("xyzzy w1 w2", "label0", id="secret")
        nb.train("w3", "label1", id=1)
        nb.untrain(*examples[0])
        assert (nb.forget("secret", 3), nb.check()) == (2, [])
    assert stored(db, "adaptive") == stored(db, "balanced")
    assert weights(db, "adaptive")
    assert not weights(db, "balanced")
    assert not [token for token, *_ in weights(db, "adaptive") if "xyz" in token]


def test_an_unchanged_id_takes_no_step(db):
    nb = sqlnb.Classifier(db, method="adaptive")
    nb.train_many(examples := [(*example, n) for n, example in enumerate(corpus(30))])
    before = weights(db)
    nb.train_many((*example, "2020-01-01") for example in examples)
    assert weights(db) == before


def test_the_method_command_builds_the_weights_afresh(nb, db):
    nb.train_many((*example, n) for n, example in enumerate(corpus(60)))
    assert nb.set_method("adaptive") == 60
    built = weights(db)
    nb.train("w1 w2 w3", "label0", id="passing")
    nb.forget("passing")
    assert weights(db) != built
    nb.set_method("adaptive")
    assert weights(db) == built


def test_weights_that_cannot_be_built_again_are_kept(db):
    nb = sqlnb.Classifier(db, method="adaptive")
    nb.train_many(corpus(30))
    before = weights(db)
    with pytest.raises(sqlnb.ModelError, match="kept"):
        nb.set_method("adaptive")
    nb.set_method("balanced")
    assert (nb.set_method("adaptive"), weights(db)) == (0, before)


def test_an_export_carries_the_weights_and_goes_on_learning_alike(sqlite, postgres):
    first, second = sqlnb.Classifier(sqlite, method="adaptive"), sqlnb.Classifier(postgres)
    first.train_many((*example, n) if n % 2 else example for n, example in enumerate(corpus(60)))
    first.export(file := io.BytesIO())
    second.import_(io.BytesIO(file.getvalue()))
    for nb in (first, second):
        nb.train("w1 w2 w4", "label0")
    assert_same(first.classify("w1 w2 w7"), second.classify("w1 w2 w7"))
    altered = file.getvalue().replace(b'"adjustments":{"label', b'"adjustments":{"lost', 1)
    with pytest.raises(sqlnb.InputError, match="altered"):
        second.import_(io.BytesIO(altered), replace=True)


def test_a_merge_keeps_the_models_own_weights(db):
    nb, other = (sqlnb.Classifier(db, name, method="adaptive") for name in ("default", "other"))
    nb.train_many(corpus(30))
    other.train_many(corpus(30, seed=1))
    other.export(file := io.BytesIO())
    before = weights(db)
    nb.import_(io.BytesIO(file.getvalue()), merge=True)
    assert (weights(db), nb.info().documents) == (before, 60)


def test_merged_labels_average_their_weights(db):
    nb = sqlnb.Classifier(db, method="adaptive")
    nb.train_many([({"t": 1}, "A"), ({"t": 3}, "B"), ({"u": 1}, "C")])
    execute(db, "UPDATE sqlnb_counts SET adjustment = CASE count WHEN 3 THEN 2 ELSE -2 END")
    nb.rename_label("A", "B")
    assert weights(db) == [("t", "B", 1), ("u", "C", -2)]


def test_an_explanation_adds_up():
    nb = sqlnb.Classifier(":memory:", method="adaptive")
    nb.train_many(corpus(60))
    for label in nb.explain("w1 w1 w2 zorp").labels:
        assert label.prior + sum(label.tokens.values()) == pytest.approx(label.score)


def test_a_call_that_takes_back_what_it_taught_takes_no_step():
    nb = sqlnb.Classifier(":memory:", tokenizer="words", method="adaptive")
    nb.train("earlier words", "label", id="first")
    blanks = [("", "label", n) for n in range(BATCH_DOCUMENTS + 200)]  # into a later batch
    nb.train_many([("some words", "label", "first"), *blanks, ("", "label", "first")])
    assert nb.labels() == {}


def test_the_labels_that_happened_to_come_last_do_not_lose_alone(sqlite):
    nb = sqlnb.Classifier(sqlite, tokenizer="words", method="adaptive")
    for label in "abcde":
        nb.train_many([("shared" if label == "e" else "other", label)] * 20)
    before = weights(sqlite)
    nb.train("shared", "f")  # now that all but "e" are overdue
    assert [row for row in weights(sqlite) if row[1] == "e"] == [r for r in before if r[1] == "e"]


def test_rows_that_only_the_document_gave_do_not_count_in_its_step(sqlite):
    nb = sqlnb.Classifier(sqlite, tokenizer="words", method="adaptive")
    nb.train_many([("shared", "a"), ("shared", "b")] * 5)
    nb.train_many([("shared " + " ".join(f"new{n}" for n in range(30)), "a"), ("shared", "b")])
    excerpts = []
    for adjustment in (0, 50):
        execute(sqlite, "UPDATE sqlnb_counts SET adjustment = :a WHERE count = 1", a=adjustment)
        lesson = Lesson(("a",), 1, tokens_json(["shared", "new1"]))
        with nb.model.inspecting() as (store, row):
            excerpts.append(Excerpt(nb.model, store, nb.model.setup_of(row), [lesson]))
        steps.take(excerpts[-1], [0])
    small, large = (excerpt.rows.adjustment for excerpt in excerpts)
    assert sorted(large - small) == pytest.approx([0, 0, 50])
