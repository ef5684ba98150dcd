import pickle

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from support import corpus

import sqlnb
from sqlnb.sklearn import SqlnbClassifier

X, NAMES = map(list, zip(*corpus(150), strict=True))
Y = [int(name[-1]) * 5 for name in NAMES]  # as text, 10 would sort before 5


def test_folds_do_not_leak():
    unique = [f"only{n}" for n in range(40)]
    assert cross_val_score(SqlnbClassifier(), unique, [0, 1] * 20, cv=4).tolist() == [0.5] * 4


def test_grid_search_finds_the_better_tokenizer():
    search = GridSearchCV(SqlnbClassifier(), {"tokenizer": ["masked", "words"]}, cv=3).fit(X, Y)
    assert search.best_params_ == {"tokenizer": "words"}
    assert search.best_score_ > 0.6


def test_partial_fit_refit_and_pickling_keep_the_probabilities():
    whole = SqlnbClassifier().fit(["forgotten by the next fit"], [3]).fit(X, Y)
    pieces = (
        SqlnbClassifier().partial_fit(X[:1], Y[:1], classes=[0, 5, 10]).partial_fit(X[1:], Y[1:])
    )
    assert whole.classes_.tolist() == [0, 5, 10]
    assert whole.predict(["w2 w5 w8 w11"]).tolist() == [10]
    for other in (pieces, pickle.loads(pickle.dumps(whole))):
        assert np.allclose(other.predict_proba(X), whole.predict_proba(X))


@pytest.mark.parametrize(
    ("method", "texts", "y"),
    [
        ("balanced", ["", ""], [0, 1]),
        ("balanced", ["a", "b"], ["x", None]),
        ("laplace", ["a", "b"], [[0, 1], [1, 0]]),
    ],
)
def test_a_fit_that_is_refused_leaves_it_unfitted(method, texts, y):
    estimator = SqlnbClassifier(method=method)
    with pytest.raises(sqlnb.InputError):
        estimator.fit(texts, y)
    with pytest.raises(NotFittedError):
        estimator.predict(["a"])


def test_classes_may_be_a_set_or_of_a_wider_type():
    estimator = SqlnbClassifier().partial_fit(["a", "b"], [True, False], classes={0, 1, 2})
    assert estimator.predict(["a", "b"]).tolist() == [1, 0]


def test_tags_have_a_column_each():
    estimator = SqlnbClassifier().fit(["a", "b"] * 3, [[0, 1, 0], [1, 0, 0]] * 3)
    assert estimator.predict(["a", "b"]).tolist() == [[0, 1, 0], [1, 0, 0]]
    assert estimator.predict([]).shape == estimator.predict_proba([]).shape == (0, 3)
