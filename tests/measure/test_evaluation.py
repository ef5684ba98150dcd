import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve
from support import BASE, METHODS, corpus

import sqlnb
from sqlnb.learn import training

TRAINING, HELD_OUT, FRESH = (list(corpus(n, seed=n)) for n in (300, 1500, 1501))


@pytest.fixture
def trained(nb):
    nb.train_many(TRAINING)
    return nb


@pytest.mark.parametrize("method", METHODS)
def test_an_explanation_adds_up_to_the_score(trained, db, method):
    nb = sqlnb.Classifier(db, method=method)
    found, answer = nb.explain("w1 w1 w2 w59 zorp"), nb.classify("w1 w1 w2 w59 zorp")
    assert [label.label for label in found.labels] == list(answer.probabilities)
    for label in found.labels:
        assert label.prior + sum(label.tokens.values()) == pytest.approx(answer.scores[label.label])
    assert found.unknown == ["zorp"]


def test_telling_tokens_are_frequent_and_particular(nb):
    nb.train_many([({"the": 90, "pills": 20, "rare": 1}, "spam"), ({"the": 90, "lunch": 9}, "ham")])
    assert [(t.token, t.count) for t in nb.explain_label("spam")] == [("pills", 20), ("rare", 1)]
    with pytest.raises(sqlnb.ModelError, match="no label"):
        nb.explain_label("eggs")


def test_the_figures_are_scikit_learns(trained):
    examples = [*HELD_OUT[:300], ("zorp", "label0"), ("w1", "a label never learned")]
    found = trained.evaluate(examples, min_probability=0.5)
    answers = list(trained.classify_many((text for text, _ in examples), min_probability=0.5))
    true, said, names = (
        [label for _, label in examples],
        [p.label or "" for p in answers],
        list(found.labels),
    )
    assert found.accuracy == pytest.approx(metrics.accuracy_score(true, said))
    assert found.coverage == pytest.approx(1 - said.count("") / len(said))
    assert found.macro_f1 == pytest.approx(
        metrics.f1_score(true, said, labels=names, average="macro")
    )
    by_label = metrics.precision_recall_fscore_support(
        true, said, labels=names, average=None, zero_division=0
    )
    assert np.allclose(
        [list(vars(f).values()) for f in found.labels.values()], np.transpose(by_label)
    )
    matrix = [[found.confusion[row].get(column, 0) for column in names] for row in names]
    assert matrix == metrics.confusion_matrix(true, said, labels=names).tolist()

    leaders = [
        (next(iter(p.probabilities)) == t, p.probability)
        for p, t in zip(answers, true, strict=True)
        if p.probabilities
    ]
    right, given = calibration_curve(*zip(*leaders, strict=True), n_bins=10, strategy="uniform")
    assert np.allclose(
        [(b.accuracy, b.probability) for b in found.reliability], np.transpose([right, given])
    )
    sizes = [b.documents for b in found.reliability]
    assert found.calibration_error == pytest.approx(np.average(abs(right - given), weights=sizes))
    for point in found.thresholds:
        kept = [is_right for is_right, p in leaders if p >= point.probability]
        assert point.coverage == len(kept) / len(examples)
        assert point.precision == (sum(kept) / len(kept) if kept else None)


def test_cross_validation_never_tests_on_what_it_learned():
    unique = [({f"only{n}": 1}, "ab"[n % 2]) for n in range(20)]
    for found in sqlnb.cross_validate(unique, 4, methods=["balanced", "adaptive"]).values():
        assert found.coverage == 0
    found = sqlnb.cross_validate(TRAINING, 3, tokenizers=["words", "masked"], methods=["laplace"])
    assert found["words", "laplace"].accuracy > 0.7 > found["masked", "laplace"].accuracy
    assert found["words", "laplace"].documents == len(TRAINING)


@pytest.mark.parametrize("method", METHODS)
def test_calibrating_helps_on_fresh_documents(sqlite, method):
    nb = sqlnb.Classifier(sqlite, method=method)
    training.train_many(nb.model, TRAINING[:60], "", 30)  # which makes every method overconfident
    before = nb.evaluate(FRESH)
    nb.calibrate(HELD_OUT)
    after = sqlnb.Classifier(sqlite).evaluate(FRESH)
    assert after.calibration_error < min(before.calibration_error, 0.07)
    assert after.accuracy == before.accuracy


def test_a_stored_threshold_is_applied_until_the_model_is_replaced(trained):
    found = trained.calibrate(HELD_OUT, precision=0.95)
    on_it = trained.evaluate(HELD_OUT)
    assert on_it.coverage == pytest.approx(found.coverage)
    assert 0.955 > on_it.accuracy / on_it.coverage >= 0.95
    assert trained.classify("w0 w1 w2").reason == "unsure"
    assert trained.classify("w0 w1 w2", min_probability=0).label
    trained.train_many(TRAINING, replace=True)
    assert trained.info().calibration["balanced"]["threshold"] == 0


@pytest.mark.parametrize(
    ("examples", "precision", "message"),
    [
        (HELD_OUT[:10], None, "too small"),
        (HELD_OUT[:100], 0.999, "too small"),
        (HELD_OUT, 1, "too small"),
        ([(text, "label0") for text, _ in HELD_OUT], 0.95, "out of reach"),
    ],
)
def test_calibrating_says_when_it_cannot(examples, precision, message):
    (trained := sqlnb.Classifier(":memory:")).train_many(TRAINING)
    before = trained.info().calibration
    with pytest.raises(sqlnb.InputError, match=message):
        trained.calibrate(examples, precision=precision)
    assert trained.info().calibration == before


def test_mistakes_are_the_surest_in_order():
    (nb := sqlnb.Classifier(":memory:")).train_many(TRAINING)
    answers = zip(nb.classify_many(text for text, _ in FRESH), FRESH, strict=True)
    wrong = [
        (answer.probability, label, answer.label, text)
        for answer, (text, label) in answers
        if answer.label != label
    ]
    found = nb.evaluate(FRESH, mistakes=None).mistakes
    assert [(m.probability, m.label, m.predicted, m.text) for m in found] == sorted(wrong)[::-1]
    assert all(FRESH[m.index] == (m.text, m.label) for m in found)
    assert nb.evaluate(FRESH).mistakes == found[:20]


def test_spellings_are_joined_as_training_joins_them():
    examples = [("pills", "SPAM"), ("a", "Eggs"), ("b", "eggs"), ("c", "eggs")]
    (nb := sqlnb.Classifier(":memory:")).train_many(BASE)
    found = nb.evaluate(examples, ignore_case=True)
    (crossed,) = sqlnb.cross_validate(examples, 2, ignore_case=True).values()
    assert list(found.labels) == sorted(nb.train_many(examples, ignore_case=True).labels)
    assert (list(found.labels), list(crossed.labels)) == (["eggs", "spam"], ["SPAM", "eggs"])
