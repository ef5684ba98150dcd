import io
import math
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import BASE, assert_same, execute, run_script, stored, tagged

import sqlnb

MIXED = [(*example, n) if n % 2 else example for n, example in enumerate(tagged(60))]
BY_ID = [(*example, n) for n, example in enumerate(tagged(60))]
bags = st.dictionaries(st.sampled_from("abcde"), st.integers(1, 4), min_size=1)


@pytest.fixture
def tags(db):
    with sqlnb.Classifier(db, multilabel=True) as nb:
        yield nb


def twin(db, examples):
    sqlnb.Classifier(db, "twin", multilabel=True).train_many(examples, replace=True)
    return stored(db, "twin")


@pytest.mark.parametrize("method", ["balanced", "adaptive"])
def test_each_tag_has_a_probability_of_its_own(db, method):
    first = sqlnb.Classifier(db, tokenizer="words", multilabel=True, method=method)
    trained = first.train_many(tagged(150))
    nb = sqlnb.Classifier(db)
    assert (trained.learned, trained.labels) == (nb.info().documents, nb.labels())
    assert sqlnb.models(db)[0].documents == 150
    both, none = nb.classify("ax k by"), nb.classify("k l m")
    assert (sorted(both.labels), both.label) == (["a", "b"], both.labels[0])
    assert list(both.probabilities)[:2] == both.labels
    assert sum(both.probabilities.values()) > 1
    assert (none.label, none.labels, none.reason) == (None, [], None)
    assert len(nb.classify("ax k by", min_probability=0).labels) == 4
    assert nb.classify("zorp").reason == "no_known_tokens"
    for label in nb.explain("ax k by").labels:
        assert label.prior + sum(label.tokens.values()) == pytest.approx(both.scores[label.label])
    assert {found.token for found in nb.explain_label("a", top=3)} == {"ax", "ay", "az"}


@settings(max_examples=15)
@given(st.lists(st.tuples(bags, st.sets(st.sampled_from("XYZ"))), min_size=1, max_size=8), bags)
def test_the_score_is_the_documented_formula(tags, examples, document):
    tags.train_many(examples, replace=True)
    every = sum((Counter(bag) for bag, _ in examples), Counter())
    m, expected = every.total() / 2, {}
    for tag in set().union(*(its for _, its in examples)):
        own = [Counter(bag) for bag, its in examples if tag in its]
        counts = sum(own, Counter())
        expected[tag] = math.log((len(own) + 0.5) / (len(examples) - len(own) + 0.5))
        for token in document.keys() & every.keys():
            p = counts[token] * m / (counts.total() + 0.02 * m)
            rest = every.total() - (counts.total() if p else 0)
            q = (every[token] - counts[token]) * m / (rest + 0.02 * m)
            term = abs(p - q) / (p + q) * (math.log(1 + p) - math.log(1 + q))
            expected[tag] += (1 + math.log(document[token])) * term
    assert tags.classify(document).scores == pytest.approx(expected, abs=1e-8)


def test_the_printed_statement_gives_the_tags_only(tags, engine, db):
    tags.train_many(MIXED)
    run_script(engine, f"CREATE TABLE found AS {tags.sql('ax k')}")
    found = dict(execute(db, "SELECT label, score FROM found"))
    assert found == pytest.approx(tags.classify("ax k").scores)


def test_forgetting_and_retagging_are_exact(tags, db):
    tags.train_many(MIXED)
    tags.train(MIXED[1][0], ["new", "a", "a"], id=1)
    tags.train(MIXED[3][0], [], id=3)
    tags.untrain(*MIXED[0])
    tags.forget(*range(5, 60))
    assert stored(db) == twin(
        db, [(MIXED[1][0], ["a", "new"], 1), (MIXED[3][0], [], 3), *MIXED[2::2]]
    )
    assert tags.check() == []


@pytest.mark.parametrize("wrong", [[], ["a"], ["a", "b", "c"]])
def test_untraining_with_other_tags_is_refused(tags, db, wrong):
    tags.train_many([("one two", ["a", "b"]), ("three four five", ["c"]), ("six", [])])
    before = stored(db)
    with pytest.raises(sqlnb.ModelError, match="never learned"):
        tags.untrain("one two", wrong)
    assert stored(db) == before


@pytest.mark.parametrize("new", ["b", "fresh", None])
def test_a_tag_is_merged_renamed_or_dropped(tags, db, new):
    examples = [*BY_ID, ("without an id", ["a"])]
    tags.train_many(examples)
    tags.rename_label("a", new) if new else tags.drop_label("a")
    changed = [(t, {new if x == "a" else x for x in its} - {None}, *id) for t, its, *id in examples]
    assert (stored(db), tags.check()) == (twin(db, changed), [])
    tags.train("again", ["a"])
    tags.forget(*range(60))
    assert stored(db) == twin(db, [changed[-1], ("again", ["a"])])


def test_tags_that_may_share_unstored_documents_are_not_merged(tags):
    tags.train_many(MIXED)
    with pytest.raises(sqlnb.ModelError, match="without ids"):
        tags.rename_label("a", "b")


def test_case_is_ignored_within_a_document_too(tags):
    trained = tags.train_many([("x", ["Tax", "tax"]), ("y", ["TAX"], 1)], ignore_case=True)
    assert list(tags.labels().values()) == list(trained.labels.values()) == [2]


@pytest.mark.parametrize("method", ["balanced", "adaptive"])
def test_an_export_moves_it_whole(sqlite, postgres, method):
    first = sqlnb.Classifier(sqlite, multilabel=True, method=method)
    first.train_many(MIXED)
    first.export(file := io.BytesIO())
    (second := sqlnb.Classifier(postgres)).import_(file)
    assert_same(first.classify("ax k"), second.classify("ax k"))
    assert first.forget(*range(30)) == second.forget(*range(30)) == 15
    assert stored(sqlite) == stored(postgres)
    (single := sqlnb.Classifier(":memory:")).train_many(BASE)
    with pytest.raises(sqlnb.ModelError, match="multilabel"):
        single.import_(io.BytesIO(file.getvalue()), merge=True)


def test_the_two_kinds_are_not_confused(base, db):
    for labels in (["a", "b"], []):
        with pytest.raises(sqlnb.InputError, match="multilabel=True"):
            base.train("text", labels)
    with pytest.raises(sqlnb.ModelError, match="one label"):
        sqlnb.Classifier(db, multilabel=True).train("text", ["a"])
    assert base.classify("cheap").labels == ["spam"]
    sqlnb.Classifier(db, multilabel=True).train_many(MIXED, replace=True)
    base.train("by a classifier that knew the other kind", ["a", "b"])
    with pytest.raises(sqlnb.InputError, match="not with laplace"):
        base.set_method("laplace")


def test_an_export_whose_tag_outnumbers_all_documents_is_refused():
    (nb := sqlnb.Classifier(":memory:", tokenizer="words", multilabel=True)).train("word", ["tag"])
    nb.export(file := io.BytesIO())
    altered = io.BytesIO(file.getvalue().replace(b'"tag":1', b'"tag":2'))
    with pytest.raises(sqlnb.InputError, match="more of a token"):
        nb.import_(altered, replace=True)
