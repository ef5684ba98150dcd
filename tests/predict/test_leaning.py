import io

import pytest
from support import assert_same, corpus, stored, tagged

import sqlnb
from sqlnb.predict.confidence import OUT_OF_REACH
from sqlnb.predict.leaning import GROWN

STARTER = [("parcel late", "delivery"), ("charged twice", "billing")] * 10


@pytest.fixture
def tenant(db):
    sqlnb.Classifier(db, "starter", tokenizer="words").train_many(STARTER)
    return sqlnb.Classifier(db, "acme", base="starter")


def test_with_no_documents_it_answers_as_its_base(tenant, db):
    expected = sqlnb.Classifier(db, "starter").classify("late parcel")
    for found in (tenant.classify("late parcel"), *tenant.classify_many(["late parcel"] * 9)):
        assert_same(found, expected)
    assert [model.name for model in sqlnb.models(db)] == ["starter"]


def test_it_learns_labels_of_its_own_and_leaves_the_base_alone(tenant, db):
    before = stored(db, "starter")
    tenant.train("gift voucher", "vouchers")
    remembering = sqlnb.Classifier(db, "acme")
    texts = ["voucher", "late parcel", "zorp"]
    assert [remembering.classify(text).label for text in texts] == ["vouchers", "delivery", None]
    assert remembering.classify("voucher").probability < 0.5  # on the word of one document
    tenant.train_many([("gift voucher", "vouchers"), ("parcel lost", "delivery")] * 5)
    mixed = remembering.classify("parcel twice")
    assert set(mixed.probabilities) == {"vouchers", "delivery", "billing"}
    assert sum(mixed.probabilities.values()) == pytest.approx(1)
    for found in remembering.classify_many(["parcel twice"] * 9):
        assert_same(found, mixed)
    assert remembering.classify("parcel twice", min_probability=0.99).reason == "unsure"
    assert "billing" not in sqlnb.Classifier(db, "acme", base="").classify("twice").probabilities
    tenant.drop()
    assert stored(db, "starter") == before


def test_explain_shows_both(tenant):
    tenant.train_many([("gift voucher", "vouchers"), ("parcel lost", "delivery")])
    found = tenant.explain("parcel late")
    assert_same(found.prediction, tenant.classify("parcel late"))
    assert (found.unknown, found.base.unknown) == (["late"], [])
    assert 0.9 < found.base_share < 1


def test_a_grown_model_stands_alone(tenant, db):
    tenant.train_many(corpus(GROWN - 1))
    assert "billing" in tenant.classify("w1 charged").probabilities
    tenant.train("w1", "label1")
    assert tenant.classify("w1 charged") == sqlnb.Classifier(db, "acme", base="").classify(
        "w1 charged"
    )


def test_a_base_must_exist_when_it_is_named(tenant, db):
    mistyped = sqlnb.Classifier(db, "acme", base="strater")
    for call in (lambda: mistyped.classify("x"), lambda: mistyped.train("x", "y")):
        with pytest.raises(sqlnb.ModelError, match="'strater'"):
            call()
    with pytest.raises(sqlnb.InputError, match="its own base"):
        sqlnb.Classifier(db, "acme", base="acme")
    tenant.train_many(STARTER[:2])
    with pytest.raises(sqlnb.ModelError, match="'strater'"):
        mistyped.classify("parcel")
    sqlnb.Classifier(db, "starter").drop()
    assert sqlnb.Classifier(db, "acme").classify("parcel").label == "delivery"


def test_tags_lean_on_tags_only(tenant, db):
    sqlnb.Classifier(db, "tags", multilabel=True).train_many(tagged(100))
    young = sqlnb.Classifier(db, "young", multilabel=True, base="tags")
    young.train_many([("own words", ["own"]), ("k l", [])] * 3)
    assert set(young.classify("ax ay own words").labels) == {"a", "own"}
    with pytest.raises(sqlnb.ModelError, match="multilabel"):
        sqlnb.Classifier(db, "young", base="starter").classify("own parcel")


def test_the_base_answers_while_the_models_own_precision_is_out_of_reach(db):
    sqlnb.Classifier(db, "starter").train_many(corpus(600, length=30), precision=0.9)
    texts = [text for text, _ in corpus(50, seed=1, length=30)]
    expected = [answer.label for answer in sqlnb.Classifier(db, "starter").classify_many(texts)]
    for precision, answers in ((0.9, True), (0.99, False)):
        young = sqlnb.Classifier(db, str(precision), base="starter")
        young.train_many(corpus(6, seed=2), precision=precision)
        given = {at: a.label for at, a in enumerate(young.classify_many(texts)) if a.label}
        assert len(given) > 25 if answers else not given
        assert all(label == expected[at] for at, label in given.items())


def test_the_base_also_answers_for_words_that_only_it_knows(db):
    (starter := sqlnb.Classifier(db, "starter")).train_many(corpus(600, length=30), precision=0.9)
    (young := sqlnb.Classifier(db, "young", base="starter")).train_many(
        [("gift voucher", "vouchers")], precision=0.9
    )
    texts = [text for text, _ in corpus(20, seed=1, length=30)]
    expected = [answer.label for answer in starter.classify_many(texts)]
    assert any(expected) and [answer.label for answer in young.classify_many(texts)] == expected


def test_a_base_of_the_other_kind_is_never_stored(tenant, db):
    sqlnb.Classifier(db, "tags", multilabel=True).train_many(tagged(10))
    tenant.train_many(STARTER)
    retagged = sqlnb.Classifier(db, "acme", multilabel=True)
    for call in (
        lambda: sqlnb.Classifier(db, "new", base="tags").train("ax", "a"),
        lambda: sqlnb.Classifier(db, "acme", base="tags").train("ax", "a"),
        lambda: retagged.train_many(tagged(10), replace=True),
    ):
        with pytest.raises(sqlnb.ModelError, match="both be multilabel"):
            call()
    assert tenant.classify("parcel").label == "delivery"
    both = sqlnb.Classifier(db, "acme", multilabel=True, base="tags")
    assert both.train_many(tagged(10), replace=True).learned == 10


@pytest.mark.parametrize("own", [0, 1, 30])
@pytest.mark.parametrize("method", ["balanced", "adaptive"])
def test_what_the_base_has_learned_does_not_flatter_an_evaluation(sqlite, method, own):
    noise = [(f"only{n} rare{n} usual", f"label{n % 2}", n) for n in range(100)]
    sqlnb.Classifier(sqlite, "starter", tokenizer="words", method=method).train_many(noise)
    young = sqlnb.Classifier(sqlite, "young", tokenizer="words", base="starter")
    young.train_many(noise[:own])
    assert young.classify(noise[-1][0]).label == noise[-1][1]  # by heart
    assert young.evaluate(example[:2] for example in noise).accuracy < 0.7
    if own > 1:
        assert young.evaluate().accuracy < 0.7


def test_nor_does_it_make_a_precision_seem_in_reach(sqlite):
    noise = [(f"only{n} rare{n} usual", f"label{n % 2}", n) for n in range(120)]
    sqlnb.Classifier(sqlite, "starter", tokenizer="words").train_many(noise, weight=50)
    young = sqlnb.Classifier(sqlite, "young", tokenizer="words", base="starter")
    young.train_many(noise, precision=0.8)
    assert young.info().calibration["balanced"]["threshold"] == OUT_OF_REACH


def test_an_imported_model_is_not_its_own_base(tenant, db):
    tenant.train_many(STARTER)
    tenant.export(file := io.BytesIO())
    (starter := sqlnb.Classifier(db, "starter")).import_(file, replace=True)
    assert starter.settings().base is None
