"""How sqlnb's own costs grow: a million documents, many labels, many models, and the upkeep."""

import json
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import sqlalchemy as sa
from common import SQLNB, Pairs, duration, header, load, parser, row, scratch_database, seconds

import sqlnb

Figures = Iterator[tuple[str, str]]

# Prints the peak memory of a command and its workers together, shared pages counted once.
WATCHER = """
import psutil, subprocess, sys, time
job, peak = psutil.Popen(sys.argv[1:], stdout=subprocess.DEVNULL), 0
while job.poll() is None:
    try:
        peak = max(peak, sum(p.memory_full_info().pss for p in [job, *job.children()]))
    except psutil.Error:
        pass
    time.sleep(0.1)
print(peak)
sys.exit(job.returncode)
"""


def each(work: Callable[[int], object], times: int = 200) -> str:
    work(-1)  # warm up
    return duration(seconds(lambda: [work(n) for n in range(times)]) / times)


def in_a_session(
    engine: sa.Engine, model: str, work: Callable[[sqlnb.Classifier, int], object]
) -> str:
    """As an app would call it: each call in a transaction of its own, whose commit is not timed."""
    times = []
    with engine.connect() as connection:
        nb = sqlnb.Classifier(connection, model)
        for n in range(200):
            with connection.begin():
                times.append(seconds(partial(work, nb, n)))
    return duration(median(times))


def one_document(url: sa.URL, texts: Pairs) -> Figures:
    jobs: dict[str, Callable[[sqlnb.Classifier, int], object]] = {
        "learn one id": lambda nb, n: nb.train(*texts[n], id=n),
        "forget one id": lambda nb, n: nb.forget(n),
        "classify one text": lambda nb, n: nb.classify(texts[n][0]),
    }
    for size in (1_000, len(texts)):
        sqlnb.Classifier(url, str(size)).train_many(texts[:size])
        for name, job in jobs.items():
            yield (
                f"{name} on the app's connection, {size:,} documents",
                in_a_session(sa.create_engine(url), str(size), job),
            )


def table(url: sa.URL, texts: Pairs) -> Figures:
    rows = [
        {"id": n, "a": text, "b": label}
        for n, (text, label) in enumerate(islice(cycle(texts), 200_000))
    ]
    with sa.create_engine(url).begin() as connection:
        connection.execute(sa.text("CREATE TABLE t (id int PRIMARY KEY, a text, b text, c text)"))
        connection.execute(sa.text("INSERT INTO t VALUES (:id, :a, :b, NULL)"), rows)
    nb, copy = sqlnb.Classifier(url), sqlnb.Classifier(url, "copy")
    with TemporaryDirectory() as folder:
        file = Path(folder, "export.jsonl")
        jobs: dict[str, Callable[[], object]] = {
            "first `sync` of 200,000 rows": partial(nb.sync, "t", text="a", label="b"),
            "`sync` again, unchanged": partial(nb.sync, "t", text="a", label="b"),
            "`--into`, all rows": partial(nb.classify_table, "t", text="a", into="c"),
            "`evaluate` 40,000 documents": partial(nb.evaluate, texts[:40_000]),
            "`explain --label`": partial(nb.explain_label, texts[0][1]),
            "`explain`": partial(nb.explain, texts[0][0]),
            "`info`": nb.info,
            "`check`": nb.check,
            "`export`": partial(nb.export, file),
            "`import`": partial(copy.import_, file),
            "`forget --before`, all rows": partial(nb.forget, before="9999-01-01"),
        }
        for name, job in jobs.items():
            yield name, duration(seconds(job))


def many_labels(url: sa.URL, texts: Pairs) -> Figures:
    nb, rng = sqlnb.Classifier(url), random.Random(0)
    examples = [(text, str(rng.randrange(1000))) for text, _ in texts[:50_000]]
    yield (
        "1,000 labels: train 50,000 documents",
        duration(seconds(partial(nb.train_many, examples))),
    )
    yield "1,000 labels: classify one text", each(lambda n: nb.classify(texts[n][0]), 50)
    batch = nb.classify_many(text for text, _ in texts[:5000])
    yield "1,000 labels: classify 5,000 texts", duration(seconds(lambda: sum(1 for _ in batch)))


def many_models(url: sa.URL, texts: Pairs) -> Figures:
    engine = sa.create_engine(url)
    sqlnb.upgrade(engine)
    yield (
        "10,000 models: train each on 10 documents",
        each(
            lambda n: sqlnb.Classifier(engine, str(n)).train_many(texts[n * 10 + 10 : n * 10 + 20]),
            10_000,
        ),
    )
    yield (
        "10,000 models: open one and classify",
        each(lambda n: sqlnb.Classifier(engine, str(n)).classify(texts[n * 10 + 10][0])),
    )
    yield "10,000 models: list them", duration(seconds(partial(sqlnb.models, engine)))


def a_million(url: sa.URL, texts: Pairs) -> Figures:
    db = ["--db", url.render_as_string(hide_password=False)]
    with TemporaryDirectory() as folder:
        file = Path(folder, "in.jsonl")
        for size in (100_000, 1_000_000):
            with file.open("w") as lines:
                for n, (text, label) in enumerate(islice(cycle(texts), size)):
                    # A word of its own keeps the vocabulary growing when the corpus repeats.
                    print(json.dumps({"text": f"{text} n{n}", "label": label}), file=lines)
            for job in (["train", str(file), "--replace"], ["classify", "--input", str(file)]):
                start = time.perf_counter()
                peak = subprocess.check_output(
                    [sys.executable, "-c", WATCHER, *SQLNB, *job, *db], stderr=subprocess.DEVNULL
                )
                yield (
                    f"`sqlnb {job[0]}`, {size:,} documents",
                    f"{duration(time.perf_counter() - start)}, {int(peak) / 1e6:.0f} MB",
                )


def main() -> None:
    parts = {
        part.__name__: part for part in (one_document, table, many_labels, many_models, a_million)
    }
    arguments = parser(__doc__)
    arguments.add_argument("--corpus", default="nsmc", help="one of 100,000 or more short texts")
    arguments.add_argument("--postgres", help="the URL of a server that may be given new databases")
    arguments.add_argument("--only", nargs="*", choices=parts, default=list(parts))
    options = arguments.parse_args()
    texts = load(options.corpora / options.corpus / "train.jsonl.gz")
    servers = [None, options.postgres] if options.postgres else [None]
    header("work", *["SQLite", "Postgres"][: len(servers)])
    for part in options.only:
        columns = []
        for server in servers:
            with scratch_database(server) as url:
                columns.append(dict(parts[part](url, texts)))
        for name in columns[0]:
            row([name, *(column[name] for column in columns)])


if __name__ == "__main__":
    main()
