"""Several apps write while `sync` and `--into` run, and one app is killed."""

import multiprocessing
import os
import random
import time

import pytest
import sqlalchemy as sa
from sqlalchemy.orm import Session
from support import corpus, engine_of, execute
from tracked_app import assert_exact, ticket_class

import sqlnb

TRANSACTIONS = int(os.environ.get("SQLNB_TEST_STRESS", 45))  # of each app
ROWS = 25  # few, so that the apps meet on them


def app(db, seed, transactions, level, committed):
    """Each transaction writes one row, so the app by itself can never deadlock."""
    sqlnb.track(Ticket := ticket_class(), text="body", label="team")
    sqlite = {"connect_args": {"timeout": 60}}
    options = sqlite if db.startswith("sqlite") else {"isolation_level": level}
    engine, rng = engine_of(db, poolclass=None, **options), random.Random(seed)
    for body, team in corpus(transactions, seed=seed):
        its_own = Ticket.id % 4 == seed  # a stricter level fails the app's own races for a row
        ids = sa.select(Ticket.id).where(its_own if level != "READ COMMITTED" else sa.true())
        with Session(engine) as session:
            ids = session.scalars(ids).all()
            session.rollback()
            is_picked = Ticket.id == rng.choice(ids or [0])
            action = rng.choice(["edit", "relabel", "unlabel", "delete", "insert", "insert"])
            if action == "insert" and len(ids) < ROWS:
                session.add(Ticket(body=body, team=team))
                session.flush()
            elif action == "delete":
                session.execute(sa.delete(Ticket).where(is_picked))
            else:
                values = {"edit": {"body": body}, "unlabel": {"team": None}}.get(action)
                session.execute(sa.update(Ticket).where(is_picked).values(values or {"team": team}))
            session.rollback() if rng.random() < 0.15 else session.commit()
        committed.value += 1


@pytest.mark.parametrize(
    ("db", "level", "triggers"),
    [
        ("sqlite", "READ COMMITTED", True),
        ("postgres", "READ COMMITTED", False),
        ("postgres", "READ COMMITTED", True),
        ("postgres", "REPEATABLE READ", False),
    ],
    indirect=["db"],
)
def test_no_transaction_fails_and_the_model_ends_exact(db, level, triggers, capfd):
    sqlnb.upgrade(db)
    ticket_class().metadata.create_all(engine_of(db))
    if triggers:
        sqlnb.add_triggers(db, "tickets")
    spawn = multiprocessing.get_context("fork" if hasattr(os, "fork") else "spawn")
    progress = [spawn.Value("i", 0, lock=False) for _ in range(4)]
    victim, *apps = [
        spawn.Process(target=app, args=(db, seed, TRANSACTIONS, level, progress[seed]), daemon=True)
        for seed in range(4)
    ]
    for each in (victim, *apps):
        each.start()
    with sqlnb.Classifier(db) as nb:
        # The last third is left to the apps: a later sync would mend what they got wrong.
        while (
            all(each.is_alive() for each in apps)
            and max(p.value for p in progress) < TRANSACTIONS * 0.66
        ):
            if progress[0].value > TRANSACTIONS // 4:
                victim.kill()
            nb.sync("tickets", text="body", label="team", allow_empty=True)
            if level == "READ COMMITTED":  # or its writes would rightly fail the app's
                nb.classify_table("tickets", text="body", into="guess")
            time.sleep(0.01)
        victim.kill()
        victim.join()
        nb.forget("nothing")  # takes up what it left, should the others be done already
        for each in apps:
            each.join()
    assert [each.exitcode for each in apps] == [0, 0, 0]
    assert capfd.readouterr().err == ""
    assert execute(db, "SELECT count(*) FROM sqlnb_documents") != [(0,)]
    assert_exact(db)
    assert sqlnb.Classifier(engine_of(db)).check() == []
