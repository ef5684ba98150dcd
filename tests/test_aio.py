"""The async front, over every async driver."""

import asyncio
import threading
from concurrent.futures import ProcessPoolExecutor
from inspect import isfunction, signature
from itertools import count

import pytest
import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.util import greenlet_spawn
from support import BASE, async_url, corpus, execute, stored

import sqlnb
from sqlnb.store.connection import loop
from sqlnb.store.connection.database import Database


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


def test_async_has_every_method_and_argument():
    public = {name for name in vars(sqlnb.Classifier) if not name.startswith("_")}
    for name in public - {"close"} | {"__init__"}:
        sync, twin = (
            [(p.name, p.kind, p.default) for p in signature(vars(front)[name]).parameters.values()]
            for front in (sqlnb.Classifier, sqlnb.AsyncClassifier)
        )
        assert twin == sync, name


def test_async_has_every_function_that_takes_a_database():
    functions = [f for name in sqlnb.__all__ if isfunction(f := getattr(sqlnb, name))]
    taking_one = [f for f in functions if next(iter(signature(f).parameters)) == "db"]
    assert sqlnb.upgrade in taking_one
    for function in taking_one:
        twin = signature(getattr(sqlnb.AsyncClassifier, function.__name__)).parameters
        assert set(signature(function).parameters) - set(twin) <= {"db", "schema", "since"}


def test_watching_until_cancelled(async_db):
    db, engine = async_db
    execute(db, "CREATE TABLE t (id integer PRIMARY KEY, body text, team text)")

    async def main():
        nb, rounds = sqlnb.AsyncClassifier(engine), asyncio.Queue()
        await nb.add_triggers("t")
        options = {"text": "body", "label": "team", "report": lambda done, _: rounds.put(done)}
        watching = asyncio.create_task(nb.watch("t", **options))
        async with asyncio.timeout(20):
            await rounds.get()
            async with engine.begin() as connection:
                await connection.execute(sa.text("INSERT INTO t VALUES (1, 'late', 'delivery')"))
            while not (await rounds.get()).learned:
                pass
            watching.cancel()
            await asyncio.wait([watching])
        assert watching.cancelled()
        await nb.drop_triggers("t")
        assert (await nb.labels(), await nb.check()) == ({"delivery": 1}, [])

    asyncio.run(main())


def test_each_front_points_to_the_other(async_db):
    db, engine = async_db
    with pytest.raises(sqlnb.InputError, match="AsyncClassifier"):
        sqlnb.Classifier(engine)
    with pytest.raises(sqlnb.InputError, match="AsyncEngine"):
        sqlnb.AsyncClassifier(db)


def test_the_constructors_arguments_reach_the_model(async_db):
    _, engine = async_db

    async def main():
        await sqlnb.AsyncClassifier(engine, "starter").train_many(examples=BASE)
        young = sqlnb.AsyncClassifier(engine, "young", base="starter", cache=True)
        assert (await young.classify("cheap")).label == "spam"
        tags = sqlnb.AsyncClassifier(engine, tokenizer="pairs", method="adaptive", multilabel=True)
        await tags.train_many([("tax invoice", ["a", "b"]), ("lunch", [])])
        return await tags.settings()

    stored = asyncio.run(main())
    assert (stored.tokenizer.name, stored.method, stored.multilabel) == ("pairs", "adaptive", True)


@pytest.mark.parametrize("examples", ["a text", {"a": "b"}, 7])
def test_what_is_no_list_of_documents_is_refused(sqlite, examples):
    nb = sqlnb.AsyncClassifier(create_async_engine(async_url(sqlite, ""), poolclass=sa.NullPool))
    with pytest.raises(sqlnb.InputError, match="list or iterator"):
        asyncio.run(nb.train_many(examples))


def test_the_loop_turns_while_documents_are_counted(async_db):
    _, engine = async_db
    asked, answered, readers = threading.Event(), threading.Event(), set()

    class Slow(tuple):
        def __len__(self):  # the core asks, once it has the example
            asked.set()
            assert answered.wait(10), "the loop stood still"
            return super().__len__()

    def examples():
        readers.add(threading.get_ident())
        yield from map(Slow, BASE)

    async def main():
        training = asyncio.create_task(sqlnb.AsyncClassifier(engine).train_many(examples()))
        while not (asked.is_set() or training.done()):
            await asyncio.sleep(0.001)
        answered.set()
        assert (await training).learned == 2

    asyncio.run(main())
    assert asked.is_set() and readers == {threading.get_ident()}


def test_an_iterables_error_reaches_the_caller(async_db):
    db, engine = async_db
    sqlnb.upgrade(db)

    async def failing():
        yield BASE[0]
        raise KeyError("the caller's own")

    with pytest.raises(KeyError, match="own"):
        asyncio.run(sqlnb.AsyncClassifier(engine).train_many(failing()))
    assert sqlnb.models(db) == []


def test_cancelling_stops_an_endless_job(async_db):
    _, engine = async_db
    started = asyncio.Event()

    def endless():
        for _ in count():
            started.set()
            yield BASE[0]

    async def main():
        training = asyncio.create_task(sqlnb.AsyncClassifier(engine).train_many(endless()))
        await started.wait()
        training.cancel()
        await asyncio.wait([training])
        assert training.cancelled()

    asyncio.run(main())


@pytest.mark.parametrize("borrowed", [False, True])
@pytest.mark.parametrize("fails_too", [False, True])
def test_cancelling_between_two_statements_undoes_the_first(async_db, borrowed, fails_too):
    db, engine = async_db
    execute(db, "CREATE TABLE t (n integer)")
    wrote, cancelled = threading.Event(), threading.Event()

    def write(host):
        with Database(host).writing() as store:
            store.run("INSERT INTO t VALUES (1)")
            wrote.set()
            cancelled.wait(10)
            assert not fails_too
            store.run("INSERT INTO t VALUES (2)")

    async def main():
        async with AsyncSession(engine) as session:
            host = session.sync_session if borrowed else engine.sync_engine
            task = asyncio.create_task(
                session.run_sync(lambda _: loop.compute(lambda: write(host)))
            )
            await asyncio.to_thread(wrote.wait, 10)
            task.cancel()
            await asyncio.sleep(0)
            cancelled.set()
            await asyncio.wait([task])
            assert task.cancelled()
            await session.execute(sa.text("INSERT INTO t VALUES (3)"))
            await session.commit()

    asyncio.run(main())
    assert execute(db, "SELECT n FROM t") == [(3,)]


def test_a_worker_forked_from_the_thread_is_on_its_own():
    def ask_a_worker():
        with ProcessPoolExecutor(1) as workers:
            return loop.is_in_thread(), workers.submit(loop.is_in_thread).result()

    assert asyncio.run(greenlet_spawn(loop.compute, ask_a_worker)) == (True, False)


def test_a_pause_lets_other_tasks_run(async_db):
    _, engine = async_db

    async def main():
        session, ran = AsyncSession(engine), []
        asyncio.get_running_loop().call_soon(ran.append, True)
        await session.run_sync(lambda sync: Database(sync).pause(0))
        assert ran

    asyncio.run(main())
