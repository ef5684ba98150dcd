"""sqlnb beside scikit-learn, BornSQL and fastText, in one run."""

import random
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import contenders
from common import SQLNB, duration, header, load_split, parser, row, run, scratch_database, seconds

Servers = dict[str, str | None]
Results = Iterator[tuple[str, dict[str, float]]]

LONG = 4.0  # seconds: work that takes longer is not repeated
WARM_UP, TIMED = 500, 200  # texts; no text is timed that was seen before
BORN_BATCH = 1000  # BornSQL's batch is timed on a sample, and scaled
TEXT = "where is the card that I ordered"
MAIL = f"From: a@example.com\nSubject: a question\n\n{TEXT}\n".encode()
WORKS = ["train", "one text", "test set", "filter"]
RATIOS = [  # work, ours, theirs
    ("one text", "cached, SQLite", "scikit-learn"),
    ("one text", "sqlnb, SQLite", "scikit-learn"),
    ("one text", "cached, SQLite", "BornSQL, SQLite"),
    ("one text", "cached, Postgres", "BornSQL, Postgres"),
    ("train", "sqlnb, SQLite", "BornSQL, SQLite"),
    ("train", "sqlnb, Postgres", "BornSQL, Postgres"),
    ("train", "sqlnb, SQLite", "fastText"),
    ("test set", "sqlnb, SQLite", "scikit-learn"),
    *((work, "command, SQLite", "MultinomialNB script") for work in WORKS),
    *((work, "command, adaptive", "SVM script") for work in ("train", "test set")),
]


def typical(measure: Callable[[], float]) -> float:
    """The median of three, unless the work is long."""
    first = measure()
    return first if first > LONG else median([first, measure(), measure()])


def libraries(corpus: Path, servers: Servers) -> Results:
    train, test = load_split(corpus)
    texts = [text for text, _ in random.Random(0).sample(test, len(test))]
    kinds = {
        "sqlnb": contenders.Sqlnb,
        "cached": contenders.Cached,
        "async": contenders.AsyncSqlnb,
        "BornSQL": contenders.BornSql,
    }
    makers: dict[str, Callable[[ExitStack], contenders.Contender]] = {
        f"{name}, {database}": partial(_in_database, kind, server)
        for name, kind in kinds.items()
        for database, server in servers.items()
    }
    makers["scikit-learn"] = lambda _: contenders.ScikitLearn()
    makers["fastText"] = lambda _: contenders.FastText()
    for name, make in makers.items():
        with ExitStack() as stack:
            yield name, _race(partial(make, stack), train, texts, name)


def _race(
    make: Callable[[], contenders.Contender],
    train: list[tuple[str, str]],
    texts: list[str],
    name: str,
) -> dict[str, float]:
    made: list[contenders.Contender] = []

    def trained_anew() -> float:
        made[:] = [make()]
        return seconds(partial(made[0].train, train))

    is_born, is_cached = name.startswith("Born"), name.startswith("cached")
    training = trained_anew() if is_cached else typical(trained_anew)
    warm, few = (10, 15) if is_born else (WARM_UP, TIMED)
    made[0].one_by_one(texts[:warm])
    fresh = (texts[warm + turn * few :][:few] for turn in range(3))
    one = median(seconds(partial(made[0].one_by_one, some)) / len(some) for some in fresh)
    if is_cached:  # its training is the same, and its batch would be of texts that it has seen
        return {"one text": one}
    sample = texts[:BORN_BATCH] if is_born else texts
    batch = typical(partial(seconds, partial(made[0].batch, sample))) * len(texts) / len(sample)
    return {"train": training, "one text": one, "test set": batch}


def _in_database(kind: type, server: str | None, stack: ExitStack) -> contenders.Contender:
    contender = kind(stack.enter_context(scratch_database(server)))
    if hasattr(contender, "close"):
        stack.callback(contender.close)
    return contender  # type: ignore[no-any-return]


def timed(*command: object, given: bytes = b"") -> float:
    return seconds(partial(run, *command, given=given))


def commands(corpus: Path, servers: Servers) -> Results:
    train, test = corpus / "train.jsonl.gz", corpus / "test.jsonl.gz"
    with TemporaryDirectory() as folder:
        output = Path(folder, "out.jsonl")
        for database, server in servers.items():
            yield f"command, {database}", _command(server, [train], test, output)
        yield "command, adaptive", _command(None, [train, "--method", "adaptive"], test, output)
        script = [sys.executable, Path(__file__).with_name("sklearn_script.py"), f"{folder}/model"]
        for name, action in (("MultinomialNB script", "train"), ("SVM script", "train-svm")):
            jobs: list[list[object]] = [
                [action, train],
                ["classify", TEXT],
                ["label", test, output],
            ]
            times = [typical(partial(timed, *script, *job)) for job in jobs]
            yield name, dict(zip(WORKS, [*times, times[1]], strict=True))


def _command(server: str | None, train: list[object], test: Path, output: Path) -> dict[str, float]:
    with ExitStack() as stack:
        db: list[str] = []

        def trained_anew() -> float:
            url = stack.enter_context(scratch_database(server))
            db[:] = "--db", url.render_as_string(hide_password=False)
            return timed(*SQLNB, "train", *train, *db)

        times = [typical(trained_anew)]
        for job in (["classify", TEXT], ["classify", "--input", test, "--output", output]):
            times.append(typical(partial(timed, *SQLNB, *job, *db)))
        times.append(typical(partial(timed, *SQLNB, "filter", *db, given=MAIL)))
    return dict(zip(WORKS, times, strict=True))


def main() -> None:
    races = {race.__name__: race for race in (libraries, commands)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="*", default=["sms", "banking77", "20ng", "livedoor"])
    arguments.add_argument("--races", nargs="*", choices=races, default=list(races))
    arguments.add_argument("--postgres", help="the URL of a server that may be given new databases")
    options = arguments.parse_args()
    servers = {"SQLite": None} | ({"Postgres": options.postgres} if options.postgres else {})
    times: dict[str, dict[str, dict[str, float]]] = {}
    for corpus in options.only:
        header(corpus, *WORKS)
        for race in options.races:
            for name, found in races[race](options.corpora / corpus, servers):
                times.setdefault(name, {})[corpus] = found
                row([name, *(duration(found[work]) if work in found else "" for work in WORKS)])
    header("work", "ours", "against", *options.only)
    for work, ours, theirs in RATIOS:
        if ours in times:
            ratios = (times[theirs][c][work] / times[ours][c][work] for c in options.only)
            row([work, ours, theirs, *(f"{ratio:.1f}" for ratio in ratios)])


if __name__ == "__main__":
    main()
