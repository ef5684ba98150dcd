"""sqlnb beside scikit-learn, BornSQL and fastText, in one run; prints tables and draws a chart."""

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
from matplotlib.figure import Figure

Times = dict[tuple[str, str, str], float]  # by corpus, contender and work

LONG = 4.0  # seconds: work that takes longer is not repeated
BORN_BATCH = 1000  # BornSQL's batch is timed on a sample, and scaled
TARGETS = [  # work, ours, theirs, goal, corpora
    ("one text", "sqlnb, SQLite", "scikit-learn", 2, ["sms", "banking77", "20ng"]),
    ("one text", "sqlnb, SQLite", "BornSQL, SQLite", 10, ["sms", "banking77", "20ng"]),
    ("one text", "sqlnb, Postgres", "BornSQL, Postgres", 10, ["sms", "banking77", "20ng"]),
    ("one text", "command, SQLite", "scikit-learn script", 3, ["sms", "20ng"]),
    ("train", "command, SQLite", "scikit-learn script", 2, ["20ng"]),
    ("train", "sqlnb, SQLite", "BornSQL, SQLite", 3, ["20ng"]),
    ("train", "sqlnb, Postgres", "BornSQL, Postgres", 3, ["20ng"]),
    ("train", "sqlnb, SQLite", "fastText", 3, ["20ng"]),
    ("train", "sqlnb, Postgres", "fastText", 3, ["20ng"]),
    ("test set", "command, SQLite", "scikit-learn script", 2, ["20ng"]),
]


def typical(measure: Callable[[], float]) -> float:
    """The median of three, unless the work is long."""
    first = measure()
    return first if first > LONG else median([first, measure(), measure()])


def libraries(
    corpus: Path, servers: dict[str, str | None]
) -> Iterator[tuple[str, list[float], str]]:
    train, test = load_split(corpus)
    test = random.Random(0).sample(test, len(test))
    kinds = {
        "sqlnb": contenders.Sqlnb,
        "async": contenders.AsyncSqlnb,
        "BornSQL": contenders.BornSql,
    }
    makers: dict[str, Callable[[ExitStack], contenders.Contender]] = {
        f"{name}, {database}": partial(_in_database, kind, server)
        for name, kind in kinds.items()
        for database, server in servers.items()
    }
    makers |= {
        "scikit-learn": lambda _: contenders.ScikitLearn(),
        "fastText": lambda _: contenders.FastText(),
    }
    for name, make in makers.items():
        with ExitStack() as stack:
            made: list[contenders.Contender] = []

            def trained_anew() -> float:
                made[:] = [make(stack)]  # noqa: B023
                return seconds(partial(made[0].train, train))  # noqa: B023

            training = typical(trained_anew)
            sample = test[:BORN_BATCH] if name.startswith("Born") else test
            texts, few = [text for text, _ in sample], 40 if name.startswith("Born") else 300
            made[0].one_by_one(texts[-10:])  # warm up
            one = typical(partial(seconds, partial(made[0].one_by_one, texts[:few]))) / few
            batch = (
                typical(partial(seconds, partial(made[0].batch, texts))) * len(test) / len(sample)
            )
            right = sum(
                said == label for said, (_, label) in zip(made[0].batch(texts), sample, strict=True)
            )
            yield name, [training, one, batch], f"{100 * right / len(sample):.1f}"


def _in_database(kind: type, server: str | None, stack: ExitStack) -> contenders.Contender:
    contender = kind(stack.enter_context(scratch_database(server)))
    if hasattr(contender, "close"):
        stack.callback(contender.close)
    return contender  # type: ignore[no-any-return]


def commands(
    corpus: Path, servers: dict[str, str | None]
) -> Iterator[tuple[str, list[float], str]]:
    train, test = corpus / "train.jsonl.gz", corpus / "test.jsonl.gz"
    text = "where is the card that I ordered"

    def timed(*command: object) -> float:
        return seconds(partial(run, *command))

    with TemporaryDirectory() as folder, ExitStack() as stack:
        output = Path(folder, "out.jsonl")
        for database, server in servers.items():
            urls: list[str] = []

            def trained_anew() -> float:
                url = stack.enter_context(scratch_database(server))  # noqa: B023
                urls.append(url.render_as_string(hide_password=False))  # noqa: B023
                return timed(*SQLNB, "train", train, "--db", urls[-1])  # noqa: B023

            training = typical(trained_anew)
            classify = partial(timed, *SQLNB, "classify", "--db", urls[-1])
            jobs = [partial(classify, text), partial(classify, "--input", test, "--output", output)]
            yield f"command, {database}", [training, *map(typical, jobs)], ""
        script = partial(
            timed,
            sys.executable,
            Path(__file__).with_name("sklearn_script.py"),
            Path(folder, "model"),
        )
        jobs = [
            partial(script, "train", train),
            partial(script, "classify", text),
            partial(script, "label", test, output),
        ]
        yield "scikit-learn script", list(map(typical, jobs)), ""


def ratios(times: Times) -> Iterator[tuple[str, str, str, str, float, int]]:
    for work, ours, theirs, goal, corpora in TARGETS:
        for corpus in corpora:
            if (corpus, ours, work) in times:
                yield (
                    work,
                    corpus,
                    ours,
                    theirs,
                    times[corpus, theirs, work] / times[corpus, ours, work],
                    goal,
                )


def draw(times: Times, path: Path) -> None:
    found = list(ratios(times))[::-1]
    figure = Figure((9, 0.3 * len(found) + 1), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="times as fast (| marks the goal)")
    names = [
        f"{work}, {corpus}: {ours} against {theirs.split(',')[0]}"
        for work, corpus, ours, theirs, *_ in found
    ]
    colours = [
        "#2563eb" if r >= goal else "#94a3b8" if r >= 1 else "#dc2626" for *_, r, goal in found
    ]
    axes.barh(names, [ratio - 1 for *_, ratio, _ in found], left=1, color=colours)
    axes.scatter([goal for *_, goal in found], names, marker="|", s=200, color="black", zorder=3)
    axes.axvline(1, color="black", linewidth=0.6)
    axes.set_xticks([0.5, 1, 2, 3, 5, 10, 20], ["0.5", "1", "2", "3", "5", "10", "20"])
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument(
        "--only", nargs="*", default=["sms", "banking77", "20ng", "livedoor", "nsmc"]
    )
    arguments.add_argument("--postgres", help="the URL of a server that may be given new databases")
    arguments.add_argument("--chart", type=Path)
    options = arguments.parse_args()
    servers = {"SQLite": None} | ({"Postgres": options.postgres} if options.postgres else {})
    times: Times = {}
    works = ["train", "one text", "test set"]
    for name in options.only:
        header(name, "accuracy", *works)
        for race in (libraries, commands):
            for contender, measured, accuracy in race(options.corpora / name, servers):
                times |= {
                    (name, contender, work): t for work, t in zip(works, measured, strict=True)
                }
                row([contender, accuracy, *map(duration, measured)])
    header("work", "corpus", "ours", "against", "times as fast", "goal")
    for *names, ratio, goal in ratios(times):
        row([*names, f"{ratio:.1f}", f"{goal}{'' if ratio >= goal else ', missed'}"])
    if options.chart:
        draw(times, options.chart)


if __name__ == "__main__":
    main()
