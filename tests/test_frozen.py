"""What any released version stored must open whole, with the scores that it gave."""

import json
import shutil

import pytest
import sqlalchemy as sa
from freeze import answers
from support import ROOT, run_script

import sqlnb

pytestmark = pytest.mark.parametrize(
    "folder", sorted(ROOT.glob("tests/frozen/*")), ids=lambda p: p.name
)


def assert_whole(db, folder, models):
    recorded = json.loads((folder / "answers.json").read_text("utf-8"))
    for model in models:
        expected = {
            case: pytest.approx(numbers, abs=1e-6) for case, numbers in recorded[model].items()
        }
        assert answers(db, model) == expected
        nb = sqlnb.Classifier(db, model)
        nb.train("it still learns", "new", id=1)
        assert (nb.forget(before="2026-01-03", source="t"), nb.check()) == (1, [])
        assert "é" not in nb.labels()


def test_a_stored_database(db, engine, folder):
    if engine.name == "sqlite":
        shutil.copy(folder / "models.sqlite", sa.make_url(db).database)
    else:
        run_script(engine, (folder / "models.sql").read_text("utf-8"))
    sqlnb.upgrade(db)
    assert_whole(db, folder, ["pairs", "words", "masked", "mecab"])


def test_an_export(db, folder):
    sqlnb.Classifier(db, "pairs").import_(folder / "pairs.jsonl")
    assert_whole(db, folder, ["pairs"])
