"""Commits a second of an app on Postgres, from four processes: untracked, and tracked."""

import os
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import common
import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

import sqlnb

PROCESSES = 4
KNOWN, WARM_UP = 5000, 15  # documents that the model has; commits that are not timed
LEVELS = ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"]


class Base(DeclarativeBase):
    pass


class Ticket(Base):
    __tablename__ = "tickets"
    id: Mapped[int] = mapped_column(primary_key=True)
    body: Mapped[str]
    team: Mapped[str]


def app(corpus: str, url: str, level: str, mode: str, seconds: str, number: str) -> None:
    """One process: a ticket a commit, from the word on standard input until the time is up."""
    pairs = common.load(Path(corpus))[int(number) :: PROCESSES]
    if mode != "untracked":
        sqlnb.track(Ticket, text="body", label="team")
    engine = sa.create_engine(url, isolation_level=level)
    for body, team in pairs[-WARM_UP:]:  # imports, caches and prepared statements
        with Session(engine.execution_options(isolation_level=LEVELS[0])) as session:
            session.add(Ticket(body=body, team=team))
            session.commit()
    print(flush=True)
    input()
    committed, failed, end = 0, 0, time.perf_counter() + float(seconds)
    for body, team in cycle(pairs):
        try:
            with Session(engine) as session, session.begin():
                session.add(Ticket(body=body, team=team))
            committed += 1
        except (sa.exc.DBAPIError, sqlnb.Error):
            failed += 1
        if time.perf_counter() > end:
            break
    print(committed, failed)


def prepare(corpus: str, url: str, mode: str) -> None:
    """A model that has been in use for a while."""
    Base.metadata.create_all(engine := sa.create_engine(url))
    sqlnb.upgrade(engine)
    pairs = islice(cycle(common.load(Path(corpus))[::2]), KNOWN)
    sqlnb.Classifier(engine).train_many((*pair, id) for id, pair in enumerate(pairs))
    if mode == "triggers":
        sqlnb.add_triggers(engine, "tickets")


def measure(
    corpus: Path, server: str, level: str, mode: str, seconds: float, path: str | None
) -> tuple[float, float]:
    """Commits a second, and the share that failed."""
    environment = os.environ | ({"PYTHONPATH": path} if path else {})
    with common.scratch_database(server) as found:
        url, me = found.render_as_string(hide_password=False), [sys.executable, __file__]
        subprocess.run([*me, "prepare", corpus, url, mode], env=environment, check=True)
        apps = [
            subprocess.Popen(
                [*me, "app", corpus, url, level, mode, str(seconds), str(number)],
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
            )
            for number in range(PROCESSES)
        ]
        pipes = [(each.stdin, each.stdout) for each in apps if each.stdin and each.stdout]
        for _, output in pipes:
            output.readline()
        start = time.perf_counter()
        for go, _ in pipes:
            go.write(b"\n")
        counts = [map(int, output.readline().split()) for _, output in pipes]
        elapsed = time.perf_counter() - start
        for each in apps:
            each.wait()
        committed, failed = map(sum, zip(*counts, strict=True))
        known = KNOWN + PROCESSES * WARM_UP
        with sqlnb.Classifier(url) as nb:
            if mode != "untracked" and sum(nb.labels().values()) != known + committed:
                raise SystemExit("The model has not learned every commit.")
    return committed / elapsed, failed / (committed + failed)


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("postgres", help="the URL of a server on which to make a database")
    parser.add_argument("--earlier", help="a folder where `pip install --target` put a release")
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--levels", nargs="+", default=LEVELS)
    options = parser.parse_args()
    corpus = options.corpora / "banking77" / "train.jsonl.gz"
    runs = {
        "untracked": ("untracked", None),
        **({"earlier release": ("tracked", options.earlier)} if options.earlier else {}),
        "tracked": ("tracked", None),
        "tracked, with triggers": ("triggers", None),
    }
    common.header("commits a second", *runs)
    for level in options.levels:
        rounds = [
            [
                measure(corpus, options.postgres, level, mode, options.seconds, path)
                for mode, path in runs.values()
            ]
            for _ in range(options.rounds)
        ]
        cells = [map(median, zip(*its, strict=True)) for its in zip(*rounds, strict=True)]
        common.row(
            [level, *(f"{rate:,.0f}" + f" ({lost:.0%} fail)" * bool(lost) for rate, lost in cells)]
        )


if __name__ == "__main__":
    if sys.argv[1:2] == ["app"]:
        app(*sys.argv[2:])
    elif sys.argv[1:2] == ["prepare"]:
        prepare(*sys.argv[2:])
    else:
        main()
