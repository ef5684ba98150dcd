"""Fields, tags, `adaptive`, `semantic`, a base, a precision and the cache, through every front."""

import asyncio
import csv
import io
import json
from concurrent.futures import ProcessPoolExecutor

import dask.dataframe
import pandas as pd
import pytest
import sqlalchemy as sa
from sqlalchemy.ext.asyncio import create_async_engine
from sqlalchemy.orm import DeclarativeBase, Session
from support import assert_same, async_url, command, corpus, execute, stored, tagged

import sqlnb
import sqlnb.dask
from sqlnb import Record
from sqlnb.predict import answers

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")  # NumPy's, of a NaN

PRECISION = 0.7


def examples(size, multilabel, seed):
    made = tagged(size, seed=seed) if multilabel else corpus(size, seed=seed, length=20)
    return [
        (Record(text, amount=10 ** (ord(label[-1][-1]) % 3) if label else 0), label, id)
        for id, (text, label) in enumerate(made, 1)
    ]


class Tenant:
    """A young model with every feature on, trained the plain way, for other fronts to equal."""

    def __init__(self, db, multilabel, tokenizer):
        self.db, self.multilabel = db, multilabel
        self.settings = {"tokenizer": tokenizer, "method": "adaptive", "multilabel": multilabel}
        self.settings["base"] = "starter"
        starter = sqlnb.Classifier(db, "starter", multilabel=multilabel)
        starter.train_many(examples(120, multilabel, 1), precision=PRECISION)
        self.examples, self.nb = examples(80, multilabel, 2), self.open("acme")
        self.nb.train_many(self.examples, source="items", precision=PRECISION)
        self.asked = [document for document, *_ in examples(10, multilabel, 3)]
        self.expected = list(map(sqlnb.Classifier(db, "acme").classify, self.asked))
        assert any(answer.label for answer in self.expected)

    def open(self, name):
        return sqlnb.Classifier(self.db, name, cache=True, **self.settings)

    def assert_answers(self, found):
        for one, other in zip(found, self.expected, strict=True):
            assert_same(one, other)

    def assert_learned(self, name):
        assert stored(self.db, name) == stored(self.db, "acme")
        other = self.open(name)
        assert other.settings() == self.nb.settings() and other.check() == []
        assert other.info().calibration["adaptive"]["precision"] == PRECISION


@pytest.fixture(params=[(False, "semantic"), (True, "standard")], ids=["semantic", "tags"])
def tenant(db, request):
    return Tenant(db, *request.param)


def test_the_library(tenant, monkeypatch):
    nb = tenant.nb
    tenant.assert_answers(map(nb.classify, tenant.asked))
    tenant.assert_answers(nb.explain(document).prediction for document in tenant.asked)
    monkeypatch.setattr(answers, "_BATCH_DOCUMENTS", 4)  # so that the workers get some
    with ProcessPoolExecutor(1) as pool:
        tenant.assert_answers(nb.classify_many(tenant.asked, executor=pool))
    nb.export(file := io.BytesIO())
    (copy := tenant.open("copy")).import_(file)
    tenant.assert_answers(copy.classify_many(tenant.asked))
    assert nb.evaluate().documents == nb.evaluate(tenant.examples).documents == 80

    first, second, third, *_ = nb.labels()
    nb.train(*tenant.examples[0][:2])
    nb.untrain(*tenant.examples[0][:2])
    assert stored(tenant.db, "acme") == stored(tenant.db, "copy")
    nb.rename_label(first, second)
    nb.drop_label(third)
    assert not {first, third} & nb.classify(tenant.asked[0]).scores.keys() and nb.check() == []
    nb.forget(source="items")
    starter = sqlnb.Classifier(tenant.db, "starter")
    assert_same(nb.classify(tenant.asked[0]), starter.classify(tenant.asked[0]))


def test_async(tenant):
    engine = create_async_engine(async_url(tenant.db, "asyncpg"), poolclass=sa.NullPool)
    nb = sqlnb.AsyncClassifier(engine, "async", cache=True, **tenant.settings)

    async def main():
        await nb.train_many(tenant.examples, source="items", precision=PRECISION)
        tenant.assert_answers(await nb.classify_many(tenant.asked))
        assert_same(await nb.classify(tenant.asked[0]), tenant.expected[0])
        assert (await nb.explain(tenant.asked[0])).base_share > 0
        assert (await nb.evaluate()).documents == 80

    asyncio.run(main())
    tenant.assert_learned("async")


def test_tracking_and_tables(tenant, engine):
    class Base(DeclarativeBase):
        pass

    class Item(Base):
        __tablename__ = "items"
        id = sa.Column(sa.Integer, primary_key=True)
        body, amount = sa.Column(sa.Text), sa.Column(sa.Integer)
        label = sa.Column(sa.JSON(none_as_null=True) if tenant.multilabel else sa.Text)
        guess = sa.Column(sa.Text)

    Base.metadata.create_all(engine)
    columns = {"text": "body", "label": "label", "fields": ["amount"], "precision": PRECISION}
    tracker = sqlnb.track(Item, model="tracked", **columns, **tenant.settings)
    with Session(engine) as session:
        for document, label, id in tenant.examples:
            session.add(Item(id=id, body=document.text, label=label, **document.fields))
        session.commit()
        document = tenant.asked[0]
        found = tracker.classify(session, Item(body=document.text, **document.fields))
        assert_same(found, tenant.open("tracked").classify(document))
    tenant.assert_learned("tracked")
    tenant.open("synced").sync("items", **columns)
    tenant.assert_learned("synced")

    tenant.nb.classify_table("items", text="body", into="guess")
    guesses = [guess for (guess,) in execute(tenant.db, "SELECT guess FROM items ORDER BY id")]
    for guess, (document, *_) in list(zip(guesses, tenant.examples, strict=True))[:10]:
        answer = tenant.nb.classify(document)
        if tenant.multilabel and not answer.reason:
            assert json.loads(guess) == answer.labels
        else:
            assert guess == answer.label


def frame_of(documents, **columns):
    rows = [{"text": document.text, **document.fields} for document in documents]
    return dask.dataframe.from_pandas(pd.DataFrame(rows).assign(**columns), npartitions=2)


def test_dask(tenant):
    documents, labels, ids = zip(*tenant.examples, strict=True)
    labels = list(map(json.dumps, labels)) if tenant.multilabel else labels
    how = {"id": "id", "fields": ["amount"], "source": "items", "precision": PRECISION}
    with dask.config.set(scheduler="synchronous"):
        sqlnb.dask.train(tenant.open("dask"), frame_of(documents, label=labels, id=ids), **how)
        found = sqlnb.dask.classify(tenant.nb, frame_of(tenant.asked)).compute()
    tenant.assert_learned("dask")
    assert list(found.probability) == pytest.approx([a.probability for a in tenant.expected])


@pytest.mark.parametrize("has_learned", [False, True])
def test_a_young_model_reads_documents_as_its_base_needs(sqlite, tmp_path, has_learned):
    learned = examples(40, True, 1)
    sqlnb.Classifier(sqlite, "starter", multilabel=True).train_many(learned)
    nb = sqlnb.Classifier(sqlite, "acme", base="starter", multilabel=has_learned or None)
    if has_learned:
        nb.train("no fields", ["own"])
    documents = [document for document, *_ in learned[:5]]
    expected = [nb.classify(document).labels for document in documents]
    assert any(expected)
    with dask.config.set(scheduler="synchronous"):
        found = sqlnb.dask.classify(nb, frame_of(documents)).compute()
    assert list(found.predicted_label) == expected
    with (path := tmp_path / "new.csv").open("w", newline="") as file:
        rows = [(d.text, d.fields["amount"], json.dumps(tags)) for d, tags, _ in learned[:5]]
        csv.writer(file).writerows([("text", "amount", "label"), *rows])
    options = ["--db", sqlite, "--model", "acme", "--base", "starter", "--json"]
    lines = command("classify", *options, "--input", path).stdout.splitlines()
    assert [json.loads(line)["labels"] for line in lines] == expected
    assert json.loads(command("evaluate", *options, path).stdout)["documents"] == 5
