"""What the benchmarks share: corpora, scratch databases, timing and Markdown tables."""

import argparse
import gzip
import json
import os
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

Pairs = list[tuple[str, str]]
SQLNB = [sys.executable, "-m", "sqlnb"]


def parser(about: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("corpora", type=Path, help="holds NAME/train.jsonl.gz and test.jsonl.gz")
    return parser


def load(path: Path, label: str = "label") -> Pairs:
    with gzip.open(path) as lines:
        return [(record["text"], record[label]) for record in map(json.loads, lines)]


def load_split(corpus: Path, label: str = "label") -> tuple[Pairs, Pairs]:
    return load(corpus / "train.jsonl.gz", label), load(corpus / "test.jsonl.gz", label)


@contextmanager
def scratch_database(postgres: str | None) -> Iterator[sa.URL]:
    """An empty SQLite file, or an empty database on this Postgres server."""
    if postgres is None:
        with TemporaryDirectory() as folder:
            yield sa.URL.create("sqlite", database=f"{folder}/bench.db")
        return
    server, name = sa.make_url(postgres).set(drivername="postgresql+psycopg"), uuid.uuid4().hex
    with sa.create_engine(server, isolation_level="AUTOCOMMIT").connect() as admin:
        admin.exec_driver_sql(f"CREATE DATABASE bench_{name}")
        try:
            yield server.set(database=f"bench_{name}")
        finally:
            admin.exec_driver_sql(f"DROP DATABASE bench_{name} WITH (FORCE)")


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def run(*command: object, given: bytes = b"") -> None:
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    subprocess.run(
        list(map(str, command)), check=True, input=given, capture_output=True, env=environment
    )


def row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*titles: str) -> None:
    print()
    row(titles)
    print("|" + "---|" * len(titles))


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"
