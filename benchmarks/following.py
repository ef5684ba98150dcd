"""What following a large table costs: sync, --into, triggers and watch, beside a writing app."""

import random
import signal
import statistics
import subprocess
import time
from collections.abc import Callable
from itertools import count, cycle, islice
from typing import Any

import sqlalchemy as sa
from common import (
    SQLNB,
    Pairs,
    duration,
    header,
    load_split,
    parser,
    row,
    run,
    scratch_database,
    seconds,
)

import sqlnb

COLUMNS = ("--table", "t", "--text-column", "body")
INSERT = sa.text("INSERT INTO t (id, body, label) VALUES (:id, :body, :label)")


class App:
    """Owns the table, and writes to it with its driver's default settings."""

    def __init__(self, url: sa.URL, pairs: Pairs, rows: int, journal: str) -> None:
        self.db = url.render_as_string(hide_password=False)
        self.connection = sa.create_engine(url, poolclass=sa.NullPool).connect()
        if url.drivername == "sqlite":
            self.connection.exec_driver_sql(f"PRAGMA journal_mode = {journal}")
        self.execute("CREATE TABLE t (id integer PRIMARY KEY, body text, label text, guess text)")
        self._ids, self._pairs = count(), cycle(pairs)
        self.insert(rows, labelled=True)

    def execute(self, statement: str) -> Any:
        result = self.connection.exec_driver_sql(statement)
        found = result.scalar() if result.returns_rows else None
        self.connection.commit()
        return found

    def insert(self, rows: int = 1, *, labelled: bool = False) -> int:
        values = [
            {"id": (id := next(self._ids)), "body": text, "label": label if labelled else None}
            for text, label in islice(self._pairs, rows)
        ]
        self.connection.execute(INSERT, values)
        self.connection.commit()
        return id

    def beside(self, *command: str) -> tuple[float, float]:
        """How long the command takes while the app writes, and the app's longest wait."""
        start, waits = time.perf_counter(), []
        with subprocess.Popen(
            [*SQLNB, *command, "--db", self.db], stdout=subprocess.DEVNULL
        ) as job:
            while job.poll() is None:
                waits.append(seconds(self.insert))
                time.sleep(0.02)
        assert job.returncode == 0
        return time.perf_counter() - start, max(waits)

    def answer_times(self, labelled: bool) -> list[float]:
        """From each commit of a new row until its answer can be read."""
        times = []
        for _ in range(50):
            time.sleep(random.uniform(0.1, 0.3))
            id, start = self.insert(labelled=labelled), time.perf_counter()
            while time.perf_counter() - start < 2:  # a row that gets no answer counts as 2 s
                if self.execute(f"SELECT guess FROM t WHERE id = {id}"):
                    break
                time.sleep(0.002)
            times.append(time.perf_counter() - start)
        return times

    def trigger_cost(self, write: Callable[[], object], times: int) -> float:
        """The median time with triggers over that without, in rounds that take turns."""
        found: dict[object, list[float]] = {sqlnb.drop_triggers: [], sqlnb.add_triggers: []}
        for change in islice(cycle([sqlnb.drop_triggers, sqlnb.add_triggers]), 20):
            change(self.db, "t")
            found[change] += [seconds(write) for _ in range(times)]
        without, with_them = map(statistics.median, found.values())
        return with_them / without - 1


def measure(app: App) -> dict[str, str]:
    learn = ("sync", *COLUMNS, "--label-column", "label")
    figures = {}
    for title, command in [
        ("first `sync`", learn),
        ("`sync` with nothing to do", learn),
        ("`classify --into`", ("classify", *COLUMNS, "--into", "guess")),
    ]:
        took, wait = app.beside(*command)
        figures[f"{title}; the app's longest wait"] = f"{duration(took)}; {duration(wait)}"

    run(*SQLNB, "triggers", "--db", app.db, "--table", "t")
    watch = [*SQLNB, "watch", *learn[1:], "--into", "guess", "--db", app.db]
    with subprocess.Popen(watch, stdout=subprocess.PIPE) as watcher:
        assert watcher.stdout and watcher.stdout.readline()
        for title, labelled in [("a new row", False), ("a row that it also learns", True)]:
            median = statistics.median(app.answer_times(labelled))
            figures[f"`watch`: commit to answer for {title}, median"] = duration(median)
        watcher.send_signal(signal.SIGTERM)

    def update(rows: int) -> None:
        first = random.randrange(1000)
        app.execute(
            f"UPDATE t SET body = body || '.' WHERE id BETWEEN {first} AND {first + rows - 1}"
        )

    writes: list[tuple[str, Callable[[], object], int]] = [
        ("inserting a row", app.insert, 100),
        ("updating a row", lambda: update(1), 100),
        ("updating 1,000 rows at once", lambda: update(1000), 5),
    ]
    for title, write, times in writes:
        figures[f"triggers' cost for {title}"] = f"{app.trigger_cost(write, times):+.0%}"
    return figures


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--corpus", default="nsmc", help="whose texts fill the table")
    options.add_argument("--rows", type=int, default=200_000)
    options.add_argument("--postgres", help="a server's URL; by default only SQLite is measured")
    given = options.parse_args()
    train, test = load_split(given.corpora / given.corpus)
    databases = {"SQLite, WAL": (None, "WAL"), "SQLite, rollback journal": (None, "DELETE")}
    databases |= {"Postgres": (given.postgres, "")} if given.postgres else {}
    columns = []
    for postgres, journal in databases.values():
        with scratch_database(postgres) as url:
            app = App(url, train + test, given.rows, journal)
            with app.connection:
                columns.append(measure(app))
    header(f"{given.rows:,} rows of {given.corpus}", *databases)
    for title in columns[0]:
        row([title, *(figures[title] for figures in columns)])


if __name__ == "__main__":
    main()
