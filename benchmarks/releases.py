"""This sqlnb beside another release, both with the tokenizer `pairs`, in turns."""

import json
import os
import random
import subprocess
import sys
from functools import partial
from pathlib import Path

import sqlalchemy as sa
from common import duration, header, load_split, parser, row, scratch_database, seconds
from sqlalchemy.orm import Session

import sqlnb

TURNS, TEXTS = 3, 200


def measure(corpus: Path, url: str) -> dict[str, float]:
    """Runs in a process of its own, under whichever sqlnb that imports."""
    train, test = load_split(corpus)
    texts = [text for text, _ in random.Random(0).sample(test, len(test))]
    nb, engine = sqlnb.Classifier(url, tokenizer="pairs"), sa.create_engine(url)
    if not nb.labels():
        nb.train_many(train)

    def each_in_a_request() -> None:
        for text in texts[:TEXTS]:
            with Session(engine) as session:
                sqlnb.Classifier(session).classify(text)
                session.commit()

    def on_one_session() -> None:
        with Session(engine) as session:
            list(map(sqlnb.Classifier(session).classify, texts[:TEXTS]))

    jobs = {
        "one text, a new Session and classifier": (each_in_a_request, TEXTS),
        "one text, on one Session": (on_one_session, TEXTS),
        "`classify_many`": (lambda: [answer.label for answer in nb.classify_many(texts)], 1),
    }
    return {name: min(seconds(job), seconds(job)) / n for name, (job, n) in jobs.items()}


def in_a_process(corpus: Path, url: sa.URL, path: str | None) -> dict[str, float]:
    command = [sys.executable, __file__, corpus, "--measure", url.render_as_string(False)]
    environment = os.environ | ({"PYTHONPATH": path} if path else {})
    found: dict[str, float] = json.loads(subprocess.check_output(command, env=environment))  # type: ignore[arg-type]
    return found


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--release", help="a folder that the other was installed into")
    arguments.add_argument("--only", nargs="*", default=["sms", "banking77", "20ng"])
    arguments.add_argument("--postgres", help="the URL of a server that may be given new databases")
    arguments.add_argument("--measure", metavar="URL", help="for the script's own use")
    options = arguments.parse_args()
    if options.measure:
        print(json.dumps(measure(options.corpora, options.measure)))
        return
    servers = {"SQLite": None} | ({"Postgres": options.postgres} if options.postgres else {})
    header("work", "corpus", "database", "this", "the other", "times as fast")
    for name in options.only:
        run = partial(in_a_process, options.corpora / name)
        for database, server in servers.items():
            with scratch_database(server) as ours, scratch_database(server) as theirs:
                turns = [(run(ours, None), run(theirs, options.release)) for _ in range(TURNS)]
            for work in turns[0][0]:
                this, other = (min(turn[side][work] for turn in turns) for side in (0, 1))
                row([work, name, database, duration(this), duration(other), f"{other / this:.1f}"])


if __name__ == "__main__":
    main()
