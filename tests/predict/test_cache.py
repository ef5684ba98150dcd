from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from servers import postgres_server
from sqlalchemy.orm import Session
from support import (
    BASE,
    METHODS,
    assert_same,
    command,
    corpus,
    engine_of,
    execute,
    statements_on,
    tagged,
)

import sqlnb
from sqlnb.predict import cache

texts = st.lists(st.sampled_from(["ab", "cd", "ef", "gh"]), min_size=1, max_size=4).map(" ".join)


def test_any_history_answers_as_the_group_by_does(db):
    sqlnb.upgrade(db)

    class History(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.connection = engine_of(db).connect()
            self.nb = sqlnb.Classifier(self.connection)
            self.cached = sqlnb.Classifier(self.connection, cache=True)

        @rule(text=texts, label=st.sampled_from("XYZ"), id=st.none() | st.integers(1, 3))
        def train(self, text, label, id):
            self.nb.train(text, label, id=id)

        @rule(text=texts, label=st.sampled_from("XYZ"))
        def another_writer_trains(self, text, label):
            self.connection.commit()
            with sqlnb.Classifier(db) as other:
                other.train(text, label)

        @rule(text=texts, other=texts)
        def train_twice_from_one_state(self, text, other):
            """A counter of changes would have the same value after both."""
            self.nb.train("ab", "X")
            savepoint = self.connection.begin_nested()
            self.nb.train(text, "Y")
            self.agrees()
            savepoint.rollback()
            self.nb.train(other, "Z")

        @rule(id=st.integers(1, 3))
        def forget(self, id):
            self.nb.forget(id)

        @precondition(lambda self: "X" in self.nb.labels())
        @rule(change=st.sampled_from(["rename", "merge", "drop", "laplace", "ratio"]))
        def reshape(self, change):
            if change == "drop":
                self.nb.drop_label("X")
            elif change in METHODS:
                self.nb.set_method(change)
            else:
                self.nb.rename_label("X", "Y" if change == "merge" else "W")

        @rule()
        def drop(self):
            self.nb.drop(missing_ok=True)

        @rule(keeps=st.booleans())
        def end(self, keeps):
            self.connection.commit() if keeps else self.connection.rollback()

        @invariant()
        def agrees(self):
            for text in ("ab cd", "ef gh cd zz"):
                assert_same(self.cached.classify(text), self.nb.classify(text))

        def teardown(self):
            self.connection.close()

    run_state_machine_as_test(History, settings=settings(max_examples=6, stateful_step_count=25))


@pytest.mark.parametrize(
    ("method", "multilabel"),
    [*((m, False) for m in METHODS), ("balanced", True), ("adaptive", True)],
)
def test_every_way_of_scoring_agrees(db, method, multilabel):
    examples = tagged if multilabel else corpus
    nb = sqlnb.Classifier(db, method=method, multilabel=multilabel)
    nb.train_many(examples(60))
    cached = sqlnb.Classifier(db, cache=True)
    asked = ["", "zorp", *(f"{text} zorp" for text, _ in examples(12, seed=1))]
    batches = zip(nb.classify_many(asked), cached.classify_many(asked[::-1]), strict=True)
    for at, (in_batch, in_cached_batch) in enumerate(batches):
        assert_same(in_batch, expected := nb.classify(asked[at]))
        assert_same(cached.classify(asked[at]), expected)
        assert_same(nb.explain(asked[at]).prediction, expected)
        assert_same(in_cached_batch, nb.classify(asked[-1 - at]))


def test_another_process_is_seen_at_once(base, db):
    cached = sqlnb.Classifier(db, cache=True)
    assert cached.classify("cheap").label == "spam"
    command("train", "--db", db, "--label", "sale", "--text", "cheap", "--weight", 99)
    assert cached.classify("cheap").label == "sale"


def test_a_replica_answers_from_its_own_state():
    with postgres_server() as primary:
        sqlnb.Classifier(primary).train_many(BASE)
        with postgres_server(replica_of=primary) as replica:
            execute(replica, "SELECT pg_wal_replay_pause()")
            while execute(replica, "SELECT pg_is_wal_replay_paused()") != [(True,)]:
                pass
            ahead, behind = (sqlnb.Classifier(url, cache=True) for url in (primary, replica))
            ahead.train("cheap", "sale", weight=99)
            for _ in range(2):
                assert [nb.classify("cheap").label for nb in (ahead, behind)] == ["sale", "spam"]


@pytest.mark.parametrize("cached", [False, True])
def test_a_new_classifier_for_each_request_costs_one_statement(base, db, cached):
    engine = engine_of(db, poolclass=sa.QueuePool)
    for text in ("cheap", "pills"):
        with Session(engine) as session, statements_on(engine) as seen:
            assert sqlnb.Classifier(session, cache=cached).classify(text).label == "spam"
    assert len([s for s in seen if not s.startswith(("SAVEPOINT", "RELEASE"))]) == 1


def test_tables_that_are_dropped_and_made_again(base, db, engine):
    nb = sqlnb.Classifier(engine, cache=True)
    assert nb.classify("cheap").label == "spam"
    cascade = "" if engine.name == "sqlite" else "CASCADE"
    execute(db, *(f"DROP TABLE {name} {cascade}" for name in sa.inspect(engine).get_table_names()))
    assert nb.classify("cheap").reason == "untrained"
    nb.train_many([("cheap", "sale"), ("dear", "luxury")])
    assert nb.classify("cheap").label == "sale"


def test_threads_share_it_beside_a_writer(nb, db):
    nb.train_many(corpus(50))
    cached, asked = sqlnb.Classifier(db, cache=True), [text for text, _ in corpus(40, seed=1)]
    possible = [list(nb.classify_many(asked))]
    with ThreadPoolExecutor(4) as pool:
        found = [pool.submit(cached.classify, text) for text in asked * 4]
        for example in corpus(5, seed=2):
            nb.train(*example)
            possible.append(list(nb.classify_many(asked)))
    for at, answer in enumerate(found):
        scores = [pytest.approx(state[at % len(asked)].scores) for state in possible]
        assert answer.result().scores in scores


def test_a_model_that_was_read_whole_still_follows_writes(engine):
    nb, cached = (sqlnb.Classifier(engine, cache=cache) for cache in (False, True))
    nb.train_many(BASE)
    for _ in range(120):
        cached.classify("cheap")
    with statements_on(engine) as seen:
        found = cached.classify("lunch zorp")
    assert len(seen) == 1
    assert_same(found, nb.classify("lunch zorp"))
    nb.train("zorp", "new", weight=9)
    assert cached.classify("lunch zorp").label == "new"


def test_it_is_bounded():
    nb = sqlnb.Classifier(":memory:", cache=True)
    nb.train_many(BASE)
    sizes = []
    for round in range(5):
        nb.classify({f"{round}{n:0400}": 1 for n in range(cache.MOST_BYTES // 1500)})
        sizes.append(cache.PROCESS.bytes)
    assert cache.MOST_BYTES / 2 < max(sizes) <= cache.MOST_BYTES
    assert nb.classify("cheap").label == "spam"


def test_each_method_has_terms_of_its_own(sqlite):
    sqlnb.Classifier(sqlite).train_many(corpus(30))
    for method in METHODS:
        cached, plain = (sqlnb.Classifier(sqlite, method=method, cache=c) for c in (True, False))
        assert_same(cached.classify("w1 w2"), plain.classify("w1 w2"))


def test_rows_written_while_a_model_is_read_whole_are_not_kept(sqlite):
    """Else a transaction that still sees the earlier state would be answered from them."""
    nb, engine = sqlnb.Classifier(sqlite), engine_of(sqlite)
    nb.train_many(BASE)
    expected, written = nb.classify("lunch"), []
    with engine.connect() as reader, engine.connect() as earlier:
        earlier.exec_driver_sql("BEGIN")
        earlier.exec_driver_sql("SELECT count(*) FROM sqlnb_counts").all()

        @sa.event.listens_for(reader, "before_cursor_execute")
        def write_before_the_rows_are_read(_connection, _cursor, _statement, parameters, *_):
            if "lunch" in str(parameters) and not written:
                written.append(nb.train("lunch", "ham", weight=9))

        # The next statement finds the new state; until then, another thread may use the old one.
        @sa.event.listens_for(reader, "before_cursor_execute")
        def ask_meanwhile(_connection, _cursor, _statement, parameters, *_):
            if len(written) == 1 and "lunch" not in str(parameters):
                written.append(sqlnb.Classifier(earlier, cache=True).classify("lunch"))

        cached = sqlnb.Classifier(reader, cache=True)
        for _ in range(120):
            cached.classify("cheap")
    assert_same(written[1], expected)
