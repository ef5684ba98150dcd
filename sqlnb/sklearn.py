"""A scikit-learn estimator, for its model selection tools. Needs the `sklearn` extra."""

import io
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from sqlnb.classifier import Classifier
from sqlnb.errors import Error, InputError
from sqlnb.text.record import Document
from sqlnb.values import as_text

try:
    import numpy as np
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.validation import check_is_fitted
except ImportError as error:
    raise Error('The estimator needs the "sklearn" extra: pip install ".[sklearn]".') from error


class SqlnbClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Takes texts or token mappings as X. Each fit gets a database of its own, in memory.

    >>> SqlnbClassifier().fit(["cheap pills", "team lunch"], [1, 0]).predict(["pills"]).tolist()
    [1]
    """

    classifier_: Classifier

    def __init__(self, tokenizer: str = "pairs", method: str = "balanced") -> None:
        self.tokenizer = tokenizer
        self.method = method

    def fit(self, X: Iterable[Document], y: Iterable[Any]) -> Self:
        if hasattr(self, "classifier_"):
            del self.classifier_
        return self.partial_fit(X, y)

    def partial_fit(self, X: Iterable[Document], y: Iterable[Any], classes: Any = None) -> Self:
        texts, labels = _texts(X), np.asarray(y)
        if labels.shape != (len(texts),):
            raise InputError("y must hold one label for each document of X.")
        if not hasattr(self, "classifier_"):
            self.classifier_ = Classifier(":memory:", tokenizer=self.tokenizer, method=self.method)
            self.classes_ = labels[:0]
        self.classifier_.train_many(zip(texts, map(as_text, labels.tolist()), strict=True))
        self.classes_ = np.unique(
            np.concatenate([self.classes_, labels, labels if classes is None else classes])
        )
        return self

    def predict_proba(self, X: Iterable[Document]) -> Any:
        """Where there is no evidence, the labels' shares of the training documents."""
        check_is_fitted(self)
        names, prior = list(map(as_text, self.classes_.tolist())), self.classifier_.labels()
        answers = (p.probabilities or prior for p in self.classifier_.classify_many(_texts(X)))
        rows = np.array([[answer.get(name, 0) for name in names] for answer in answers], float)
        rows = rows.reshape(-1, len(names))
        return rows / rows.sum(axis=1, keepdims=True)

    def predict(self, X: Iterable[Document]) -> Any:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "classifier_" in state:
            self.classifier_.export(exported := io.BytesIO())
            state["classifier_"] = exported.getvalue()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "classifier_" in state:
            self.classifier_ = Classifier(":memory:")
            with tempfile.TemporaryDirectory() as folder:
                (path := Path(folder, "model.jsonl")).write_bytes(state["classifier_"])
                self.classifier_.import_(path)


def _texts(X: Any) -> list[Document]:
    if isinstance(X, str) or getattr(X, "ndim", 1) != 1:
        raise InputError("X must be a sequence of documents: one column, not a table or one text.")
    return list(X)
