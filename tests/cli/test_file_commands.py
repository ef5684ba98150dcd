"""Fields, several labels and runners-up through the commands, and failures of the streams."""

import csv
import json
import shlex
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
from support import ROOT, SQLNB, stored
from typer.testing import CliRunner

import sqlnb
from sqlnb.cli import app
from sqlnb.cli.layout import input_paths

BANK = "Payee;Amount;Category\n" + "SHELL;-60,00;fuel\nSHELL;-4,20;snacks\nACME;1.500;pay\n" * 3
TAGS = 'text,tags\npay the invoice,invoice\ntax invoice,"invoice,tax"\ntax due,tax\nhello there,\n'


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line, status=0, input=None):
    result = CliRunner().invoke(app, shlex.split(line), input=input, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def rows(line, input):
    return list(csv.DictReader(run(f"classify --input - {line}", input=input).stdout.splitlines()))


def test_fields_are_learned_as_the_library_learns_them_and_found_by_name(db, monkeypatch):
    monkeypatch.setenv("SQLNB_DB", db)
    run("train --field-column amount", input=BANK)
    amounts = [("SHELL", -60, "fuel"), ("SHELL", -4.2, "snacks"), ("ACME", 1500, "pay")] * 3
    records = ((sqlnb.Record(text, Amount=amount), label) for text, amount, label in amounts)
    sqlnb.Classifier(db, "twin").train_many(records)
    assert stored(db) == stored(db, "twin")

    assert run("classify SHELL --field amount=-58").stdout == "fuel\n"
    assert run("classify --field amount=-4", input="SHELL\n").stdout == "snacks\n"
    assert (
        json.loads(run("explain SHELL --field amount=-4 --json").stdout)["labels"][0]["label"]
        == "snacks"
    )
    assert "-58" in run("sql SHELL --field amount=-58").stdout
    found = rows("", "payee,AMOUNT\nSHELL,-3.90\nSHELL,-61\n")
    assert [row["predicted_label"] for row in found] == ["snacks", "fuel"]
    run("train", input=BANK)
    run("untrain", input=BANK)
    run("train --text Q8 --field amount=-50 --label fuel")
    run("untrain --text Q8 --field amount=-50 --label fuel")
    assert stored(db) == stored(db, "twin")


@pytest.mark.parametrize(
    "line",
    [
        "classify SHELL",
        "classify SHELL --field amuont=3",
        "classify --input -",
        "explain SHELL",
        "train",
        "untrain",
        "train --text SHELL --label fuel",
    ],
)
def test_a_missing_field_is_named(line):
    run("train --field-column amount", input=BANK)
    assert "'Amount'" in run(line, input="payee,category\nSHELL,fuel\n", status=1).stderr


def test_replacing_a_model_drops_its_fields():
    run("train --field-column amount", input=BANK)
    run("train --replace", input="payee,category\nSHELL,fuel\nACME,pay\n")
    assert run("classify SHELL").stdout == "fuel\n"


def test_several_labels(db, monkeypatch):
    monkeypatch.setenv("SQLNB_DB", db)
    assert "--multilabel" in run("train --text a --label b --label c", status=1).stderr
    run("train --multilabel --weight 5", input=TAGS)
    run("train --text 'tax invoice' --label tax --label invoice")
    run("train --text hello --label ''")
    assert sqlnb.Classifier(db).labels() == {"invoice": 11, "tax": 11}
    both, none = run("classify 'tax invoice' hello").stdout.splitlines()
    assert (sorted(both.split("\t")), none) == (["invoice", "tax"], "")
    found = rows("", "text\ntax invoice\nhello\n")
    assert [row["predicted_labels"] for row in found] == [both.replace("\t", "|"), ""]
    line = run("classify --input -", input='{"text": "tax due"}').stdout
    assert json.loads(line)["predicted_labels"] == ["tax"]
    assert run("filter", input="\nhello").stdout.startswith("X-Sqlnb: none; ")


def test_runners_up_are_columns_also_where_there_is_no_answer():
    run(f"train {ROOT / 'examples/tickets.csv'}")
    unsure, unknown = rows("--top 99 --min-probability 1", "text\nmy parcel\nzzz\n")
    ranked = sqlnb.Classifier("sqlnb.db").classify("my parcel").probabilities
    cells = [str(cell) for label, p in ranked.items() for cell in (label, round(p, 4))]
    assert list(unsure.values()) == ["my parcel", "", cells[1], *cells]
    assert list(unknown.values()) == ["zzz", *[""] * 8]


def test_a_file_with_no_labels_fails_and_an_empty_pipe_does_not():
    assert "2 with no label" in run("train", input="text,label\na,\nb,\n", status=1).stderr
    assert not Path("sqlnb.db").exists()
    run("train --label x", input="")


def test_a_base_is_stored_by_train_or_given_to_classify():
    run(f"train {ROOT / 'examples/tickets.csv'} --model starter")
    run("train --text hello --label greeting --base starter")
    assert run("classify 'my parcel'").stdout == "delivery\n"
    assert run("classify 'my parcel' --model new --base starter").stdout == "delivery\n"


def test_skipped_records_are_reported():
    lines = (json.dumps({"text": "a", "label": "b", "answer": a}) for a in ("accept", "reject"))
    assert "skipped 1 not accepted" in run("train", input="\n".join(lines)).stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{} train --label a --text b >&-", "Standard output is closed"),
        ("ulimit -f 1; yes | head -c 3000000 | {} train --label a", "temporary file"),
    ],
)
def test_a_stream_that_fails_is_named(line, cause):
    done = subprocess.run(
        line.format(shlex.join(SQLNB)), shell=True, capture_output=True, text=True
    )
    assert (done.returncode, cause in done.stderr, done.stderr.count("\n")) == (1, True, 1)


def test_windows_expands_file_patterns_and_nothing_else(monkeypatch):
    # As the command line library does on Windows, unless it is told not to.
    code = """import os, sqlnb.cli, sqlnb.__main__, types, typer.core
typer.core.os = types.SimpleNamespace(**vars(os) | {"name": "nt"})
sqlnb.__main__.main()"""
    arguments = ["train", "--text", "a", "--label", "$HOME"]
    subprocess.run([sys.executable, "-c", code, *arguments], check=True)
    assert sqlnb.Classifier("sqlnb.db").labels() == {"$HOME": 1}
    for name in "a.txt", "b.txt":
        Path(name).write_text("hello")
    with monkeypatch.context() as windows:
        windows.setattr(sys, "platform", "win32")
        assert input_paths(["*.txt", "-"]) == ["a.txt", "b.txt", "-"]


@pytest.mark.parametrize(
    "code",
    [
        "import sqlnb; sqlnb.Classifier",
        "from sqlnb.cli import app; app(['classify', 'a'], standalone_mode=False)",
    ],
)
def test_no_file_reader_is_loaded_without_a_file(code):
    run("train --text a --label b")
    shown = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    )
    assert [
        name for name in shown.split() if name.startswith(("sqlnb.formats.read", "chardet"))
    ] == []


def test_a_file_with_no_text_at_all_is_refused():
    Path("a.csv").write_text("text,label\n,a\n ,b\n")
    assert "2 with no text. Choose with --text-column" in run("train a.csv", status=1).stderr


@pytest.mark.parametrize("options", ["--top 2", "--top 2 --json", "--top 2 --input -"])
def test_answers_that_have_been_shown_are_let_go(options):
    sqlnb.Classifier("sqlnb.db").train_many((f"word{n}", f"label{n}") for n in range(500))
    run(f"classify {options}", input="word1\n" * 200)  # loads the modules
    tracemalloc.start()
    try:
        run(f"classify {options}", input="word1\n" * 200)
        assert tracemalloc.get_traced_memory()[1] < 7_000_000
    finally:
        tracemalloc.stop()


def test_a_whole_source_is_forgotten_once_confirmed():
    for source in "ab":
        run(f"train --text hello --label x --id 1 --source {source}")
    assert "--yes" in run("forget --source a", status=1).stderr
    assert run("forget --source a --yes").stdout == "Forgot 1 document.\n"
    assert sqlnb.Classifier("sqlnb.db").labels() == {"x": 1}
