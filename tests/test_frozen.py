"""What any released version stored must open whole, with the scores that it gave."""

import io
import json
import shutil

import pytest
import sqlalchemy as sa
from freeze import TEXTS, answers
from support import ROOT, assert_same, execute, run_script

import sqlnb

pytestmark = pytest.mark.parametrize(
    "folder", sorted(ROOT.glob("tests/frozen/*")), ids=lambda p: p.name
)


def recorded_in(folder):
    return json.loads((folder / "answers.json").read_text("utf-8"))


def assert_answers(db, model, recorded):
    methods = {case.partition(":")[0] for case in recorded}
    expected = {case: pytest.approx(numbers, abs=1e-6) for case, numbers in recorded.items()}
    assert answers(db, model, methods) == expected


def assert_it_learns(db, model):
    nb = sqlnb.Classifier(db, model)
    nb.train("it still learns", "new", id=1)
    assert (nb.forget(before="2026-01-03", source="t"), nb.check()) == (1, [])
    assert "é" not in nb.labels()


@pytest.fixture
def restored(db, engine, folder):
    if engine.name == "sqlite":
        shutil.copy(folder / "models.sqlite", sa.make_url(db).database)
    else:
        run_script(engine, (folder / "models.sql").read_text("utf-8"))
    return db


def test_a_stored_database_before_and_after_upgrading(restored, folder):
    for model, recorded in recorded_in(folder).items():
        assert_answers(restored, model, recorded)
    sqlnb.upgrade(restored)
    for model, recorded in recorded_in(folder).items():
        assert_answers(restored, model, recorded)
    for model in recorded_in(folder):
        assert_it_learns(restored, model)


def test_every_read_works_on_the_tables_as_they_are(restored, folder):
    revision = execute(restored, "SELECT version_num FROM sqlnb_version")
    nb, cached = (sqlnb.Classifier(restored, "pairs", cache=cache) for cache in (False, True))
    expected = nb.classify(TEXTS[0])
    for found in (cached.classify(TEXTS[0]), *nb.classify_many([TEXTS[0]] * 9)):
        assert_same(found, expected)
    assert_same(nb.explain(TEXTS[0]).prediction, expected)
    assert sqlnb.Classifier(restored, "pairs", method="adaptive").classify(TEXTS[0]).label
    assert (nb.check(), nb.info().documents_by_id, len(nb.explain_label("é", top=2))) == ([], 2, 2)
    nb.export(exported := io.BytesIO())
    assert execute(restored, "SELECT version_num FROM sqlnb_version") == revision

    sqlnb.upgrade(restored)  # beside classifiers that are running
    nb.import_(io.BytesIO(exported.getvalue()), replace=True)
    nb.train(TEXTS[0], "new", weight=50)
    assert nb.classify(TEXTS[0]).label == cached.classify(TEXTS[0]).label == "new"


def test_an_export(db, folder):
    for path in folder.glob("*.jsonl"):
        sqlnb.Classifier(db, path.stem).import_(path)
        assert_answers(db, path.stem, recorded_in(folder)[path.stem])
        assert_it_learns(db, path.stem)
