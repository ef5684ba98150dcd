"""Accuracy on mail that is read as mail, and on the same messages as raw text.

    python benchmarks/mail.py CORPUS_FOLDER

The folder holds train.jsonl.gz and test.jsonl.gz, with a {"label", "text"} a line, each text a
whole message with its headers.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlnb
from sqlnb.formats import Examples


def save_as_mail(corpus: Path, folder: Path) -> Path:
    for number, example in enumerate(Examples([corpus])):
        (folder / example.label).mkdir(parents=True, exist_ok=True)
        # Where it can be done, Latin-1 gives back the bytes that the message was sent in.
        text = str(example.text)
        data = text.encode("latin-1" if max(text, default="") <= "\xff" else "utf-8")
        (folder / example.label / f"{number}.eml").write_bytes(data)
    return folder


def accuracy(train: Path, test: Path, database: Path) -> float:
    classifier = sqlnb.Classifier(database)
    classifier.train_many(Examples([train]))
    examples = list(Examples([test]))
    predictions = classifier.classify_many(example.text for example in examples)
    pairs = zip(examples, predictions, strict=True)
    return sum(example.label == prediction.label for example, prediction in pairs) / len(examples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    corpus = parser.parse_args().corpus
    train, test = corpus / "train.jsonl.gz", corpus / "test.jsonl.gz"
    with TemporaryDirectory() as name:
        scratch = Path(name)
        print(f"as raw text: {accuracy(train, test, scratch / 'raw.db'):.2%}")
        train, test = save_as_mail(train, scratch / "train"), save_as_mail(test, scratch / "test")
        print(f"as mail:     {accuracy(train, test, scratch / 'mail.db'):.2%}")


if __name__ == "__main__":
    main()
