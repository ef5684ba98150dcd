"""sqlnb as a guest in the host's transaction, over every driver."""

import asyncio

import pytest
import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session, scoped_session, sessionmaker
from support import BASE, async_url, corpus, engine_of, execute, statements_on, stored

import sqlnb


@pytest.fixture(params=["sqlite", "sqlite with BEGIN", "psycopg", "psycopg2"])
def host(request):
    """A host's engine."""
    if not request.param.startswith("sqlite"):
        return engine_of(request.getfixturevalue("postgres"), request.param)
    engine = engine_of(request.getfixturevalue("sqlite"))
    if request.param.endswith("BEGIN"):  # the recipe in SQLAlchemy's documentation
        sa.event.listen(
            engine, "connect", lambda driver, _: setattr(driver, "isolation_level", None)
        )
        sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    return engine


@pytest.mark.parametrize(
    "borrow", [sa.Engine.connect, Session, lambda e: scoped_session(sessionmaker(e))()]
)
def test_the_host_commits_and_rolls_back(host, borrow):
    sqlnb.upgrade(host)
    with borrow(host) as guest:
        nb = sqlnb.Classifier(guest)
        nb.train_many(BASE)
        assert nb.classify("cheap").label == "spam"
        assert sqlnb.Classifier(host).classify("cheap").reason == "untrained"
        guest.rollback()
        assert nb.classify("cheap").reason == "untrained"
        nb.train_many([(*example, n) for n, example in enumerate(BASE)])
        guest.commit()
    assert sqlnb.Classifier(host).classify("cheap").label == "spam"


def test_a_failed_call_leaves_the_transaction_as_it_was(host):
    sqlnb.Classifier(host).train_many(BASE)
    execute(host.url, "CREATE TABLE app (n integer)")
    before = stored(host.url)
    with host.begin() as connection:
        connection.execute(sa.text("INSERT INTO app VALUES (1)"))
        nb = sqlnb.Classifier(connection)
        with pytest.raises(sqlnb.ModelError):
            nb.untrain_many([BASE[0], ("cheap cheap", "ham")])
        assert nb.classify("cheap").label == "spam"
        connection.execute(sa.text("ALTER TABLE sqlnb_counts RENAME TO hidden"))
        for call in (lambda: nb.classify("cheap"), lambda: nb.train("x", "y")):
            with pytest.raises(sqlnb.DatabaseError):
                call()
        connection.execute(sa.text("ALTER TABLE hidden RENAME TO sqlnb_counts"))
    assert execute(host.url, "SELECT n FROM app") == [(1,)]
    assert stored(host.url) == before


def test_a_borrowed_connection_gets_no_tables_unasked(host):
    with host.connect() as connection:
        nb = sqlnb.Classifier(connection)
        assert nb.classify("x").reason == "untrained"
        with pytest.raises(sqlnb.SchemaError, match=r"sqlnb\.upgrade"):
            nb.train("x", "y")
        sqlnb.upgrade(connection)
        nb.train("x", "y")
        connection.rollback()
    assert sa.inspect(host).get_table_names() == []


def test_autocommit_is_still_all_or_nothing(host):
    with engine_of(host.url, host.driver, isolation_level="AUTOCOMMIT").connect() as connection:
        sqlnb.upgrade(connection)
        nb = sqlnb.Classifier(connection)
        nb.train_many(BASE)
        with pytest.raises(sqlnb.ModelError):
            nb.untrain_many([BASE[0], ("one two three", "ham")])
        assert sqlnb.Classifier(host).labels() == {"ham": 1, "spam": 1}


def test_no_setting_of_the_hosts_is_changed(host):
    with statements_on(host) as seen:
        sqlnb.Classifier(host).train_many(BASE)
        with host.begin() as connection:
            sqlnb.Classifier(connection).train("x", "y")
            sqlnb.Classifier(connection).classify("x")
    assert not [s for s in seen if s.startswith("SET") or (s.startswith("PRAGMA") and "=" in s)]
    if host.name == "sqlite":
        assert execute(host.url, "PRAGMA journal_mode") == [("delete",)]


def test_an_engine_that_waits_for_its_own_session_says_so(sqlite):
    engine = engine_of(sqlite, connect_args={"timeout": 0.05})
    sqlnb.upgrade(engine)
    with Session(engine) as session:
        sqlnb.Classifier(session).train("x", "y")
        with pytest.raises(sqlnb.BusyError, match="Session"):
            sqlnb.Classifier(engine).train("x", "y")


def test_a_repeatable_read_writer_that_lost_is_told_to_retry(postgres):
    sqlnb.Classifier(postgres).train_many(BASE)
    with engine_of(postgres, isolation_level="REPEATABLE READ").connect() as connection:
        late = sqlnb.Classifier(connection)
        late.classify("takes the snapshot")
        sqlnb.Classifier(postgres).train("new", "spam")
        with pytest.raises(sqlnb.BusyError, match="again"):
            late.train("new", "ham")


@pytest.fixture(params=["aiosqlite", "psycopg", "asyncpg"])
def async_db(request):
    db = request.getfixturevalue("sqlite" if request.param == "aiosqlite" else "postgres")
    return db, create_async_engine(async_url(db, request.param), poolclass=sa.NullPool)


@pytest.mark.parametrize("borrow", [lambda engine: engine.connect(), AsyncSession])
def test_the_async_host_commits_and_rolls_back(async_db, borrow):
    db, engine = async_db

    async def main():
        async with borrow(engine) as guest:
            nb = sqlnb.AsyncClassifier(guest)
            await nb.upgrade()
            await guest.commit()
            await nb.train("rolled back", "gone")
            await guest.rollback()
            await nb.train_many(BASE)
            with pytest.raises(sqlnb.ModelError):
                await nb.untrain("team", "spam")
            await guest.commit()

    asyncio.run(main())
    assert sqlnb.Classifier(db).labels() == {"ham": 1, "spam": 1}


def test_async_gives_what_sync_gives(async_db, tmp_path):
    db, engine = async_db
    examples = [(*example, n) for n, example in enumerate(corpus(200))]
    texts = [text for text, _ in corpus(20, seed=1)]
    twin = sqlnb.Classifier(db, "twin")
    twin.train_many(examples[1:])
    execute(
        db,
        "CREATE TABLE t (id integer PRIMARY KEY, a text, b text, c text)",
        "INSERT INTO t VALUES (1, 'w1', 'x', NULL)",
    )

    async def stream(items):
        for item in items:
            yield item

    async def main():
        nb = sqlnb.AsyncClassifier(engine)
        await nb.train_many(stream(examples[:190]))
        await asyncio.gather(*(nb.train(text, label, id=id) for text, label, id in examples[190:]))
        assert await nb.forget(0, before="2001-01-01") == 1
        assert stored(db) == stored(db, "twin")
        expected = [pytest.approx(p.scores) for p in twin.classify_many(texts)]
        assert [p.scores async for p in nb.classify_many(stream(texts))] == expected
        assert [p.scores for p in await nb.classify_many(texts)] == expected
        assert (await nb.classify(texts[0])).scores == expected[0]
        assert (await nb.explain(texts[0])).prediction.scores == expected[0]
        assert await nb.explain_label("label0", top=1)
        assert (await nb.evaluate(examples)).accuracy == twin.evaluate(examples).accuracy
        await nb.calibrate(corpus(100, seed=2))
        assert (await nb.sync("t", text="a", label="b")).learned == 1
        assert (await nb.classify_table("t", text="a", into="c")).filled == 1
        await nb.export(tmp_path / "export")
        await nb.import_(tmp_path / "export", replace=True)
        await nb.rename_label("label0", "label1")
        await nb.drop_label("x")
        assert (await nb.check(), (await nb.info()).documents) == ([], 199)
        await nb.drop()
        assert [model.name for model in await nb.models()] == ["twin"]

    asyncio.run(main())


def test_async_has_every_method():
    public = {name for name in vars(sqlnb.Classifier) if not name.startswith("_")}
    assert public - set(vars(sqlnb.AsyncClassifier)) == {"close"}


def test_each_front_points_to_the_other(async_db):
    db, engine = async_db
    with pytest.raises(sqlnb.InputError, match="AsyncClassifier"):
        sqlnb.Classifier(engine)
    with pytest.raises(sqlnb.InputError, match="AsyncEngine"):
        sqlnb.AsyncClassifier(db)


@pytest.mark.parametrize("pool", [sa.StaticPool, sa.SingletonThreadPool])
def test_an_engine_with_one_connection_leaves_its_transaction_alone(pool):
    engine = sa.create_engine("sqlite://", poolclass=pool)
    sqlnb.Classifier(engine).train_many(BASE)
    with Session(engine) as session:
        sqlnb.Classifier(session).train("x", "pending")
        with pytest.raises(sqlnb.BusyError, match="Session"):
            sqlnb.Classifier(engine).classify("x")
        assert "pending" in sqlnb.Classifier(session).labels()
    assert "pending" not in sqlnb.Classifier(engine).labels()
    engine.dispose()


def test_classifying_outlives_a_closed_connection(postgres):
    (nb := sqlnb.Classifier(postgres)).train_many(BASE)
    nb.classify("cheap")
    others = "pg_stat_activity WHERE datname = current_database() AND pid != pg_backend_pid()"
    assert execute(postgres, f"SELECT pg_terminate_backend(pid) FROM {others}")
    assert nb.classify("cheap").label == "spam"
