import io

import pytest
from support import BASE, assert_same

import sqlnb
from sqlnb import Record

PAYMENTS = [(Record("SHELL", amount=-60), "fuel", 1), (Record("SHELL", amount=-4), "snacks", 2)]


def test_a_model_remembers_its_fields(nb, db):
    nb.train_many([*PAYMENTS, (Record("SHOP", amount=None, note=""), "other", 3)])
    nb.export(file := io.BytesIO())
    (copy := sqlnb.Classifier(db, "copy")).import_(file)
    assert copy.settings().fields == tuple(copy.info().fields) == ("amount",)
    for lacking in ("SHELL", Record("SHELL", amuont=-4)):
        for call in (
            copy.classify,
            copy.explain,
            lambda text: list(copy.classify_many([text] * 9)),
        ):
            with pytest.raises(sqlnb.InputError, match="'amount'"):
                call(lacking)
    assert copy.classify(Record("SHELL", amount=-5)).label == "snacks"
    assert copy.classify(Record("SHOP", amount=None)).label == "other"


@pytest.mark.parametrize("how", ["replace", "forget", "drop"])
def test_fields_go_with_the_documents(nb, db, how):
    nb.train_many(PAYMENTS)
    assert nb.classify(Record("SHELL", amount=-5)).label == "snacks"
    other = sqlnb.Classifier(db)
    if how == "forget":
        other.forget(1, 2)
    for label in other.labels() if how == "drop" else ():
        other.drop_label(label)
    other.train_many(BASE, replace=how == "replace")
    assert nb.classify("cheap").label == "spam"


def test_one_document_is_counted_again_if_the_settings_changed(base, db):
    base.classify("so that it has read the settings")
    sqlnb.Classifier(db, tokenizer="words").train_many(BASE, replace=True)
    base.train("two words", "new")
    assert [found.token for found in base.explain_label("new")] == ["two", "words"]


def test_a_document_is_not_skipped_under_settings_that_are_gone(db):
    (nb := sqlnb.Classifier(db)).train_many(BASE)
    sqlnb.Classifier(db, tokenizer="words").train_many(BASE, replace=True)
    assert nb.train(":)", "ham").skipped == 1
    sqlnb.Classifier(db, tokenizer="standard").train_many(BASE, replace=True)
    assert nb.train(":)", "ham").learned == 1


@pytest.mark.parametrize("cache", [False, True])
def test_a_reader_notices_other_settings(base, db, cache):
    reader = sqlnb.Classifier(db, cache=cache)
    reader.classify("so that it has read the settings")
    base.set_method("laplace")
    assert_same(reader.classify("cheap"), sqlnb.Classifier(db, method="laplace").classify("cheap"))


def test_counts_made_under_settings_that_are_gone_are_not_written(base, db):
    def examples():
        yield "two words", "new"
        sqlnb.Classifier(db, tokenizer="words").train_many(BASE, replace=True)

    with pytest.raises(sqlnb.BusyError, match="other settings"):
        base.train_many(examples())
    assert "new" not in base.labels()
