"""Each library behind the same three calls, from raw text to labels."""

import asyncio
import os
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

import fasttext
import sqlalchemy as sa
from bornrule.sql import BornClassifierSQL
from common import Pairs
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sqlalchemy.ext.asyncio import create_async_engine

import sqlnb
from sqlnb.text.tokenizers import TOKENIZERS

_WORD = re.compile(r"\w\w+")  # CountVectorizer's


class Contender(Protocol):
    def train(self, examples: Pairs) -> None: ...
    def one_by_one(self, texts: list[str]) -> None: ...
    def batch(self, texts: list[str]) -> list[str | None]: ...


class Sqlnb:
    def __init__(self, url: sa.URL) -> None:
        self.nb = sqlnb.Classifier(url)

    def train(self, examples: Pairs) -> None:
        self.nb.train_many(examples)

    def one_by_one(self, texts: list[str]) -> None:
        for text in texts:
            self.nb.classify(text)

    def batch(self, texts: list[str]) -> list[str | None]:
        return [answer.label for answer in self.nb.classify_many(texts)]


class Cached(Sqlnb):
    def __init__(self, url: sa.URL) -> None:
        self.nb = sqlnb.Classifier(url, cache=True)


class AsyncSqlnb:
    def __init__(self, url: sa.URL) -> None:
        driver = "sqlite+aiosqlite" if url.drivername == "sqlite" else "postgresql+asyncpg"
        self.engine = create_async_engine(url.set(drivername=driver))
        self.nb = sqlnb.AsyncClassifier(self.engine)
        self.runner = asyncio.Runner()

    def train(self, examples: Pairs) -> None:
        self.runner.run(self.nb.train_many(examples))

    def one_by_one(self, texts: list[str]) -> None:
        async def each() -> None:
            for text in texts:
                await self.nb.classify(text)

        self.runner.run(each())

    def batch(self, texts: list[str]) -> list[str | None]:
        labels: list[str | None] = []

        async def every() -> None:
            labels.extend([answer.label async for answer in self.nb.classify_many(texts)])

        self.runner.run(every())
        return labels

    def close(self) -> None:
        self.runner.run(self.engine.dispose())
        self.runner.close()


class ScikitLearn:
    def train(self, examples: Pairs) -> None:
        self.pipeline = make_pipeline(CountVectorizer(), MultinomialNB())
        self.pipeline.fit(*zip(*examples, strict=True))

    def one_by_one(self, texts: list[str]) -> None:
        for text in texts:
            self.pipeline.predict_proba([text])

    def batch(self, texts: list[str]) -> list[str | None]:
        return list(self.pipeline.classes_[self.pipeline.predict_proba(texts).argmax(axis=1)])


class BornSql:
    def __init__(self, url: sa.URL) -> None:
        self.model = BornClassifierSQL(engine=sa.create_engine(url), type_class=sa.String)

    def train(self, examples: Pairs) -> None:
        self.model.fit([_bag(text) for text, _ in examples], [label for _, label in examples])
        self.model.deploy()

    def one_by_one(self, texts: list[str]) -> None:
        for text in texts:
            self.model.predict([_bag(text)])

    def batch(self, texts: list[str]) -> list[str | None]:
        return list(self.model.predict([_bag(text) for text in texts]))


def spaced(text: str) -> list[str]:
    """sqlnb's words, which also split Chinese, Japanese and Thai, for a fair rival."""
    return list(TOKENIZERS["words"].tokens(text))


class FastText:
    def __init__(self, split: Callable[[str], list[str]] | None = None) -> None:
        self.split = split or (lambda text: _WORD.findall(text.lower()))

    def _line(self, text: str) -> str:
        return " ".join(self.split(text)) + "\n"

    def train(self, examples: Pairs) -> None:
        with TemporaryDirectory() as folder:
            path = Path(folder, "train.txt")
            path.write_text(
                "".join(f"__label__{label} {self._line(text)}" for text, label in examples)
            )
            self.model = fasttext.train_supervised(
                str(path), epoch=25, lr=1, wordNgrams=2, dim=20, thread=os.cpu_count(), verbose=0
            )

    def one_by_one(self, texts: list[str]) -> None:
        for text in texts:
            self.model.predict([self._line(text).strip()])

    def batch(self, texts: list[str]) -> list[str | None]:
        answers, _ = self.model.predict([self._line(text).strip() for text in texts])
        return [answer[0].removeprefix("__label__") for answer in answers]


def _bag(text: str) -> dict[str, int]:
    return Counter(word[:64] for word in _WORD.findall(text.lower())) or {"": 1}
