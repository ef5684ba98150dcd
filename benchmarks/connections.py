"""What a statement costs on each kind of connection, and how long async calls stall the loop."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import closing
from functools import partial

import sqlalchemy as sa
from common import Pairs, duration, header, load_split, parser, row, scratch_database, seconds
from sqlalchemy.ext.asyncio import create_async_engine
from sqlalchemy.orm import Session

import sqlnb
from sqlnb.store.connection.database import Database, Store

REPEATS = 1_000


def select(store: Store) -> object:
    return store.run("SELECT CAST(:word AS text)", word="word")


def each(call: Callable[[], object]) -> str:
    best = min(seconds(lambda: [call() for _ in range(REPEATS)]) for _ in range(5))
    return f"{best / REPEATS * 1e6:.0f} µs"


def statements(url: sa.URL) -> list[str]:
    sqlnb.upgrade(url)
    engine, bare = sa.create_engine(url), sa.text("SELECT CAST(:word AS text)")
    with Session(engine) as session, closing(Database(url)) as own:
        figures = [
            each(partial(own.query, select)),
            each(partial(Database(engine).query, select)),
            each(lambda: Database(session).query(select)),
            each(lambda: session.execute(bare, {"word": "word"}).all()),
        ]
    engine.dispose()
    return figures


async def longest_stall(work: Awaitable[object]) -> str:
    task, longest = asyncio.ensure_future(work), 0.0
    while not task.done():
        start = time.perf_counter()
        await asyncio.sleep(0.001)
        longest = max(longest, time.perf_counter() - start)
    await task
    return duration(longest)


async def stalls(url: sa.URL, train: Pairs, test: Pairs) -> list[str]:
    engine = create_async_engine(url)
    nb = sqlnb.AsyncClassifier(engine)
    figures = [
        await longest_stall(nb.train_many(train)),
        await longest_stall(nb.classify_many(text for text, _ in test)),
    ]
    await engine.dispose()
    return figures


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--corpus", default="20ng")
    options.add_argument("--postgres", help="the URL of a server to measure too")
    arguments = options.parse_args()
    servers = {"aiosqlite": None} | {
        driver: arguments.postgres for driver in ("psycopg", "asyncpg") if arguments.postgres
    }

    header("one trivial statement", "URL", "Engine", "Session", "the Session's own `execute`")
    for server in dict.fromkeys(servers.values()):
        with scratch_database(server) as url:
            row([url.get_backend_name(), *statements(url)])

    train, test = load_split(arguments.corpora / arguments.corpus)
    header(f"the loop's longest stall, {arguments.corpus}", "`train_many`", "`classify_many`")
    for driver, server in servers.items():
        with scratch_database(server) as url:
            async_url = url.set(drivername=f"{url.get_backend_name()}+{driver}")
            row([driver, *asyncio.run(stalls(async_url, train, test))])


if __name__ == "__main__":
    main()
