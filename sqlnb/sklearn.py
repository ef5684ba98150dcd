"""A scikit-learn estimator, for its model selection tools. Needs the `sklearn` extra."""

import io
from collections.abc import Iterable
from typing import Any, Self

from sqlnb.classifier import Classifier
from sqlnb.errors import Error, InputError
from sqlnb.methods import DEFAULT_METHOD
from sqlnb.text.record import Document
from sqlnb.text.tokenizers import DEFAULT_TOKENIZER
from sqlnb.values import as_text

try:
    import numpy as np
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.validation import check_is_fitted
except ImportError as error:
    raise Error('The estimator needs the "sklearn" extra: pip install ".[sklearn]".') from error


class SqlnbClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Takes texts, records or token mappings as X. Each fit gets a database of its own, in memory.

    y holds a label for each document, or for tags a row of 0 and 1 with a column for each tag.

    >>> SqlnbClassifier().fit(["cheap pills", "team lunch"], [1, 0]).predict(["pills"]).tolist()
    [1]
    """

    classifier_: Classifier

    def __init__(
        self, tokenizer: str = DEFAULT_TOKENIZER.name, method: str = DEFAULT_METHOD
    ) -> None:
        self.tokenizer = tokenizer
        self.method = method

    def fit(self, X: Iterable[Document], y: Iterable[Any]) -> Self:
        if hasattr(self, "classifier_"):
            del self.classifier_
        return self.partial_fit(X, y)

    def partial_fit(self, X: Iterable[Document], y: Iterable[Any], classes: Any = None) -> Self:
        texts, labels = _texts(X), _targets(y)
        if len(labels) != len(texts):
            raise InputError("y must hold one label, or one row of tags, for each document of X.")
        if not hasattr(self, "classifier_"):
            self.multilabel_ = labels.ndim == 2
            self.classifier_ = Classifier(
                ":memory:",
                tokenizer=self.tokenizer,
                method=self.method,
                multilabel=self.multilabel_,
            )
            self.classes_ = np.arange(labels.shape[1]) if self.multilabel_ else labels[:0]
        if labels.shape[1:] != ((len(self.classes_),) if self.multilabel_ else ()):
            raise InputError("y must have the columns that it had in the first fit.")
        if self.multilabel_:
            names: Iterable[Any] = (list(map(str, row.nonzero()[0])) for row in labels)
        else:
            seen = [self.classes_, labels, labels if classes is None else list(classes)]
            self.classes_ = np.unique(np.concatenate(seen))
            names = map(as_text, labels.astype(self.classes_.dtype).tolist())
        self.classifier_.train_many(zip(texts, names, strict=True))
        if self.classifier_.settings() is None:
            del self.classifier_
            raise InputError("There is nothing to learn: no document of X has any tokens.")
        return self

    def predict_proba(self, X: Iterable[Document]) -> Any:
        """Where there is no evidence, the labels' shares of the training documents."""
        check_is_fitted(self, "classifier_")
        names, sizes = list(map(as_text, self.classes_.tolist())), self.classifier_.labels()
        total = self.classifier_.info().documents if self.multilabel_ else sum(sizes.values())
        prior = {name: size / total for name, size in sizes.items()}
        answers = (p.probabilities or prior for p in self.classifier_.classify_many(_texts(X)))
        rows = np.array([[answer.get(name, 0) for name in names] for answer in answers], float)
        return rows.reshape(-1, len(names))

    def predict(self, X: Iterable[Document]) -> Any:
        check_is_fitted(self, "classifier_")
        if self.multilabel_:
            given = (answer.labels for answer in self.classifier_.classify_many(_texts(X)))
            rows = np.array([[str(tag) in tags for tag in self.classes_] for tags in given], int)
            return rows.reshape(-1, len(self.classes_))
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "classifier_" in state:
            self.classifier_.export(exported := io.BytesIO())
            state["classifier_"] = exported.getvalue()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"multilabel_": False} | state if "classifier_" in state else state)
        if "classifier_" in state:
            self.classifier_ = Classifier(":memory:")
            self.classifier_.import_(io.BytesIO(state["classifier_"]))


def _texts(X: Any) -> list[Document]:
    if isinstance(X, str) or getattr(X, "ndim", 1) != 1:
        raise InputError("X must be a sequence of documents: one column, not a table or one text.")
    return list(X)


def _targets(y: Any) -> Any:
    try:
        labels = np.asarray(y.toarray() if hasattr(y, "toarray") else y)
    except ValueError:  # lists of different lengths
        labels = np.empty(())
    is_tags = labels.ndim == 2 and labels.shape[1] > 1 and np.isin(labels, (0, 1)).all()
    if labels.ndim != 1 and not is_tags:
        raise InputError(
            "y must hold one label for each document of X. For several, give a row of 0 and 1 "
            "for each, as MultiLabelBinarizer makes."
        )
    if not is_tags and not all(map(as_text, labels.tolist())):
        raise InputError("y lacks the label of a document; leave such documents out.")
    return labels
