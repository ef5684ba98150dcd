import math
import sqlite3
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction import DictVectorizer
from sklearn.naive_bayes import MultinomialNB
from support import BASE, METHODS, assert_same, corpus, engine_of, execute, statements_on

import sqlnb

ANIMALS = [
    ("pelos bigodes pata pata pata pata rabo", "gato"),
    ("pelos pata pata pata pata rabo", "cachorro"),
    ("pata pata bico asa asa penas", "galo"),
    ("bico pata pata pata pata rabo pelos", "ornitorrinco"),
]
bags = st.dictionaries(st.sampled_from("abcdefgh"), st.integers(1, 9), min_size=1)
labelled = st.lists(st.tuples(bags, st.sampled_from("WXYZ")), min_size=2, max_size=12).filter(
    lambda examples: len({label for _, label in examples}) > 1
)
unseen = st.dictionaries(st.sampled_from([*"abcdefghij", "a b"]), st.integers(1, 9))


@pytest.mark.parametrize(
    ("document", "label", "scores"),
    [
        (
            {"bigodes": 1, "rabo": 1},
            "gato",
            [-88.431331384, -175.764050479, -1.098612289, -88.431331384],
        ),
        (
            {"bico": 1, "rabo": 1, "patas": 4},
            "ornitorrinco",
            [-89.124478565, -89.124478565, -89.124478565, -1.791759469],
        ),
        (
            {"bico": 1, "asa": 2},
            "galo",
            [-264.077598828, -0.693147181, -264.077598828, -176.744879732],
        ),
    ],
)
def test_the_classic_example(db, document, label, scores):
    nb = sqlnb.Classifier(db, tokenizer="words", method="ratio")
    nb.train_many(ANIMALS)
    found = nb.classify(document).scores
    assert [found[name] for name in sorted(found)] == pytest.approx(scores, abs=1e-8)
    for method in METHODS:
        assert sqlnb.Classifier(db, method=method).classify(document).label == label


@given(labelled, unseen)
def test_laplace_is_scikit_learns_multinomial(db, examples, document):
    with sqlnb.Classifier(db, method="laplace") as nb:
        nb.train_many(examples, replace=True)
        found = nb.classify(document)
    texts, labels = zip(*examples, strict=True)
    vectorizer = DictVectorizer(sparse=False)
    oracle = MultinomialNB().fit(vectorizer.fit_transform(texts), labels)
    row = vectorizer.transform([document])
    expected = dict(zip(oracle.classes_, oracle.predict_joint_log_proba(row)[0], strict=True))
    assert found.scores == pytest.approx(expected, abs=1e-8)
    if found.label:
        assert found.probability == pytest.approx(oracle.predict_proba(row).max(), abs=1e-8)


@given(labelled, unseen)
def test_balanced_is_the_documented_formula(nb, examples, document):
    nb.train_many(examples, replace=True)
    documents = Counter(label for _, label in examples)
    counts = {
        c: sum((Counter(t) for t, label in examples if label == c), Counter()) for c in documents
    }
    k, mean = len(counts), sum(c.total() for c in counts.values()) / len(counts)
    expected = {label: math.log(n / len(examples)) for label, n in documents.items()}
    for token, n in document.items():
        r = {label: c[token] * mean / (c.total() + 0.02 * mean) for label, c in counts.items()}
        if total := sum(r.values()):
            s = math.sqrt(max(0, k * sum(x * x for x in r.values()) / total**2 - 1) / (k - 1))
            for label in r:
                expected[label] += (1 + math.log(n)) * s * math.log(1 + r[label])
    assert nb.classify(document).scores == pytest.approx(expected, abs=1e-6)


@given(labelled, unseen, st.sampled_from(METHODS))
def test_the_databases_agree(sqlite, postgres, examples, document, method):
    answers = []
    for db in (sqlite, postgres):
        with sqlnb.Classifier(db, method=method) as nb:
            nb.train_many(examples, replace=True)
            answers.append(nb.classify(document))
    assert_same(*answers)


@given(
    labelled, st.lists(unseen | st.text("abcz "), min_size=9, max_size=15), st.sampled_from(METHODS)
)
def test_a_batch_agrees_with_single_documents(db, examples, documents, method):
    with sqlnb.Classifier(db, method=method) as nb:
        nb.train_many(examples, replace=True)
        for document, answer in zip(documents, nb.classify_many(documents), strict=True):
            assert_same(answer, nb.classify(document))


@pytest.mark.parametrize("method", METHODS)
def test_long_documents_get_finite_probabilities(db, method):
    texts = {label: " ".join(f"{label}{n}" for n in range(2000)) for label in "ab"}
    nb = sqlnb.Classifier(db, method=method)
    nb.train_many((text, label) for label, text in texts.items())
    answer = nb.classify(texts["b"])
    assert answer.label == "b"
    assert sum(answer.probabilities.values()) == pytest.approx(1)


@pytest.mark.parametrize("text", ["zorp blik", "", "..."])
def test_no_answer_without_evidence(base, text):
    for answer in (base.classify(text), *base.classify_many([text] * 10)):
        assert (answer.label, answer.reason, answer.probabilities) == (None, "no_known_tokens", {})


@pytest.mark.parametrize("method", METHODS)
def test_no_answer_with_fewer_than_two_labels(db, method):
    nb = sqlnb.Classifier(db, method=method)
    assert {p.reason for p in (nb.classify("cheap"), *nb.classify_many(["cheap"] * 10))} == {
        "untrained"
    }
    nb.train(*BASE[0])
    assert {p.reason for p in (nb.classify("cheap"), *nb.classify_many(["cheap"] * 10))} == {
        "one_label"
    }


def test_an_unsure_answer_keeps_its_suggestion(base):
    answer = base.classify("cheap zorp", min_probability=0.99)
    assert (answer.label, answer.reason, answer.known) == (None, "unsure", 0.5)
    assert list(answer.probabilities) == ["spam", "ham"]


def test_conflicting_labels_give_their_odds(nb):
    nb.train_many([("the very same text", "A")] * 80 + [("the very same text", "B")] * 20)
    answer = nb.classify("the very same text")
    assert (answer.label, answer.probability) == ("A", pytest.approx(0.8, abs=0.05))


def test_a_lopsided_model_is_unsure_and_says_why(nb):
    examples = list(corpus(1000, labels=2, words=400))
    by_label = [[e for e in examples if e[1] == label] for label in ("label0", "label1")]
    nb.train_many(by_label[0][:200] + by_label[1][:5])
    answers = nb.classify_many(text for text, _ in corpus(200, seed=1, labels=2, words=400))
    assert sum(answer.probability >= 0.9 for answer in answers) <= 4
    assert "lopsided" in nb.info().warning


@pytest.mark.parametrize("method", METHODS)
def test_ties_go_by_label_name(db, method):
    nb = sqlnb.Classifier(db, method=method)
    for label in "cab":
        nb.train("same words here", label)
    assert list(nb.classify("same words").probabilities) == ["a", "b", "c"]


def test_a_document_is_one_statement_with_a_group_by(base, db):
    nb = sqlnb.Classifier(engine := engine_of(db, poolclass=sa.QueuePool))
    nb.classify("the first call reads the settings")
    with statements_on(engine) as seen:
        assert nb.classify("cheap").label == "spam"
    (statement,) = seen
    assert statement.startswith("WITH")
    assert "GROUP BY" in statement


def test_answers_follow_other_writers(base, db):
    assert base.classify("cheap pills").label == "spam"
    sqlnb.Classifier(db).train("invoice overdue", "billing")
    assert base.classify("invoice").label == "billing"
    other = sqlnb.Classifier(db, tokenizer="masked", method="ratio")
    other.train_many([("card 1234", "card"), ("cash", "cash")], replace=True)
    assert base.classify("99") == other.classify("0")
    base.train("pin 77", "pin")
    assert execute(db, "SELECT token FROM sqlnb_counts WHERE token LIKE '%77%'") == []
    other.drop()
    assert base.classify("cash").reason == "untrained"


def test_the_stored_tokenizer_is_used_and_another_refused(db):
    sqlnb.Classifier(db, tokenizer="masked").train_many([("12", "number"), ("ab", "word")])
    assert sqlnb.Classifier(db).classify("987").label == "number"
    other = sqlnb.Classifier(db, tokenizer="words")
    for call in (lambda: other.classify("ab"), lambda: other.train("ab", "word")):
        with pytest.raises(sqlnb.ModelError, match="masked"):
            call()


@pytest.mark.parametrize("method", METHODS)
def test_a_sqlite_without_math_functions(sqlite, method):
    usual = sqlnb.Classifier(sqlite, method=method)
    usual.train_many(corpus(30))
    with engine_of(sqlite).connect() as connection:
        for name, arguments in (("ln", 1), ("sqrt", 1), ("pow", 2)):
            connection.connection.create_function(name, arguments, None)
        bare = sqlnb.Classifier(connection, method=method)
        assert "sqlnb_ln" in bare.sql("w1")
        assert_same(bare.classify("w1 w2 w2 zorp"), usual.classify("w1 w2 w2 zorp"))
        assert bare.explain_label("label0") == usual.explain_label("label0")


def test_many_labels_make_a_batch_smaller():
    nb = sqlnb.Classifier(":memory:", tokenizer="words")
    nb.train_many((f"w{n}", f"label{n}") for n in range(5000))
    texts = iter(["w1"] * 2000)
    assert next(nb.classify_many(texts)).label == "label1"
    assert len(list(texts)) >= 1500  # still unread


def test_workers_are_not_sent_to_a_database_that_they_cannot_reach(tmp_path):
    hidden = sa.create_engine("sqlite://", creator=lambda: sqlite3.connect(tmp_path / "real.db"))
    (nb := sqlnb.Classifier(hidden, tokenizer="words")).train_many(BASE)
    with ProcessPoolExecutor(1) as pool:
        found = nb.classify_many(["cheap"] * 20_001, executor=pool)
        assert {answer.label for answer in found} == {"spam"}
