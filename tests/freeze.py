"""Record this version's stored formats in tests/frozen/VERSION, for every later one to open."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

from servers import postgres_server, program
from support import METHODS, ROOT, corpus

import sqlnb

TEXTS = ["w1 w2 w2 w9", "Card 1234 天気 👍", "猫が好き"]


def fill(db):
    for tokenizer in ("pairs", "words", "masked", "mecab"):
        with sqlnb.Classifier(db, tokenizer, tokenizer=tokenizer) as nb:
            nb.train_many(corpus(9, words=12, length=4))
            nb.train("card 99 天気 👍 猫が", "é", id=1, weight=2, date="2026-01-02", source="t")
            nb.calibrate(corpus(200, seed=1, words=12))


def answers(db, model, methods=METHODS):
    found = {}
    for method in methods:
        with sqlnb.Classifier(db, model, method=method) as nb:
            for text in TEXTS:
                answer = nb.classify(text)
                found[f"{method}: {text}"] = [*answer.scores.values(), answer.probability]
    return found


def main(version):
    (folder := ROOT / "tests/frozen" / version).mkdir(parents=True)
    fill(file := folder / "models.sqlite")
    sqlnb.Classifier(file, "pairs").export(folder / "pairs.jsonl")
    recorded = {model.name: answers(file, model.name) for model in sqlnb.models(file)}
    (folder / "answers.json").write_text(json.dumps(recorded, ensure_ascii=False) + "\n", "utf-8")
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("VACUUM")
    with postgres_server() as url:
        fill(url)
        dump = [program("pg_dump"), "--no-owner", "--inserts", "--rows-per-insert=500", url]
        lines = subprocess.check_output(dump, encoding="utf-8").splitlines(keepends=True)
    sql = "".join(line for line in lines if line.strip() and not line.startswith(("\\", "--")))
    (folder / "models.sql").write_text(sql, "utf-8")


if __name__ == "__main__":
    main(sys.argv[1])
