import re

import pytest
from support import METHODS, ROOT, corpus, execute, run_script

import sqlnb
from sqlnb.store.expression import Sql


@pytest.mark.parametrize("method", METHODS)
def test_the_printed_statement_is_short_and_plain(method):
    nb = sqlnb.Classifier(":memory:", method=method)
    nb.train_many(corpus(5))
    statement = nb.sql("your text here")
    assert len(statement.splitlines()) <= 45
    assert max(map(len, statement.splitlines())) <= 100
    assert not re.search(r"\* 0\b(?!\.)|statistic", statement)


@pytest.mark.parametrize("method", METHODS)
def test_the_printed_statement_gives_the_scores(db, engine, method):
    nb = sqlnb.Classifier(db, name := "it's :model", method=method)
    nb.train_many([*corpus(30), ({name: 2}, name)])
    document = {name: 1, 'a "b"\n': 2} | {f"w{n}": n for n in range(1, 40)} | {"w": 3, "1": 1}
    run_script(engine, f"CREATE TABLE found AS {nb.sql(document)}")
    found = dict(execute(db, "SELECT label, score FROM found"))
    assert found == pytest.approx(nb.classify(document).scores)


def test_the_plain_form_in_the_manual_gives_the_same_scores(sqlite):
    (plain,) = re.findall(
        r"```sql\n(WITH labels.*?)```", (ROOT / "docs/scoring.md").read_text(), re.S
    )
    nb = sqlnb.Classifier(sqlite, tokenizer="words")
    nb.train_many(corpus(60, labels=5))
    found = dict(execute(sqlite, plain, model=1, document='{"w1": 2, "w7": 1, "w8": 1, "zorp": 1}'))
    assert found == pytest.approx(nb.classify("w1 w1 w7 w8 zorp").scores, abs=1e-6)


def test_an_expression_has_the_brackets_that_it_needs():
    a, b, c = map(Sql, "abc")
    found = [a - (b - c), a / (b * c), (a + b) * c, a * b / c + 0, 1 - -(a + b), 1 * a / 1]
    assert list(map(str, found)) == [
        "a - (b - c)",
        "a / (b * c)",
        "(a + b) * c",
        "a * b / c",
        "1 - -(a + b)",
        "a",
    ]
