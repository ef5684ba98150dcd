"""What the command says: its help, its SQL, and why there is no answer."""

import subprocess

from support import BASE, SQLNB, command

import sqlnb
from sqlnb.cli.views import no_answer


def test_a_tie_is_not_blamed_on_a_threshold():
    nb = sqlnb.Classifier(":memory:", tokenizer="words")
    nb.train_many([("my parcel", "delivery"), ("my card", "billing")])
    assert no_answer(nb.classify("my")) == "No answer: 'billing' and 'delivery' are equally likely."
    assert "'delivery' leads with 0." in no_answer(nb.classify("parcel", min_probability=1))


def test_the_help_names_each_options_value():
    options = command("train", "--help").stdout.split("Options:")[1]
    assert "--text-column COLUMN" in options
    assert "--id ID" in options
    assert "str>" not in options


def test_the_file_is_closed_before_its_sql_reaches_a_client(tmp_path):
    with sqlnb.Classifier(tmp_path / "a.db") as nb:
        nb.train_many(BASE)
    arguments = [*SQLNB, "sql", "lunch", "--db", tmp_path / "a.db"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as process:
        assert process.stdout.read(1)
        assert not (tmp_path / "a.db-wal").exists()
        process.communicate()


def test_a_precision_that_is_out_of_reach_is_named_as_the_cause(tmp_path):
    db = tmp_path / "new.db"
    sqlnb.Classifier(db).train_many(BASE, precision=0.9)
    assert "not yet in reach" in command("classify", "--db", db, "cheap").stderr


def test_a_field_that_is_not_typed_beside_the_others_is_told_of(tmp_path):
    db = tmp_path / "new.db"
    sqlnb.Classifier(db).train_many(
        (sqlnb.Record("SHELL", amount=amount, account="visa"), label)
        for amount, label in [(-60, "fuel"), (-4, "snacks")]
    )
    done = command("classify", "--db", db, "SHELL", "--field", "amount=-60")
    assert (done.stdout, done.stderr) == ("fuel\n", "No value was given for 'account'.\n")
