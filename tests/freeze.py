"""Record this version's stored formats in tests/frozen/VERSION, for every later one to open."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

from servers import postgres_server, program
from support import METHODS, ROOT, corpus

import sqlnb
from sqlnb.methods import TAG_METHODS

TEXTS = ["w1 w2 w2 w9", "Card 1234 天気 👍", "猫が好き"]
MODELS = {  # `semantic` is left out: its last digits may differ from one processor to the next
    "pairs": {"tokenizer": "pairs"},
    "standard": {"tokenizer": "standard"},
    "masked": {"tokenizer": "masked"},
    "records": {},
    "adaptive": {"method": "adaptive"},
    "tags": {"method": "adaptive", "multilabel": True},
    "leaning": {"base": "standard"},
}


def document(nb, text):
    has_fields = nb.model.name == "records"
    return sqlnb.Record(text, amount=-1.5 * len(text), card=" " in text) if has_fields else text


def fill(db):
    for name, settings in MODELS.items():
        with sqlnb.Classifier(db, name, **settings) as nb:
            nb.train_many((document(nb, t), label) for t, label in corpus(9, words=12, length=4))
            text = document(nb, "Card 99 天気 👍 猫が, Dévolutions C++ :)")
            nb.train(text, "é", id=1, weight=2, date="2026-01-02", source="t")
            nb.calibrate((document(nb, t), label) for t, label in corpus(200, seed=1, words=12))


def answers(db, model, methods):
    found = {}
    for method in methods:
        with sqlnb.Classifier(db, model, method=method) as nb:
            for text in TEXTS:
                answer = nb.classify(document(nb, text))
                found[f"{method}: {text}"] = [*answer.scores.values(), answer.probability]
    return found


def main(version):
    (folder := ROOT / "tests/frozen" / version).mkdir(parents=True)
    fill(file := folder / "models.sqlite")
    for name in ("records", "tags"):
        sqlnb.Classifier(file, name).export(folder / f"{name}.jsonl")
    recorded = {
        name: answers(file, name, TAG_METHODS if "multilabel" in settings else METHODS)
        for name, settings in MODELS.items()
    }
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
