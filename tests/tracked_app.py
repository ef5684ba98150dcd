"""A small app for the tests of `track`, and ways to look at what it has taught."""

import asyncio

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column
from support import async_url, engine_of, execute, stored

import sqlnb

LEVELS = ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"]


def new_base():
    class Base(DeclarativeBase):
        pass

    return Base


def ticket_class():
    class Ticket(new_base()):
        __tablename__ = "tickets"
        id: Mapped[int] = mapped_column(primary_key=True)
        body: Mapped[str | None]
        team: Mapped[str | None]
        guess: Mapped[str | None]
        customer: Mapped[str] = mapped_column(default="a")
        confirmed: Mapped[bool] = mapped_column(default=True)

    return Ticket


def in_session(db, driver, work, **options):
    """Call `work(session)` on a Session, or with an async driver on an AsyncSession's."""
    if driver == "sync":
        with Session(engine_of(db, **options)) as session:
            return work(session)

    async def main():
        options.setdefault("poolclass", sa.NullPool)
        engine = create_async_engine(async_url(db, driver), **options)
        async with AsyncSession(engine) as session:
            result = await session.run_sync(work)
        await engine.dispose()
        return result

    return asyncio.run(main())


def taught(db):
    models = [model.name for model in sqlnb.models(db) if model.labels]
    return {name: sqlnb.Classifier(engine_of(db), name).labels() for name in models}


def pending(db):
    return execute(db, "SELECT count(*) FROM sqlnb_pending")[0][0]


def assert_exact(db, model="default", table="tickets", **columns):
    """The model is what a rebuild from the table gives, and nothing is pending."""
    columns = {"text": "body", "label": "team", "allow_empty": True} | columns
    assert pending(db) == 0
    with sqlnb.Classifier(db, "rebuilt") as rebuilt:
        rebuilt.sync(table, **columns)
        assert stored(db, model) == stored(db, "rebuilt")
        rebuilt.drop()
