import asyncio
import enum
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from decimal import Decimal

import pytest
import sqlalchemy as sa
from sqlalchemy.ext.asyncio import (
    AsyncSession,
    async_scoped_session,
    async_sessionmaker,
    create_async_engine,
)
from sqlalchemy.ext.hybrid import hybrid_property
from sqlalchemy.orm import Mapped, Session, mapped_column
from support import async_url, execute, statements_on
from tracked_app import new_base, taught

import sqlnb


def test_a_model_follows_its_rows(db, session, Ticket):
    sqlnb.track(Ticket, text="body", label="team", when="confirmed")
    session.add(ticket := Ticket(body="card lost", team="guess", confirmed=False))
    session.commit()
    assert sqlnb.models(db) == []
    for changes, expected in [
        ({"team": "cards", "confirmed": True}, {"cards": 1}),
        ({"team": "fraud"}, {"fraud": 1}),
        ({"body": ""}, None),
        ({"body": "card stolen", "id": 99}, {"fraud": 1}),
        ({"id": 100}, {"fraud": 1}),
        ({"team": None}, None),
        ({"team": "fraud"}, {"fraud": 1}),
        ({"team": "x" * 1000}, None),
        ({"team": "cards"}, {"cards": 1}),
    ]:
        for name, value in changes.items():
            setattr(ticket, name, value)
        session.commit()
        assert taught(db).get("default") == expected
    session.delete(ticket)
    session.commit()
    assert taught(db) == {}


def test_what_is_rolled_back_teaches_nothing(db, session, Ticket):
    sqlnb.track(Ticket, text="body", label="team")
    session.add(Ticket(body="a", team="rolled back"))
    session.flush()
    session.rollback()
    session.add(kept := Ticket(body="b", team="kept"))
    session.flush()
    savepoint = session.begin_nested()
    session.add(Ticket(body="c", team="rolled back"))
    session.delete(kept)
    session.flush()
    savepoint.rollback()
    with statements_on(session.bind) as seen, session.begin_nested():
        session.add(Ticket(body="d", team="released"))
    assert not any("sqlnb" in statement for statement in seen)  # no lock before the real commit
    session.commit()
    with session.begin():
        session.begin_nested()
        session.add(Ticket(body="e", team="left open"))
    assert taught(db) == {"default": {"kept": 1, "left open": 1, "released": 1}}


def test_a_model_for_each_customer(db, session, Ticket):
    sqlnb.track(Ticket, model=lambda t: t.customer, text=lambda t: t.body * 2, label="team")
    session.add_all(tickets := [Ticket(body="x ", team="t", customer=name) for name in "aab"])
    session.commit()
    tickets[0].customer = "c"
    session.delete(tickets[2])
    session.commit()
    assert taught(db) == {"a": {"t": 1}, "c": {"t": 1}}


def test_an_unrelated_edit_does_not_touch_the_model(session, Ticket):
    sqlnb.track(Ticket, text="body", label="team")
    session.add(ticket := Ticket(body="x", team="t"))
    session.commit()
    with statements_on(session.bind) as seen:
        ticket.customer = "b"
        session.commit()
    assert seen
    assert not any("sqlnb" in statement for statement in seen)


class Upper(sa.TypeDecorator):
    impl, cache_ok = sa.Text, True

    def process_bind_param(self, value, dialect):
        return value.upper()

    def process_result_value(self, value, dialect):
        return value.lower()


@pytest.mark.filterwarnings("ignore:.*Decimal objects natively")
@pytest.mark.parametrize(
    ("type_", "keys"),
    [
        (sa.Uuid, [uuid.UUID(int=n * 10**30) for n in range(3)]),
        (sa.LargeBinary, [b"\xff\x00" * 8, b"\xfe\x00" * 8, b"plain"]),
        (sa.Numeric(6, 2), [Decimal("12.00"), Decimal(3), Decimal("0.50")]),
        (Upper, ["a", "b", "c"]),
    ],
)
def test_sync_agrees_with_track(db, engine, session, type_, keys):
    Team = enum.Enum("Team", {"CARDS": "Cards", "POST": "Post"})

    class Note(new_base()):
        __tablename__ = "notes"
        id = mapped_column(type_, primary_key=True, autoincrement=False)
        price = mapped_column(sa.Numeric(6, 2), default=Decimal("12.50"))
        title = mapped_column(sa.Text, default="lost card")
        sent = mapped_column(sa.DateTime, default=datetime(2020, 1, 2))
        team: Mapped[Team] = mapped_column(default=Team.POST)

    Note.metadata.create_all(engine)
    sqlnb.upgrade(engine)
    columns = {"text": ["title", "price"], "fields": ["price", "sent"], "label": "team"}
    tracker = sqlnb.track(Note, **columns, date="sent")
    session.add_all(notes := [Note(id=key) for key in keys])
    session.commit()
    notes[0].team = Team.CARDS
    session.delete(notes[1])
    session.commit()
    assert taught(db) == {"default": {"CARDS": 1, "POST": 1}}
    unchanged = sqlnb.Synced(learned=0, unchanged=2, forgotten=0, skipped=0)
    assert sqlnb.Classifier(engine).sync("notes", **columns, date="sent") == unchanged
    assert tracker.sync(engine) == unchanged


def test_joined_inheritance(db, engine, session):
    class Item(new_base()):
        __tablename__ = "items"
        id: Mapped[int] = mapped_column(primary_key=True)
        kind: Mapped[str]
        title: Mapped[str] = mapped_column(default="title")
        __mapper_args__ = {"polymorphic_on": "kind", "polymorphic_identity": "item"}  # noqa: RUF012

    class Bug(Item):
        __tablename__ = "bugs"
        id: Mapped[int] = mapped_column(sa.ForeignKey("items.id"), primary_key=True)
        body: Mapped[str]
        team: Mapped[str]
        __mapper_args__ = {"polymorphic_identity": "bug"}  # noqa: RUF012

    Item.metadata.create_all(engine)
    sqlnb.upgrade(engine)
    sqlnb.track(Bug, text="body", label="team")
    sqlnb.track(Bug, model="titles", text="body", label="title")
    session.add_all([Item(), bug := Bug(body="crash", team="core")])
    session.commit()
    session.execute(sa.insert(Bug), [{"body": "typo", "team": "docs"}])
    bug.title, bug.team = "renamed", "ui"
    session.commit()
    session.execute(sa.insert(Bug).returning(Bug.team), [{"id": 9, "body": "a", "team": "b"}])
    session.commit()
    session.execute(sa.update(Bug), [{"id": 9, "title": "renamed"}])
    session.commit()
    assert taught(db)["titles"] == {"renamed": 2, "title": 1}
    session.execute(sa.delete(Bug).where(Bug.team == "b"))
    session.commit()
    assert taught(db) == {"default": {"docs": 1, "ui": 1}, "titles": {"renamed": 1, "title": 1}}
    done = sqlnb.Classifier(engine).sync("bugs", text="body", label="team")
    assert (done.learned, done.unchanged) == (0, 2)


def test_dates_and_the_label_column_are_recorded(db, engine, session, Ticket):
    dates = {1: datetime(2020, 1, 1, tzinfo=UTC), 2: datetime(2024, 1, 1, tzinfo=UTC)}
    sqlnb.track(Ticket, text="body", label="team", date=lambda t: dates[t.id])
    session.add_all([Ticket(id=1, body="x", team="old"), Ticket(id=2, body="x", team="new")])
    session.commit()
    nb = sqlnb.Classifier(engine)
    assert (nb.forget(before="2022-01-01"), nb.labels()) == (1, {"new": 1})
    with pytest.raises(sqlnb.InputError, match="label column"):
        nb.classify_table("tickets", text="body", into="team")


def test_json_and_lists_lose_nothing_and_make_nothing_up(db, engine, session, caplog):
    class Payment(new_base()):
        __tablename__ = "payments"
        id: Mapped[int] = mapped_column(primary_key=True)
        extra = mapped_column(sa.JSON)
        payee: Mapped[str]
        kinds = mapped_column(sa.JSON)

    Payment.metadata.create_all(engine)
    sqlnb.upgrade(engine)
    columns = {"text": ["extra", "payee"], "label": "kinds"}
    sqlnb.track(Payment, model="one", **columns)
    sqlnb.track(Payment, model="many", **columns, multilabel=True)
    for kinds in (["a"], ["a", "b"], []):
        session.add(Payment(extra={"note": "fuel"}, payee="shell", kinds=kinds))
    session.commit()
    assert taught(db) == {"one": {"a": 1}, "many": {"a": 2, "b": 1}}
    assert "multilabel=True" in caplog.text
    assert sqlnb.Classifier(engine, "many").info().documents == 3
    assert sqlnb.Classifier(engine, "one").classify("shell fuel").known == 1


def test_a_function_may_give_a_record_or_counts(db, engine, session, Ticket):
    record = sqlnb.track(Ticket, text=lambda t: sqlnb.Record(t.body, who=t.customer), label="team")
    counts = sqlnb.track(Ticket, model="counts", text=lambda t: {t.body: 2}, label="team")
    session.add(Ticket(body="Nul\\u0000", team="t"))
    session.commit()
    assert sqlnb.Classifier(engine).info().fields == ["who"]
    assert sqlnb.Classifier(engine, "counts").info().tokens == 2
    assert record.sync(engine).unchanged == counts.sync(engine).unchanged == 1


def test_the_handle_reads_a_row_as_it_is_learned(db, engine, session, Ticket):
    session.add_all([Ticket(body="etal", team="post"), Ticket(body="drac", team="cards")])
    session.commit()
    tracker = sqlnb.track(Ticket, text=lambda t: t.body[::-1], label="team")
    session.add(Ticket(body="etal", team="post"))
    assert tracker.sync(session).learned == 3
    session.rollback()
    assert taught(db) == {}
    assert (tracker.sync(engine).learned, tracker.sync(engine).unchanged) == (2, 2)
    assert sqlnb.Classifier(engine).classify("card").label == "cards"
    assert tracker.classify(session, Ticket(body="drac")).label == "cards"
    assert tracker.classify(session, Ticket(body="drac"), min_probability=1).label is None
    with pytest.raises(sqlnb.InputError, match="does not follow"):
        tracker.classify(session, "drac")


def test_the_handle_syncs_a_model_for_each_customer(db, engine, session, Ticket):
    session.add_all(Ticket(body="x", team="t", customer="abc"[n % 3]) for n in range(600))
    session.commit()
    tracker = sqlnb.track(Ticket, model=lambda t: t.customer, text="body", label="team")
    sqlnb.Classifier(engine, "all").sync("tickets", text="body", label="team")
    assert tracker.sync(engine).learned == 600
    execute(db, "UPDATE tickets SET customer = 'd' WHERE customer = 'a'")
    with pytest.raises(sqlnb.InputError, match="allow_empty"):
        tracker.sync(engine)
    assert tracker.sync(engine, allow_empty=True) == sqlnb.Synced(0, 600, 200, 0)
    assert taught(db) == {"all": {"t": 600}, **{name: {"t": 200} for name in "bcd"}}


def test_a_precision_is_kept_from_the_first_row(db, engine, session, Ticket):
    tracker = sqlnb.track(Ticket, text="body", label="team", precision=0.9)
    rows = [Ticket(body=f"{team} n{n}", team=team) for n in range(150) for team in ("card", "post")]
    session.add_all(rows[:6])
    session.commit()
    assert tracker.classify(session, Ticket(body="card")).reason == "unsure"
    session.add_all(rows[6:])
    session.commit()
    assert tracker.classify(session, Ticket(body="card n3")).label == "card"


@pytest.mark.parametrize("model", ["old", "new"])
def test_a_precision_holds_before_any_commit_has_stored_it(engine, session, Ticket, model):
    sqlnb.Classifier(engine, "old").train_many([("card", "card"), ("post", "post")])
    asked = {"model": model, "base": "old" if model == "new" else None, "precision": 0.9}
    tracker, row = sqlnb.track(Ticket, text="body", label="team", **asked), Ticket(body="card")
    assert tracker.classify(session, row).reason == "unsure"
    assert tracker.classify(session, row, min_probability=0).label == "card"


def test_new_models_lean_on_the_base(db, engine, session, Ticket):
    tracker = sqlnb.track(Ticket, model=lambda t: t.customer, text="body", label="team", base="a")
    session.add_all([Ticket(body="late parcel", team="post"), Ticket(body="pin", team="cards")])
    session.commit()
    assert tracker.classify(session, Ticket(body="parcel", customer="b")).label == "post"
    session.add(Ticket(body="refund", team="billing", customer="b"))
    session.commit()
    assert sqlnb.Classifier(engine, "b").info().base == "a"


def test_an_async_session(db, Ticket):
    tracker = sqlnb.track(Ticket, model=lambda t: t.customer, text="body", label="team")

    async def main():
        engine = create_async_engine(async_url(db, "asyncpg"), poolclass=sa.NullPool)
        async with AsyncSession(engine) as session:
            session.add_all(
                tickets := [Ticket(body="x", team="kept"), Ticket(body="y", team="gone")]
            )
            await session.commit()
            await session.delete(tickets[1])
            await session.commit()
            assert (await tracker.classify(session, tickets[0])).known == 1  # which has expired
            assert (await tracker.sync(session)).unchanged == 1
            await session.commit()
        assert (await tracker.sync(engine)).unchanged == 1
        scoped = async_scoped_session(async_sessionmaker(engine), asyncio.current_task)
        assert (await tracker.classify(scoped, Ticket(body="x", customer="a"))).known == 1
        await scoped.remove()

    asyncio.run(main())
    assert taught(db) == {"a": {"kept": 1}}


@pytest.mark.parametrize("orders", [([1, 2], [2]), ([1, 2], [4, 3])])
def test_transactions_do_not_deadlock(db, engine, session, Ticket, orders):
    """The second case touches the models a and b in opposite orders."""
    sqlnb.track(Ticket, model=lambda t: t.customer, text="body", label="team")
    session.add_all(Ticket(id=n, body="x", team="old", customer=c) for n, c in enumerate("abab", 1))
    session.commit()
    both_flushed = threading.Barrier(1 if engine.name == "sqlite" else 2)  # SQLite has one writer

    def edit(ids):
        with Session(engine) as own:
            for id in ids:
                own.get(Ticket, id).team = "new"
                own.flush()
                if id == ids[0]:
                    both_flushed.wait(30)
            own.commit()

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(edit, orders))
    assert sum(labels["new"] for labels in taught(db).values()) == len({*orders[0], *orders[1]})


def test_a_wrong_name_is_refused_at_once(Ticket):
    with pytest.raises(sqlnb.InputError, match="no attribute 'text'"):
        sqlnb.track(Ticket, text="text", label="team")
    with pytest.raises(sqlnb.InputError, match="mapped class"):
        sqlnb.track(dict, text="body", label="team")


def test_a_function_that_raises_does_not_fail_the_commit(db, session, Ticket, caplog):
    Ticket.shout = hybrid_property(lambda t: (t.body or "").upper())
    sqlnb.track(Ticket, model=lambda t: t.id, text="shout", label=lambda t: t.team.upper())
    session.add_all([Ticket(id=1, body="x"), Ticket(id=2, body="x", team="t")])
    session.commit()
    assert taught(db) == {"2": {"T": 1}}
    assert "Row 1 teaches nothing" in caplog.text


def test_two_trackers_can_hand_a_row_over(db, session, Ticket):
    sqlnb.track(Ticket, text="body", label="team", when="confirmed")
    sqlnb.track(Ticket, text="body", label="customer", when=lambda t: not t.confirmed)
    session.add(ticket := Ticket(body="x", team="t", confirmed=False))
    session.commit()
    ticket.confirmed = True
    session.commit()
    assert taught(db) == {"default": {"t": 1}}


def test_a_later_hook_of_the_apps_is_seen(db, session, Ticket):
    sqlnb.track(Ticket, text="body", label="team")
    session.add(ticket := Ticket(body="x", team="early"))
    sa.event.listen(session, "before_commit", lambda _: setattr(ticket, "team", "late"))
    session.commit()
    assert taught(db) == {"default": {"late": 1}}


def test_a_new_row_with_a_deleted_rows_key(db, session, Ticket):
    sqlnb.track(Ticket, model=lambda t: t.customer, text="body", label="team")
    session.add(ticket := Ticket(id=1, body="x", team="t", customer="a"))
    session.commit()
    session.delete(ticket)
    session.add(Ticket(id=1, body="y", team="t", customer="b"))
    session.commit()
    assert taught(db) == {"b": {"t": 1}}


def test_sync_on_a_session_sees_its_pending_rows(session, Ticket):
    session.add(Ticket(body="x", team="t"))
    assert sqlnb.Classifier(session).sync("tickets", text="body", label="team").learned == 1
