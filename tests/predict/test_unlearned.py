import pytest
from support import METHODS, assert_same, corpus, tagged

import sqlnb
from sqlnb.lessons import Lesson
from sqlnb.predict.prediction import predict
from sqlnb.predict.unlearned import Excerpt
from sqlnb.store import documents


def excerpt_of(nb, more=()):
    with nb.model.inspecting() as (store, row):
        keys, lessons = zip(*documents.everything(store, row), strict=True)
        return keys, Excerpt(nb.model, store, nb.model.setup_of(row), [*lessons, *more])


@pytest.mark.parametrize(
    ("method", "multilabel"),
    [*((m, False) for m in METHODS), ("balanced", True), ("adaptive", True)],
)
def test_it_equals_forgetting_the_document(engine, method, multilabel):
    examples = [*(tagged if multilabel else corpus)(12), ("w1 only once k", "lonely")]
    nb = sqlnb.Classifier(engine, method=method, multilabel=multilabel)
    nb.train_many(((*example, n) for n, example in enumerate(examples)), weight=2)
    keys, excerpt = excerpt_of(nb)
    for at, (_, id) in enumerate(keys):
        with engine.connect() as connection:  # which rolls back
            without = sqlnb.Classifier(connection)
            without.forget(id)
            assert_same(predict(excerpt.scores(at)), without.classify(examples[int(id)][0]))


def test_a_document_that_the_model_does_not_hold_has_no_such_scores():
    nb = sqlnb.Classifier(":memory:")
    nb.train_many([({"a": 1, "b": 1}, "X", 1), ({"a": 1, "c": 1}, "Y", 2)])
    strangers = [("X", '{"c":1}'), ("X", '{"a":2}'), ("X", '{"z":1}'), ("Z", '{"a":1}')]
    _, excerpt = excerpt_of(nb, [Lesson((label,), 1, tokens) for label, tokens in strangers])
    assert [excerpt.scores(at) is None for at in range(6)] == [False] * 2 + [True] * 4
