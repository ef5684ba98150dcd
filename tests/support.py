"""What several test modules need."""

import os
import random
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa

ROOT = Path(__file__).parent.parent
BASE = [("cheap pills offer", "spam"), ("team lunch friday", "ham")]
METHODS = ["balanced", "laplace", "ratio", "adaptive"]
SQLNB = [sys.executable, "-m", "sqlnb"]


def url_of(db, driver="psycopg"):
    url = sa.make_url(db)
    return url if url.drivername == "sqlite" else url.set(drivername=f"postgresql+{driver}")


def engine_of(db, driver="psycopg", **options):
    return sa.create_engine(url_of(db, driver), **{"poolclass": sa.NullPool} | options)


def execute(db, *statements, **parameters):
    """Commit these statements, and return the rows of the last."""
    with engine_of(db).begin() as connection:
        for statement in statements:
            result = connection.execute(sa.text(statement), parameters)
        return list(map(tuple, result)) if result.returns_rows else None


def stored(db, model="default"):
    """All that a model's tables hold, free of surrogate keys and dates."""
    of_model = """JOIN sqlnb_models m ON m.id = x.model_id AND m.name = :model"""
    of_label = "LEFT JOIN sqlnb_labels l ON l.id = x.label_id"
    statements = {
        "vocabulary": "SELECT vocabulary FROM sqlnb_models WHERE name = :model AND vocabulary != 0",
        "labels": f"SELECT x.name, documents, tokens FROM sqlnb_labels x {of_model}",
        "counts": f"SELECT token, l.name, count FROM sqlnb_counts x {of_model} {of_label}",
        "documents": f"SELECT source, x.id, l.name FROM sqlnb_documents x {of_model} {of_label}",
    }
    with engine_of(db).connect() as connection:
        return {
            name: sorted(map(tuple, connection.execute(sa.text(statement), {"model": model})))
            for name, statement in statements.items()
        }


@contextmanager
def statements_on(engine):
    seen = []

    def record(_connection, _cursor, statement, *_):
        seen.append(statement.strip())

    sa.event.listen(engine, "before_cursor_execute", record)
    yield seen
    sa.event.remove(engine, "before_cursor_execute", record)


def corpus(size, *, seed=0, labels=3, words=60, length=8):
    """Made-up documents; each label favours some words, so they are learnable but not trivial."""
    rng = random.Random(seed)
    for _ in range(size):
        label = rng.randrange(labels)
        draws = (rng.randrange(words) for _ in range(rng.randint(1, length)))
        numbers = (n - n % labels + label if rng.random() < 0.6 else n for n in draws)
        yield " ".join(f"w{number}" for number in numbers), f"label{label}"


def tagged(size, *, seed=0, tags=4):
    """Made-up documents with none to three tags, each of which brings words of its own."""
    rng = random.Random(seed)
    for _ in range(size):
        chosen = rng.sample("abcdefgh"[:tags], rng.randint(0, 3))
        words = [tag + rng.choice("xyz") for tag in chosen] + rng.choices("klmnopq", k=3)
        yield " ".join(rng.sample(words, len(words))), chosen


def assert_same(one, other):
    assert (one.label, one.labels, one.reason, list(one.scores)) == (
        other.label,
        other.labels,
        other.reason,
        list(other.scores),
    )
    assert one.scores == pytest.approx(other.scores, abs=1e-8)
    assert one.probabilities == pytest.approx(other.probabilities, abs=1e-8)
    assert one.known == pytest.approx(other.known)


def command(*arguments, status=0, **options):
    """Run `sqlnb` as a process of its own."""
    options["env"] = os.environ | options.get("env", {})
    options.setdefault("input", "")
    done = subprocess.run(
        [*SQLNB, *map(str, arguments)], capture_output=True, encoding="utf-8", **options
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def async_url(db, postgres_driver):
    url = url_of(db, postgres_driver)
    return url.set(drivername="sqlite+aiosqlite") if url.drivername == "sqlite" else url


def run_script(engine, script):
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        cursor = connection.connection.cursor()
        (cursor.executescript if engine.name == "sqlite" else cursor.execute)(script)
