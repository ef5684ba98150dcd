"""What holds for every tokenizer, in every version."""

import doctest
import pickle
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import execute, stored

import sqlnb
from sqlnb import Record
from sqlnb.text import tokenizers
from sqlnb.text.tokenizers import TOKENIZERS, installed_tokenizers, stored_tokenizer
from sqlnb.values import check_counts

OLD_MASKED = stored_tokenizer("masked", "1")
every_tokenizer = pytest.mark.parametrize("tokenizer", [*TOKENIZERS.values(), OLD_MASKED], ids=repr)
any_text = st.text(st.characters(exclude_categories=[]))


@every_tokenizer
@settings(max_examples=40)
@given(text=any_text, value=any_text, times=st.sampled_from([1, 100]))
def test_any_document_gives_tokens_that_can_be_stored_and_shown(tokenizer, text, value, times):
    tokens = tokenizer.tokens(Record(text * times, **{"x" * 9 * times: value * times}))
    check_counts(dict.fromkeys(tokens, 1))
    assert all(map(tokenizer.show, tokens))
    assert len(tokenizer.kinds(tokens)) == len(tokens)


@every_tokenizer
def test_a_users_own_tokens_are_taken_as_they_are(tokenizer):
    counts = {"Word": 2, "天気": 1, "=": 1, "# x": 1, "# 99999": 1, " ": 1, "~ ": 3}
    assert tokenizer.tokens(counts) == counts
    assert [kind.is_word for kind in tokenizer.kinds(counts)] == [True] * 3 + [False] * 4
    assert list(map(tokenizer.show, counts))[:3] == list(counts)[:3]


@every_tokenizer
def test_many_documents_give_what_each_gives_and_a_bad_one_fails_in_its_turn(tokenizer):
    blank = ["", " \n", "...", Record("", amount=None), {}]
    documents = ["a late parcel", Record("a late parcel", n=2), Record(n=2), {"a": 1}, *blank]
    found = tokenizer.tokens_of_many([*documents, 5])
    assert [next(found) for _ in documents] == list(map(tokenizer.tokens, documents))
    with pytest.raises(sqlnb.InputError, match="not int"):
        next(found)
    assert not any(map(tokenizer.tokens, blank))
    text, both, fields = map(tokenizer.tokens, documents[:3])
    assert sorted(both) == sorted(text + fields)


@every_tokenizer
def test_too_long_a_text_is_refused(tokenizer):
    for document in ["x" * 10_000_001, Record("x" * 10_000_001, n=1)]:
        with pytest.raises(sqlnb.InputError, match="the limit is 10,000,000"):
            tokenizer.tokens(document)


@every_tokenizer
def test_a_pickled_tokenizer_is_found_by_name_and_version(tokenizer):
    assert pickle.loads(pickle.dumps(tokenizer)) is tokenizer
    assert len({tokenizer, *TOKENIZERS.values(), OLD_MASKED}) == len(TOKENIZERS) + 1


@pytest.mark.parametrize("name", TOKENIZERS)
def test_forgetting_is_exact(db, name):
    texts = ["Grüße, 天気 :)", Record("refund 4411 please", amount=-4.2, paid=True), Record(n=1)]
    with sqlnb.Classifier(db, tokenizer=name) as nb:
        nb.train_many([("a refund", "a"), ("late parcel", "b")])
        before = stored(db)
        nb.train_many((text, "a") for text in texts)
        nb.train_many((text, "c", id) for id, text in enumerate(texts))
        nb.forget(0, 1, 2)
        for text in texts:
            nb.untrain(text, "a")
    assert stored(db) == before


def test_a_stored_model_keeps_its_version(db):
    with sqlnb.Classifier(db, tokenizer="masked") as nb:
        nb.train({"0": 1}, "a")
    execute(db, "UPDATE sqlnb_models SET tokenizer_version = '1'")
    with sqlnb.Classifier(db, tokenizer="masked") as nb:
        nb.train("shop12", "a")
        assert nb.settings().tokenizer == OLD_MASKED != TOKENIZERS["masked"]
    assert stored(db)["counts"] == [("0", "a", 2), ("^ 0", "a", 1)]
    with pytest.raises(sqlnb.ModelError, match="install a newer sqlnb"):
        stored_tokenizer("masked", "3")


def test_a_tokenizer_without_its_extra_is_not_installed(monkeypatch):
    assert installed_tokenizers() == list(TOKENIZERS.values())
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert {t.name for t in installed_tokenizers()} == TOKENIZERS.keys() - {"semantic"}


def test_the_default_tokenizer_loads_no_heavy_library():
    script = f"""import sys, {tokenizers.__name__} as t
t.DEFAULT_TOKENIZER.tokens("é")
assert not {{"numpy", "onnxruntime", "fugashi"}} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("module", ["classifier", "sklearn", "text.record"])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(__import__(f"sqlnb.{module}", fromlist=[module]))
    assert attempted > failed == 0


def test_an_unknown_tokenizer_lists_the_choices():
    with pytest.raises(sqlnb.InputError, match="pairs, words"):
        sqlnb.Classifier(":memory:", tokenizer="os.system")
