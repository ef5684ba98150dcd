import random
import sqlite3
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
import sqlalchemy as sa
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from support import BASE, corpus, engine_of, execute, statements_on, stored

import sqlnb
from sqlnb.learn.spool import Spool
from sqlnb.learn.tally import BATCH_DOCUMENTS, count_all
from sqlnb.settings import Settings
from sqlnb.text.example import Example
from sqlnb.text.tokenizers import DEFAULT_TOKENIZER

AWKWARD = "constructor null NaN O'Brien 100% :name ? [red]"


def rebuilt(db, examples):
    with sqlnb.Classifier(db, "rebuilt") as nb:
        nb.train_many(examples, replace=True)
    return stored(db, "rebuilt")


@settings(max_examples=10)
@given(st.randoms(), st.integers(1, 9))
def test_pieces_in_any_order_equal_training_at_once(nb, db, rng, size):
    examples = list(corpus(20))
    rng.shuffle(examples)
    for start in range(0, len(examples), size):
        nb.train_many(examples[start : start + size], replace=start == 0)
    assert stored(db) == rebuilt(db, corpus(20))


def test_many_batches_and_workers_give_the_same_counts(nb, db):
    examples = [
        (*e, n % 70) if n % 100 == 0 else e for n, e in enumerate(corpus(BATCH_DOCUMENTS + 999))
    ]
    with ThreadPoolExecutor(2) as executor:
        trained = nb.train_many(examples, executor=executor)
    assert (trained.learned, trained.labels) == (nb.info().documents, nb.labels())
    assert stored(db) == rebuilt(db, examples)
    assert nb.check() == []


def test_a_bad_example_after_many_batches_changes_nothing(base, db):
    before = stored(db)
    with pytest.raises(sqlnb.InputError, match="label"):
        base.train_many([*corpus(BATCH_DOCUMENTS + 999), ("text", None)], replace=True)
    assert stored(db) == before


def test_models_are_apart(base, db):
    before = stored(db)
    other = sqlnb.Classifier(db, "other")
    other.train("cheap lunch", "spam", id=1)
    other.rename_label("spam", "ham")
    assert base.forget(1) == 0
    other.drop()
    assert stored(db) == before


def test_empty_documents_are_skipped(base):
    before = base.classify("cheap lunch")
    trained = base.train_many([("", "ham")] * 10)
    assert (trained.learned, trained.skipped) == (0, 10)
    assert base.classify("cheap lunch") == before


@pytest.mark.parametrize(
    "texts",
    [
        {"今天天气很好": "天气很好", "我想吃饺子": "饺子"},
        {"👍": "👍", "👎": "👎", "C": "c"},
        {"cheap\x00pills": "pills", "\ud800 lone": "lone", "ab12" * 2500: "ab12" * 2500},
    ],
)
def test_any_script_or_stray_character_trains(nb, texts):
    nb.train_many((text, str(n)) for n, text in enumerate(texts))
    assert [nb.classify(text).label for text in texts.values()] == list(map(str, range(len(texts))))


@pytest.mark.parametrize("name", [*AWKWARD.split(), AWKWARD, 'a"b\\c\n', "\U0001f600" * 500])
def test_any_name_is_ordinary_data(db, name):
    nb = sqlnb.Classifier(db, name)
    nb.train_many([(AWKWARD, name, name), ("other", "other")], source=name[:130])
    nb.train({name: 1}, name)
    assert nb.classify(AWKWARD).label == nb.classify({name: 1}).label == name
    assert nb.forget(name, source=name[:130]) == 1
    assert nb.check() == []


def test_labels_come_back_exactly(nb):
    labels = ["a_b", "A b", "007", "7", " 7", "A B"]
    nb.train_many((f"w{n}", label) for n, label in enumerate(labels))
    assert [nb.classify(f"w{n}").label for n in range(6)] == labels


def test_ignoring_case_prefers_the_models_spelling_then_the_commonest(base):
    labels = ["SPAM", "SPAM", "news", "News", "News"]
    trained = base.train_many(
        [("x", label, n or None) for n, label in enumerate(labels)], ignore_case=True
    )
    assert trained.labels == {"News": 3, "spam": 2}
    assert base.labels() == {"News": 3, "ham": 1, "spam": 3}


@pytest.mark.parametrize(
    "call",
    [
        *(
            lambda nb, bad=bad: nb.train("x", bad)
            for bad in ("a\0", "a" * 10_000, "", 7, None, "\ud800")
        ),
        *(
            lambda nb, bad=bad: nb.train("x", "y", id=bad)
            for bad in ("a\0", "a" * 10_000, "", 1.5, True)
        ),
        *(lambda nb, bad=bad: nb.train({"x": bad}, "y") for bad in (-1, 0.5, 10**30, "1", True)),
        *(lambda nb, bad=bad: nb.train(bad, "y") for bad in (None, b"x", ["x"], {"": 1}, {1: 1})),
        *(lambda nb, bad=bad: nb.train("x", "y", weight=bad) for bad in (0, -1, 1.5, 10**12)),
        *(
            lambda nb, bad=bad: nb.train_many(bad)
            for bad in ("xy", ["xy"], [("x",)], [{"a": 1, "b": 2}], 3)
        ),
        lambda nb: nb.train("x " * 5_000_001, "y"),
        lambda nb: nb.train("x", "y", id=1, date="yesterday"),
        lambda nb: nb.train("x", "y", date="2026-01-01"),
        lambda nb: nb.classify(None),
        lambda nb: nb.classify("x", min_probability=90),
        lambda nb: nb.classify_many("one text"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, call):
    with pytest.raises(sqlnb.InputError):
        call(sqlnb.Classifier(tmp_path / "new.db"))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["a\0", "a" * 10_000, ""])
def test_a_bad_model_name_is_refused(name):
    with pytest.raises(sqlnb.InputError, match="model name"):
        sqlnb.Classifier(":memory:", name)


def test_counts_cannot_overflow(nb):
    nb.train({"x": 10**9}, "y", weight=10**6)
    with pytest.raises(sqlnb.InputError, match="cannot hold"):
        nb.train({"x": 10**9}, "y", weight=10**6)
    assert nb.info().tokens == 10**15


def test_a_document_may_have_more_words_than_sqlite_has_variables(base, engine, db):
    before, text = stored(db), " ".join(f"w{n}" for n in range(40_000))
    with engine.begin() as connection:
        if db.startswith("sqlite"):
            connection.connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 999)
        nb = sqlnb.Classifier(connection)
        nb.train(text, "long")
        assert nb.classify(text).label == "long"
        nb.untrain(text, "long")
    assert stored(db) == before


def test_untrain_takes_back_only_what_was_learned(base, db):
    before = stored(db)
    for text, label in (("cheap pills", "ham"), ("cheap pills", "spam"), ("x", "new")):
        with pytest.raises(sqlnb.ModelError, match="never learned"):
            base.untrain(text, label)
        assert stored(db) == before
    base.untrain(*BASE[0])
    with pytest.raises(sqlnb.ModelError):
        base.untrain(*BASE[0])
    assert stored(db) == rebuilt(db, BASE[1:])


def test_untrain_leaves_what_an_id_taught(base, db):
    before = stored(db)
    base.train_many([("one two three", "spam"), ("win", "spam", 1)])
    with pytest.raises(sqlnb.ModelError, match="forget"):
        base.untrain("win", "spam")
    base.forget(1)
    base.untrain("one two three", "spam")
    assert stored(db) == before


def test_an_id_replaces_what_it_taught(nb, db):
    for label in ("spam", "ham", "spam", "ham"):
        nb.train("hello there", label, id=7)
    assert stored(db) == rebuilt(db, [("hello there", "ham", "7")])
    nb.train("hello there", "ham", id=8)
    nb.train("hello there", "ham", id=8, source="elsewhere")
    assert nb.labels() == {"ham": 3}
    nb.train("", "ham", id=8)
    assert nb.labels() == {"ham": 2}


def test_repeating_an_id_writes_nothing(engine):
    nb = sqlnb.Classifier(engine)
    nb.train("hello", "ham", id=1)
    with statements_on(engine) as seen:
        nb.train("hello", "ham", id="1")
    assert not [s for s in seen if s.startswith(("INSERT", "UPDATE", "DELETE"))]


def test_forgetting_leaves_no_trace(base, db):
    before = stored(db)
    base.train("xyzzy cheap", "secret", id=1, weight=3)
    assert base.labels()["secret"] == 3
    assert base.forget(1, 1, 2) == 1
    assert stored(db) == before
    assert execute(db, "SELECT count(*) FROM sqlnb_documents") == [(0,)]


def test_forgetting_by_date(nb):
    nb.train("a", "old", id=1, date=date(2020, 1, 1))
    nb.train("a", "old", id=1)  # unchanged, so it keeps its date
    nb.train("b", "zoned", id=1, date="2020-06-01T01:00+02:00", source="file")
    nb.train("c", "on the day", id=3, date="2020-06-01")
    nb.train("d", "today", id=4)
    assert nb.forget(before="2020-06-01", source="other") == 0
    assert nb.forget(before="2020-06-01") == 2
    assert list(nb.labels()) == ["on the day", "today"]


def test_replacing_with_nothing_keeps_the_model(base, db):
    before = stored(db)
    with pytest.raises(sqlnb.InputError, match="not replaced"):
        base.train_many([("", "spam")], replace=True)
    assert stored(db) == before


texts = st.lists(st.sampled_from("abcde"), max_size=4).map(" ".join)
labels, ids, weights = st.sampled_from("XYZ"), st.integers(1, 3), st.integers(1, 2)


def test_any_history_equals_a_rebuild_from_what_survives(db):
    sqlnb.upgrade(db)

    class History(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.connection = engine_of(db).connect()
            for table in ("counts", "documents", "labels", "models"):
                self.connection.execute(sa.text(f"DELETE FROM sqlnb_{table}"))
            self.nb = sqlnb.Classifier(self.connection)
            self.alive = {}  # an id, or for a document without one a float: text, label, weight
            self.commit()

        @rule(text=texts, label=labels, id=st.none() | ids, weight=weights)
        def train(self, text, label, id, weight):
            self.nb.train(text, label, id=id, weight=weight)
            self.alive[id or len(self.alive) + random.random()] = text, label, weight
            self.alive = {key: document for key, document in self.alive.items() if document[0]}

        @rule(id=ids)
        def forget(self, id):
            assert self.nb.forget(id) == bool(self.alive.pop(id, None))

        @precondition(lambda self: any(isinstance(key, float) for key in self.alive))
        @rule()
        def untrain(self):
            text, label, weight = self.alive.pop(
                next(k for k in self.alive if isinstance(k, float))
            )
            self.nb.untrain(text, label, weight=weight)

        @rule(text=texts, label=labels)
        def untrain_wrongly(self, text, label):
            with pytest.raises(sqlnb.ModelError):
                self.nb.untrain(f"{text} never", label)

        @precondition(lambda self: self.alive)
        @rule(new=st.none() | labels)
        def rename_or_drop_a_label(self, new):
            old = next(iter(self.alive.values()))[1]
            self.nb.rename_label(old, new) if new else self.nb.drop_label(old)
            renamed = {
                k: (t, new if name == old else name, w) for k, (t, name, w) in self.alive.items()
            }
            self.alive = {key: document for key, document in renamed.items() if document[1]}

        @rule()
        def commit(self):
            self.connection.commit()
            self.committed = dict(self.alive)

        @rule()
        def rollback(self):
            self.connection.rollback()
            self.alive = dict(self.committed)

        @invariant()
        def equals_a_rebuild(self):
            found = self.connection.execute(
                sa.text("""SELECT l.name, token, count, documents, tokens, vocabulary
                           FROM sqlnb_counts c LEFT JOIN sqlnb_labels l ON l.id = c.label_id
                           LEFT JOIN sqlnb_models m ON m.id = c.model_id""")
            )
            documents, counts = Counter(), defaultdict(Counter)
            for text, label, weight in self.alive.values():
                documents[label] += weight
                counts[label].update(DEFAULT_TOKENIZER.tokens(text) * weight)
            vocabulary = len(set().union(*counts.values()))
            assert set(map(tuple, found)) == {
                (label, token, n, documents[label], tokens.total(), vocabulary)
                for label, tokens in counts.items()
                for token, n in tokens.items()
            }
            assert not self.alive or (self.nb.check(), self.nb.labels()) == ([], documents)

        def teardown(self):
            self.connection.close()

    run_state_machine_as_test(History, settings=settings(max_examples=12, stateful_step_count=30))


def test_a_long_jobs_batches_are_merged_in_order():
    def tallies():
        for n in range(20):
            tally = count_all([Example("a", "x"), Example("a", str(n), 1)], Settings(), "", 1)
            tally.skipped = BATCH_DOCUMENTS  # which makes it full
            yield tally

    (merged,) = Spool(tallies())
    assert (merged.counts.tokens["x"]["a"], merged.lessons["", "1"].labels) == (20, ("19",))


@pytest.mark.parametrize("between", [0, BATCH_DOCUMENTS + 200])
def test_a_repeated_id_is_reported_as_the_model_holds_it(between):
    nb = sqlnb.Classifier(":memory:")
    filler = [("z", "other")] * between
    trained = nb.train_many([("a", "A", 1), ("c", "C", 2), *filler, ("b", "B", 1), ("", "C", 2)])
    assert (trained.learned, trained.labels) == (1 + between, nb.labels())


def test_a_whole_source_is_forgotten(base, db):
    base.train("kept", "ham", id=1)
    before = stored(db)
    base.train_many([("one", "ham", 1), ("two", "new", 2)], source="tx")
    assert (base.forget(), base.forget(3, source="tx"), base.forget(source="tx")) == (0, 0, 2)
    assert stored(db) == before


def test_forgetting_in_a_partitioned_table_leaves_other_partitions(postgres):
    sqlnb.upgrade(postgres)
    execute(
        postgres,
        "ALTER TABLE sqlnb_counts RENAME TO whole",
        "CREATE TABLE sqlnb_counts (LIKE whole INCLUDING ALL) PARTITION BY LIST (model_id)",
        *(f"CREATE TABLE part{n} PARTITION OF sqlnb_counts FOR VALUES IN ({n})" for n in (1, 2)),
    )
    first, second = (sqlnb.Classifier(postgres, name) for name in ("first", "second"))
    first.train("a b c", "X", id=1)
    second.train("a b c d e f g h i j k l m n o p", "X", id=1)
    before = stored(postgres, "second")
    first.forget(1)
    assert (stored(postgres, "first")["counts"], stored(postgres, "second")) == ([], before)
