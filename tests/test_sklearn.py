import pickle

import numpy as np
from sklearn.model_selection import GridSearchCV, cross_val_score
from support import corpus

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
