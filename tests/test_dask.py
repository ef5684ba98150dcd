"""On a real local cluster of worker processes."""

import os
import signal

import dask.bag
import dask.dataframe
import pandas as pd
import pytest
from distributed import Client
from support import corpus, stored

import sqlnb
import sqlnb.dask

EXAMPLES = [(*e, n % 50) if n % 3 else e for n, e in enumerate(corpus(600))]


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        yield


def test_a_killed_worker_changes_no_count(nb, db, tmp_path):
    def die_once(example):
        if example == EXAMPLES[400] and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return example

    trained = sqlnb.dask.train(nb, dask.bag.from_sequence(EXAMPLES, npartitions=12).map(die_once))
    assert (tmp_path / "died").exists()
    assert trained == sqlnb.Classifier(db, "twin").train_many(EXAMPLES)
    assert stored(db) == stored(db, "twin")


def test_dataframes_and_bags_are_classified_in_order(nb):
    texts = [text for text, *_ in EXAMPLES[:60]]
    frame = pd.DataFrame({"body": [*texts, None, "x"], "team": [*[1.0, 2.0] * 30, 1.0, None]})
    frame = dask.dataframe.from_pandas(frame, npartitions=3)
    trained = sqlnb.dask.train(nb, frame, text="body", label="team")
    assert (trained.labels, trained.skipped) == ({"1": 30, "2": 30}, 2)
    expected = [p.label for p in nb.classify_many(texts)]
    labelled = sqlnb.dask.classify(nb, frame, text="body").compute()
    assert labelled["predicted_label"].fillna("none").tolist() == [*expected, "none", "none"]
    bag = sqlnb.dask.classify(nb, dask.bag.from_sequence(texts, npartitions=2))
    assert [p.label for p in bag.compute()] == expected


def test_a_tally_too_large_for_one_statement_is_written_in_pieces():
    wide = [({f"{label}{n}": 1 for n in range(400_000)}, label) for label in "ab"]
    nb = sqlnb.Classifier(":memory:")
    sqlnb.dask.train(nb, dask.bag.from_sequence([*wide, ({"c": 1}, "c", 1)], npartitions=1))
    assert (nb.labels(), nb.info().vocabulary) == ({"a": 1, "b": 1, "c": 1}, 800_001)


def test_lists_that_dask_turned_into_text_make_no_labels(sqlite):
    nb = sqlnb.Classifier(sqlite, multilabel=True)
    table = pd.DataFrame({"text": ["a", "b", "c"], "label": [["x", "z"], ["x"], []]})
    with pytest.raises(sqlnb.InputError, match="convert-string"):
        sqlnb.dask.train(nb, dask.dataframe.from_pandas(table, npartitions=2))
    with dask.config.set({"dataframe.convert-string": False}):
        sqlnb.dask.train(nb, dask.dataframe.from_pandas(table, npartitions=2))
    assert nb.labels() == {"x": 2, "z": 1}
