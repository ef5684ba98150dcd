"""Accuracy on mail that is read as mail, also with fields or `adaptive`, and as raw text.

The corpus `spamassassin` holds a whole message, with its headers, in each text.
"""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from common import Pairs, header, load_split, parser, row

import sqlnb
from sqlnb.formats import Examples, Hints
from sqlnb.text.example import Example

FOLDS = 5


def save_as_mail(pairs: Pairs, folder: Path) -> Path:
    for number, (text, label) in enumerate(pairs):
        (folder / label).mkdir(parents=True, exist_ok=True)
        # Where it can be done, Latin-1 gives back the bytes that the message was sent in.
        data = text.encode("latin-1" if max(text, default="") <= "\xff" else "utf-8")
        (folder / label / f"{number}.eml").write_bytes(data)
    return folder


def right(train: Sequence[Example], test: Sequence[Example], adaptive: bool) -> int:
    with sqlnb.Classifier(":memory:") as classifier:
        # A mailbox at a time, as in the manual's recipe.
        for label in sorted({example.label for example in train}):
            classifier.train_many(example for example in train if example.label == label)
        if adaptive:
            classifier.set_method("adaptive")
        answers = classifier.classify_many(example.text for example in test)
        return sum(e.label == answer.label for e, answer in zip(test, answers, strict=True))


def measure(
    name: str, train: list[Example], test: list[Example], *, adaptive: bool = False
) -> None:
    crossed = sum(
        right([e for n, e in enumerate(train) if n % FOLDS != fold], train[fold::FOLDS], adaptive)
        for fold in range(FOLDS)
    )
    row([name, f"{crossed / len(train):.2%}", f"{right(train, test, adaptive) / len(test):.2%}"])


def main() -> None:
    train, test = load_split(parser(__doc__).parse_args().corpora / "spamassassin")
    header("read as", f"{FOLDS}-fold cross-validation of the training set", "test set")
    measure("raw text", [Example(*pair) for pair in train], [Example(*pair) for pair in test])
    with TemporaryDirectory() as scratch:
        folders = save_as_mail(train, Path(scratch, "a")), save_as_mail(test, Path(scratch, "b"))
        for name, fields in ("mail", ""), ("mail, with fields", "sender domain list"):
            hints = Hints(field_columns=fields.split())
            measure(name, *(list(Examples([folder], hints)) for folder in folders))
        hints = Hints(id_column="message_id")
        mail = [list(Examples([folder], hints)) for folder in folders]
        measure("mail, with `adaptive` as in the manual", *mail, adaptive=True)


if __name__ == "__main__":
    main()
