import csv
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
import sqlalchemy as sa
from servers import free_port, program
from support import BASE, METHODS, ROOT, SQLNB, command, corpus, execute, stored
from typer.testing import CliRunner

import sqlnb
from sqlnb.cli import app

TICKETS = ROOT / "examples/tickets.csv"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "cwd").mkdir()
    monkeypatch.chdir(tmp_path / "cwd")


def run(*arguments, status=0, input=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), input=input, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def objects(*arguments, **options):
    return [json.loads(line) for line in run(*arguments, "--json", **options).stdout.splitlines()]


def write(name, examples):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *examples])
    return name


@pytest.fixture
def here(db, monkeypatch):
    monkeypatch.setenv("SQLNB_DB", db.replace("postgresql://", "postgres://"))
    return db


def test_train_and_classify(here):
    write("t.csv", [*BASE, ("more pills", " SPAM "), ("", "ham"), ("no label", "")])
    assert objects("train", "t.csv") == [
        {"learned": 3, "skipped": 2, "labels": {"SPAM": 2, "ham": 1}}
    ]
    assert run("classify", "pills", "zorp", "lunch").stdout == "SPAM\n\nham\n"
    assert run("classify", input="lunch\n\npills\n").stdout == "ham\n\nSPAM\n"
    assert run("classify", "--top", 2, "lunch").stdout.split("\t")[::2] == ["ham", "SPAM"]
    unsure = run("classify", "--top", 1, "--min-probability", 0.99, "lunch")
    assert unsure.stdout.startswith("\t\tham\t")
    assert "below the threshold" in unsure.stderr
    assert objects("classify", "lunch") == [sqlnb.Classifier(here).classify("lunch").as_dict()]


def test_every_way_in_and_out(here):
    run("train", "--label", "spam", input="cheap pills\nwin a prize\n")
    run("train", "--label", "ham", "--text", "lunch", "--id", 7, "--weight", 2)
    assert objects("labels") == [
        {"label": "ham", "documents": 2},
        {"label": "spam", "documents": 2},
    ]
    run("untrain", "--label", "spam", "--text", "win a prize")
    run("untrain", "--label", "spam", "--text", "win a prize", status=1)
    assert objects("forget", "--id", 7) == [{"forgotten": 1}]
    assert objects("info")[0]["labels"] == {"spam": 1}


def test_a_file_is_classified_row_by_row(here):
    run("train", write("t.csv", BASE))
    run(
        "classify",
        "--input",
        write("new.csv", [("=pills", "?"), ("zorp", "?")]),
        "--output",
        "out.jsonl",
    )
    rows = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
    assert [(row["text"], row["predicted_label"]) for row in rows] == [
        ("=pills", "spam"),
        ("zorp", None),
    ]
    assert [p["label"] for p in objects("classify", "--input", "new.csv")] == ["spam", None]
    assert "--input" in run("classify", "new.csv", status=1).stderr


def test_a_large_job_on_worker_processes_equals_the_library(here):
    examples = list(corpus(45_000, length=3))
    command("train", write("big.csv", examples))
    twin = sqlnb.Classifier(here, "twin")
    twin.train_many(examples)
    assert stored(here) == stored(here, "twin")
    rows = csv.DictReader(command("classify", "--input", "big.csv").stdout.splitlines())
    expected = [p.label for p in twin.classify_many(text for text, _ in examples)]
    assert [row["predicted_label"] for row in rows] == expected


def test_tables(here):
    execute(here, "CREATE TABLE t (id integer PRIMARY KEY, a text, b text, c text)")
    execute(
        here, "INSERT INTO t VALUES (1, 'x', 'X', NULL), (2, 'y', 'Y', NULL), (3, 'x', NULL, NULL)"
    )
    table = ("--table", "t", "--id-column", "id", "--text-column", "a")
    assert objects("sync", *table, "--label-column", "b")[0]["learned"] == 2
    assert objects("classify", *table, "--into", "c") == [{"filled": 3, "unanswered": 0}]
    assert "--table" in run("forget", "--id", 1).stderr
    assert objects("forget", "--id", 1, "--table", "t") == [{"forgotten": 1}]


def test_measuring():
    write("held.csv", corpus(400, seed=1))
    compared = objects("evaluate", "held.csv", "--folds", 2, "--compare", "--tokenizer", "words")
    assert len(compared) == 4
    assert not Path("sqlnb.db").exists()
    run("train", write("t.csv", corpus(200)))
    (found,) = objects("evaluate", "held.csv")
    assert f"{found['accuracy']:.1%}" in run("evaluate", "held.csv", "--report", "r.html").stdout
    assert "<svg" in Path("r.html").read_text("utf-8")
    assert "threshold" in run("calibrate", "held.csv", "--precision", 0.9).stdout
    assert "threshold" in run("info").stdout
    assert objects("explain", "w3 w6")[0]["labels"][0]["label"] == "label0"
    assert objects("explain", "--label", "label1", "--top", 2)[0]["tokens"][1]["share"] > 0.5


def test_looking_after_models(here):
    run("train", TICKETS)
    run("import", "--model", "copy", input=run("export").stdout)
    run("labels", "--model", "copy", "rename", "login", "access")
    assert "--yes" in run("labels", "drop", "billing", "--model", "copy", status=1).stderr
    run("labels", "drop", "billing", "--model", "copy", input="y\n")
    run("drop", input="n\n", status=1)
    run("method", "ratio")
    assert [(m["method"], m["labels"]) for m in objects("models")] == [
        ("balanced", 2),
        ("ratio", 3),
    ]
    run("drop", "--yes")
    assert "'copy'" in run("classify", "x", status=1).stderr
    run("check", "--model", "copy")
    execute(here, "UPDATE sqlnb_models SET vocabulary = 1")
    assert "vocabulary" in run("check", "--model", "copy", status=1).stdout


def test_users_text_is_printed_as_text():
    for label in ("[red]:smile:", "\x1b[2Jx\ny"):
        run("train", "--label", label, "--text", label)
    assert run("classify", "red", "y").stdout == "[red]:smile:\n\\x1b[2Jx\\ny\n"
    for arguments in (["info"], ["labels"], ["explain", "red y"], ["classify", "--json", "y"]):
        shown = run(*arguments).stdout
        assert "[red]:smile:" in shown
        assert "\x1b" not in shown


@pytest.mark.parametrize("method", METHODS)
def test_the_printed_statement_runs_in_the_databases_own_client(db, method):
    nb = sqlnb.Classifier(db, "O'Brien :document", method=method)
    nb.train_many(BASE)
    statement = run("sql", "cheap lunch offer", "--db", db, "--model", "O'Brien :document").stdout
    url = sa.make_url(db)
    client = ["sqlite3", url.database] if url.drivername == "sqlite" else ["psql", "-XAt", db]
    output = subprocess.check_output([program(client[0]), *client[1:]], input=statement, text=True)
    scores = {
        label: float(score)
        for label, score, *_ in (line.split("|") for line in output.splitlines())
    }
    assert scores == pytest.approx(nb.classify("cheap lunch offer").scores)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train", "missing.csv"], "missing.csv"),
        (["train", os.devnull], "no records"),
        (["train", TICKETS, "--db", "no/folder/x.db"], "folder"),
        (["train", TICKETS, "--db", TICKETS], "not a database"),
        (["classify", "x", "--db", TICKETS], "not a database"),
        (["classify", "x"], "no model 'default'"),
        (["sync", "--table", "t", "--text-column", "a", "--label-column", "b"], "no database"),
        (["models", "--db", f"postgres://u:s3cret@127.0.0.1:{free_port()}/x"], "server is running"),
        (["models", "--db", "postgres://u:s3cret@s3cret@127.0.0.1/x"], "percent-encoded"),
        (["models", "--db", "postgres://u:s3cret"], "URL"),
        (["info", "--db", "host=127.0.0.1 password=s3cret"], "URL"),
        (["info", "--db", " 'postgresql://u:s3cret@127.0.0.1/x'"], "URL"),
        (["info", "--db", "postgres//u:s3cret@127.0.0.1/x"], "URL"),
        (["train", TICKETS, "--db", "sqlite:///x.db?mode=ro"], "uri=true"),
        (["info", "--db", "mysql://u:s3cret@127.0.0.1/x"], "not mysql"),
    ],
)
def test_a_failure_is_one_message_and_leaves_no_file(arguments, cause):
    result = run(*arguments, status=1)
    assert cause in result.stderr.splitlines()[-1]
    assert "s3cret" not in result.output
    assert (result.stdout, list(Path().iterdir())) == ("", [])


@pytest.mark.parametrize(
    "arguments",
    [
        "train --text x",
        "train x --tokenizer y",
        "classify x --output y.csv",
        "classify --table t",
        "forget",
        "evaluate x --compare",
    ],
)
def test_wrong_usage_has_its_own_status(arguments):
    assert "Usage" in run(*arguments.split(), status=2).stderr


@pytest.mark.parametrize(
    "content", ["", '{"text": "a", "label": "b"}\n' * 25_000 + "{broken\n"], ids=["empty", "broken"]
)
def test_replace_keeps_the_old_model_when_the_file_is_no_good(base, here, content):
    before = stored(here)
    Path("bad.jsonl").write_text(content)
    failure = command("train", "bad.jsonl", "--replace", status=1).stderr
    assert ("25001" in failure.replace(",", "")) == bool(content)
    assert stored(here) == before


def test_lines_are_answered_as_they_arrive_and_a_closed_pipe_ends_quietly():
    run("train", TICKETS)
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*SQLNB, "classify"], text=True, **pipes) as process:
        print("my parcel", file=process.stdin, flush=True)
        assert process.stdout.readline() == "delivery\n"
        process.stdout.close()
        print("my password", file=process.stdin, flush=True)
        assert (process.wait(30), process.stderr.read()) == (0, "")


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = pty.openpty()
    subprocess.run(
        [*SQLNB, "train", TICKETS], stderr=theirs, check=True, env=os.environ | {"TERM": "xterm"}
    )
    assert b"42 documents" in os.read(ours, 1 << 16)


def test_a_missing_driver_says_what_to_install():
    without = "import sys; sys.modules['psycopg'] = None; from sqlnb.__main__ import main; main()"
    arguments = [sys.executable, "-c", without, "models", "--db", "postgresql://127.0.0.1/x"]
    assert ".[postgres]" in subprocess.run(arguments, capture_output=True, text=True).stderr


def test_ten_times_the_documents_take_about_the_same_memory(here):
    # Asked of a small process in between, since a child's peak starts at its parent's size.
    measure = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
    peaks = []
    for size in (20_000, 200_000):
        lines = "".join(f"word{n} and word{n + 1}\n" for n in range(size))
        arguments = [sys.executable, "-c", measure, *SQLNB, "train", "--label", "x", "--replace"]
        peaks.append(int(subprocess.check_output(arguments, input=lines, text=True)))
    assert peaks[1] < 1.5 * peaks[0]
