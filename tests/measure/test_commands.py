import csv
import json
from pathlib import Path

import pytest
from made_up import prose, with_ids
from support import command
from typer.testing import CliRunner

from sqlnb.cli import app

CLEAR = prose(300, 1, bias=0.9)
WRONG = {17: "label9", 101: "label9", 230: "label9"}


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [(text, WRONG.get(id, label), f"t{id}") for text, label, id in with_ids(CLEAR)]
    with Path("t.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label", "ticket"), *rows])


def run(line, status=0, **options):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


def listed():
    return list(csv.DictReader(Path("m.csv").read_text("utf-8-sig").splitlines()))


@pytest.mark.parametrize("how", ["--folds 3", ""])
def test_wrong_labels_head_the_list_of_mistakes_with_their_lines(how):
    run("train t.csv")
    found = json.loads(
        run(f"evaluate t.csv {how} --mistakes m.csv --id-column ticket --json").stdout
    )
    rows = listed()
    assert len(rows) == round((found["coverage"] - found["accuracy"]) * 300)
    assert [float(r["probability"]) for r in rows] == sorted(
        (float(r["probability"]) for r in rows), reverse=True
    )
    assert {(r["file"], r["line"], r["id"], r["text"]) for r in rows if r["label"] == "label9"} == {
        ("t.csv", str(id + 2), f"t{id}", CLEAR[id][0]) for id in WRONG
    }
    assert rows[0]["label"] == "label9"


def test_with_no_file_the_stored_documents_are_used():
    run("train t.csv --id-column ticket --source desk")
    assert "scored as if it had not" in run("evaluate --mistakes m.csv").stderr
    assert ("desk", "t17") in {(row["source"], row["id"]) for row in listed()}
    assert "At the stored threshold" in command("calibrate", "--precision", 0.9).stdout
    piped = "\n".join(Path("t.csv").read_text("utf-8").splitlines()[:11])
    for result in (run("evaluate --json", input=piped), command("evaluate", "--json", input=piped)):
        assert json.loads(result.stdout)["documents"] == 10


def test_training_says_where_the_precision_stands():
    assert "the threshold is" in run("train t.csv --precision 0.9").stderr
    assert "cannot yet show that 99.9%" in run("train t.csv --replace --precision 0.999").stderr
    assert run("classify --json", input=CLEAR[0][0]).stdout.count('"unsure"') == 1


def test_the_list_is_not_written_over_an_input_nor_left_by_a_failure():
    before = Path("t.csv").read_bytes()
    run("evaluate t.csv --folds 2 --mistakes ./t.csv", status=2)
    run("evaluate t.csv --mistakes m.csv", status=1)  # there is no model
    assert [path.name for path in Path().iterdir()] == ["t.csv"]
    assert Path("t.csv").read_bytes() == before


def test_tags_are_read_as_the_model_takes_them():
    Path("tags.csv").write_text("text,tags\n" + "vat bill,tax|bill\nhello there,hi\n" * 9, "utf-8")
    assert "micro F1" in run("evaluate tags.csv --folds 2 --multilabel").stdout
    run("train tags.csv --multilabel")
    assert list(json.loads(run("evaluate tags.csv --json").stdout)["labels"]) == [
        "bill",
        "hi",
        "tax",
    ]
