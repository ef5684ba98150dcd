import asyncio
import enum
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.ext.hybrid import hybrid_property
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column
from support import async_url, statements_on

import sqlnb


@pytest.fixture
def Ticket(engine):
    class Base(DeclarativeBase):
        pass

    class Ticket(Base):
        __tablename__ = "tickets"
        id: Mapped[int] = mapped_column(primary_key=True)
        body: Mapped[str | None]
        team: Mapped[str | None]
        customer: Mapped[str] = mapped_column(default="a")
        confirmed: Mapped[bool] = mapped_column(default=True)

    Base.metadata.create_all(engine)
    sqlnb.upgrade(engine)
    return Ticket


@pytest.fixture
def session(engine):
    with Session(engine) as session:
        yield session


def taught(db):
    return {m.name: sqlnb.Classifier(db, m.name).labels() for m in sqlnb.models(db) if m.labels}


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


def test_sync_agrees_with_track_and_mends_a_bulk_delete(db, engine, session):
    class Base(DeclarativeBase):
        pass

    Team = enum.Enum("Team", {"CARDS": "Cards", "POST": "Post"})

    class Note(Base):
        __tablename__ = "notes"
        id: Mapped[uuid.UUID] = mapped_column(primary_key=True, default=uuid.uuid4)
        title: Mapped[str]
        body: Mapped[str | None]
        team: Mapped[Team]

    Base.metadata.create_all(engine)
    sqlnb.upgrade(engine)
    sqlnb.track(Note, text=["title", "body"], label="team")
    session.add_all(Note(title=team.value, team=team) for team in Team)
    session.commit()
    session.execute(sa.delete(Note).where(Note.team == Team.POST))
    session.commit()
    done = sqlnb.Classifier(db).sync("notes", text=["title", "body"], label="team")
    assert (done.learned, done.unchanged, done.forgotten) == (0, 1, 1)
    assert sqlnb.Classifier(db).forget(session.scalar(sa.select(Note.id)), source="notes") == 1


def test_an_async_session(db, Ticket):
    sqlnb.track(Ticket, model=lambda t: t.customer, text="body", label="team")

    async def main():
        engine = create_async_engine(async_url(db, "asyncpg"), poolclass=sa.NullPool)
        async with AsyncSession(engine) as session:
            session.add_all(
                tickets := [Ticket(body="x", team="kept"), Ticket(body="y", team="gone")]
            )
            await session.commit()
            await session.delete(tickets[1])
            await session.commit()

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
