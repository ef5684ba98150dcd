"""How far the probabilities and a promised precision can be trusted, with no held-out file."""

import random
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa
from common import Pairs, header, load, load_split, parser, row
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

import sqlnb

CORPORA = "20ng sms banking77 r8 mr trec spamassassin fakebr waimai livedoor wisesight"
PRECISION = 0.95
STEP = 250


class Base(DeclarativeBase):
    pass


class Ticket(Base):
    __tablename__ = "tickets"
    id: Mapped[int] = mapped_column(primary_key=True)
    body: Mapped[str]
    team: Mapped[str]


def calibration(corpora: Path) -> None:
    header("corpus", "calibration error", "accuracy", "estimated from the training set")
    errors = []
    for name in CORPORA.split():
        training, test = load_split(corpora / name)
        (nb := sqlnb.Classifier(":memory:")).train_many(training)
        found, own = nb.evaluate(test), nb.evaluate(training[:: len(training) // 2000])
        errors.append(found.calibration_error)
        row([name, *(f"{x:.1%}" for x in (errors[-1], found.accuracy, own.accuracy))])
    row(["mean", f"{sum(errors) / len(errors):.1%}", "", ""])


def promise(corpora: Path) -> None:
    header(f"banking77 at {PRECISION:.0%}", "answered", "right", "sms answered", "trec answered")
    training, test = load_split(corpora / "banking77")
    for method in ("balanced", "adaptive"):
        (nb := sqlnb.Classifier(":memory:", method=method)).train_many(
            training, precision=PRECISION
        )
        found = nb.evaluate(test)
        others = (nb.evaluate(load(corpora / name / "test.jsonl.gz")) for name in ("sms", "trec"))
        shares = found.coverage, found.precision, *(each.coverage for each in others)
        row([method, *(f"{share:.1%}" for share in shares)])


def wrong_labels(training: Pairs) -> None:
    rng, labels = random.Random(0), sorted({label for _, label in training})
    wrong = set(rng.sample(range(len(training)), len(training) // 20))
    spoiled = [
        (text, rng.choice([x for x in labels if x != label]) if at in wrong else label)
        for at, (text, label) in enumerate(training)
    ]
    (nb := sqlnb.Classifier(":memory:")).train_many(spoiled)
    listed = [mistake.index in wrong for mistake in nb.evaluate(spoiled, mistakes=None).mistakes]
    header("mistakes read", "that are spoiled labels", f"of the {len(wrong)} spoiled, found")
    for read in (100, len(wrong), len(listed)):
        found = sum(listed[:read])
        row([f"{read:,}", f"{found / read:.0%}", f"{found / len(wrong):.0%}"])


def replay(tickets: Pairs) -> list[bool | None]:
    """Each ticket is classified and then committed with its true team. None is not routed."""
    outcomes = []
    with TemporaryDirectory() as folder:
        engine = sa.create_engine(f"sqlite:///{folder}/desk.db")
        sa.event.listen(engine, "connect", lambda db, _: db.execute("PRAGMA synchronous = OFF"))
        Base.metadata.create_all(engine)
        sqlnb.upgrade(engine)
        tracker = sqlnb.track(Ticket, model="desk", text="body", label="team", precision=PRECISION)
        with Session(engine) as session:
            for body, team in tickets:
                ticket = Ticket(body=body, team=team)
                label = tracker.classify(session, ticket).label
                outcomes.append(None if label is None else label == team)
                session.add(ticket)
                session.commit()
        engine.dispose()
    return outcomes


def routed(outcomes: list[bool | None]) -> tuple[float, float]:
    given = [outcome for outcome in outcomes if outcome is not None]
    return len(given) / len(outcomes), sum(given) / len(given) if len(given) >= 20 else float("nan")


def draw(outcomes: list[bool | None], path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    ends = range(STEP, len(outcomes) + 1, STEP)
    shares, right = zip(*(routed(outcomes[end - STEP : end]) for end in ends), strict=True)
    figure = Figure((6, 3), layout="constrained")
    axes = figure.add_subplot(xlabel="banking77 tickets learned", xlim=(0, None), ylim=(0, 1.03))
    axes.axhline(PRECISION, color="#999", linestyle="--", linewidth=1, label="asked for")
    axes.plot(ends, right, color="#16a34a", label="right, of those routed")
    axes.plot(ends, shares, color="#2563eb", label="routed")
    axes.set_xlim(0, len(outcomes))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(path, dpi=100, metadata={"Software": None})


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--chart", type=Path, help="draw the replay, as docs/routed.png is drawn")
    arguments = options.parse_args()
    calibration(arguments.corpora)
    promise(arguments.corpora)
    training = load(arguments.corpora / "banking77/train.jsonl.gz")
    wrong_labels(training)
    outcomes = replay(random.Random(0).sample(training, 5000))
    header("tickets", "routed", "right")
    for start, end in [*((n, n + 1000) for n in range(0, 5000, 1000)), (1000, 5000)]:
        row([f"{start + 1:,} to {end:,}", *(f"{x:.1%}" for x in routed(outcomes[start:end]))])
    if arguments.chart:
        draw(outcomes, arguments.chart)


if __name__ == "__main__":
    main()
