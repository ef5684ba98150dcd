"""Mail through the commands, and through a real procmail with the manual's recipe."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from servers import program
from support import ROOT, SQLNB, stored
from typer.testing import CliRunner

import sqlnb
from sqlnb.cli import app

SPAM = (
    b"From: a@shop.example\nSubject: pills\nX-Note: lunch friday team\n\ncheap pills \xff offer\n"
)
HAM = b"From: b@example.org\nSubject: lunch\n\nteam lunch friday\n"


def run(*arguments, status=0, input=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), input=input, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture
def taught(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SQLNB_DB", str(tmp_path / "mail.db"))
    run("train", "--label", "spam", "--weight", 5, input=SPAM)
    run("train", "--label", "ham", "--weight", 5, input=HAM)
    return f"sqlite:///{tmp_path / 'mail.db'}"


@pytest.mark.parametrize("fields", [[], ["--field-column", "domain"]])
def test_every_command_sees_the_same_message(db, tmp_path, monkeypatch, fields):
    monkeypatch.setenv("SQLNB_DB", db)
    for label, message in ("ham", HAM), ("spam", SPAM):
        (path := tmp_path / "a.eml").write_bytes(message)
        run("train", "--label", label, *fields, input=message)
        run("train", "--label", label, *fields, path, "--model", "files")
    assert stored(db) == stored(db, "files")
    answer = json.loads(run("classify", "--json", "--input", path).stdout)
    piped = json.loads(run("classify", "--json", input=SPAM).stdout)
    assert (piped["scores"], piped["known"]) == (pytest.approx(answer["scores"]), answer["known"])
    explained = json.loads(run("explain", "--json", input=SPAM).stdout)["labels"][0]
    assert explained["score"] == pytest.approx(answer["scores"]["spam"])
    header = f"X-Sqlnb: spam; probability={answer['probability']:.2f}\n".encode()
    assert run("filter", input=b"X-Sqlnb: ham\n" + SPAM).stdout_bytes == header + SPAM


def test_a_piped_mailbox_has_an_answer_a_message(taught):
    mailbox = b"".join(b"From a Tue Mar 31 09:30:00 2026\n%b\n" % each for each in (SPAM, HAM))
    assert run("classify", input=mailbox).stdout == "spam\nham\n"
    assert "several messages" in run("explain", input=mailbox, status=1).stderr


def test_no_answer_is_unsure(taught):
    assert run("filter", input=b"\n\nzzz").stdout.startswith("X-Sqlnb: unsure; probability=0.00; r")
    message = b"Subject: pills lunch\n\n"
    assert run("filter", "--min-probability", 1, input=message).stdout.startswith("X-Sqlnb: unsure")


@pytest.mark.parametrize(
    "arguments", ["--model none", "--db no/such.db", "--db mysql://x", "--typo", "--method x", "a"]
)
def test_on_any_failure_the_message_passes_unchanged(taught, arguments):
    message = b"X-Sqlnb: ham\r\n" + SPAM
    result = run("filter", *arguments.split(), input=message, status=75)
    assert (result.stdout_bytes, result.stderr[:6]) == (message, "Error:")


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_a_message_that_cannot_be_written_is_tried_again(taught, redirection):
    line = f"{shlex.join(SQLNB)} filter {redirection}"
    done = subprocess.run(line, shell=True, input=SPAM, capture_output=True)
    assert (done.returncode, done.stderr.count(b"\n")) == (75, 1)


def test_the_procmail_recipe_delivers_defers_and_learns_from_moves(taught, tmp_path):
    section = (ROOT / "docs/mail.md").read_text("utf-8").partition("## With procmail")[2]
    recipe, nightly = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)[:2]
    settings = f"HOME={tmp_path}\nSHELL=/bin/sh\nPYTHONPATH={ROOT}\nDEFAULT={tmp_path}/lost\n"
    Path("rc").write_text(settings + recipe.replace("| sqlnb", f"| {shlex.join(SQLNB)}"))
    Path("Maildir").mkdir()

    def deliver(message):
        return subprocess.run([program("procmail"), "-m", "./rc"], input=message).returncode

    assert (deliver(b"X-Sqlnb: ham;\n" + SPAM), deliver(b"X-Sqlnb: spam;\n" + HAM)) == (0, 0)
    [junk], [kept] = Path("Maildir/.Junk/new").iterdir(), Path("Maildir/new").iterdir()
    assert junk.read_bytes().partition(b"\n")[2].rstrip() == SPAM.rstrip()

    def learn():
        for line in nightly.replace("$HOME", str(tmp_path)).splitlines():
            run(*shlex.split(line)[1:])
        return sqlnb.Classifier(taught).labels()

    assert learn() == learn() == {"ham": 6, "spam": 6}
    kept.rename(junk.with_name("moved"))
    assert deliver(HAM + b"see you\n") == 0
    assert learn() == {"ham": 6, "spam": 7}

    assert sqlnb.Classifier(taught).model.require().method == "adaptive"

    os.truncate("mail.db", 100)
    assert (deliver(HAM), len([*kept.parent.iterdir()])) == (75, 1)
