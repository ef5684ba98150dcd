from contextlib import nullcontext
from itertools import count

import pytest
import sqlalchemy as sa
from sqlalchemy.orm import Session
from support import engine_of, execute
from tracked_app import pending, taught

import sqlnb
from sqlnb.learn import deferred
from sqlnb.learn import pending as lessons
from sqlnb.settings import Wishes
from sqlnb.store import pending_table
from sqlnb.store.connection.database import Database
from sqlnb.text.example import Example
from sqlnb.values import as_moment


def leave(db, id, label, text="secret words", date=None, **wishes):
    """What a tracked commit leaves behind if its process then dies."""
    example = Example(text, label, id, date and as_moment(date))
    lesson = deferred.write(example, Wishes(**wishes), {}) if label else deferred.FORGET
    with Database(engine_of(db) if isinstance(db, str) else db).writing() as store:
        pending_table.append(store, [("default", "t", str(id), lesson)])


@pytest.fixture(autouse=True)
def _tables(db):
    sqlnb.upgrade(db)


def test_a_write_first_learns_what_is_pending_in_order(db, nb):
    for id, label in [(1, "a"), (2, "a"), (1, "b"), (2, None), (3, "a")]:
        leave(db, id, label, tokenizer="words")
    nb.train("newer", "c", id=3, source="t")
    assert (nb.labels(), pending(db), nb.info().tokenizer) == ({"b": 1, "c": 1}, 0, "words")


def test_more_than_a_page(db, nb):
    lesson = deferred.write(Example("x " * 1500, "a"), Wishes(), {})
    with nb.model.database.writing() as store:
        pending_table.append(store, [("default", "t", str(n), lesson) for n in range(1100)])
        assert len(pending_table.page(store, "default")[0]) < pending_table.PAGE  # by their size
    nb.train("y", "b")
    assert nb.labels() == {"a": 1100, "b": 1}


def test_only_forgetting_makes_no_model(db, nb):
    leave(db, 1, None)
    lessons.catch_up(nb.model)
    assert (sqlnb.models(db), pending(db)) == ([], 0)


def test_a_stuck_lesson_holds_up_no_other_and_gives_way_to_a_later_one(db, base, caplog):
    for id, wishes in [(1, {}), (2, {"tokenizer": "words"}), (2, {"tokenizer": "words"}), (3, {})]:
        leave(db, id, "a", **wishes)
    assert base.info().pending == 4
    lessons.catch_up(base.model)
    assert (base.labels()["a"], base.info().pending, base.check()) == (2, 1, [])
    assert "row '2'" in caplog.text
    leave(db, 2, "b")
    lessons.catch_up(base.model)
    assert (base.labels()["b"], pending(db)) == (1, 0)


def test_stuck_lessons_are_learned_once_the_cause_is_gone(db, base):
    leave(db, 1, "a")
    leave(db, 2, "a")
    execute(db, "ALTER TABLE sqlnb_documents RENAME TO away")
    lessons.catch_up(base.model)
    assert (pending(db), "a" in base.labels()) == (2, False)
    execute(db, "ALTER TABLE away RENAME TO sqlnb_documents")
    base.train("x", "b")
    assert (pending(db), base.labels()["a"], base.check()) == (0, 2, [])


@pytest.mark.parametrize("state", ["no model yet", "waiting", "stuck"])
def test_erasing_covers_what_is_pending(db, nb, state):
    for erase in [
        lambda: nb.forget(1, source="t"),
        lambda: nb.forget(source="t"),
        lambda: nb.forget(before="2021-01-01"),
        lambda: nb.drop(),
        lambda: nb.train_many([("other", "b")], replace=True),
    ]:
        nb.drop(missing_ok=True) if state == "no model yet" else nb.train("other", "b")
        tokenizer = "words" if state == "stuck" else None
        leave(db, 1, "a", date="2020-01-01", tokenizer=tokenizer)
        erase()
        assert (pending(db), execute(db, "SELECT * FROM sqlnb_documents")) == (0, [])


def test_forgetting_spares_the_stuck_lessons_that_it_does_not_name(db, base):
    leave(db, 1, "a", tokenizer="words")
    base.forget(before="2021-01-01")
    base.forget(2, source="t")
    base.forget(source="other")
    assert pending(db) == 1


@pytest.mark.parametrize("db", ["postgres"], indirect=True)
class TestBesideOtherWriters:
    def test_a_lower_id_may_commit_later(self, db, base):
        with Session(engine_of(db)) as slow:
            leave(slow, 1, "slow")
            leave(db, 2, "quick")
            lessons.catch_up(base.model)
            slow.commit()
        lessons.catch_up(base.model)
        assert {"slow", "quick"} < base.labels().keys()

    @pytest.mark.parametrize("fails", [False, True])
    def test_a_holder_looks_again(self, db, base, fails):
        with pytest.raises(KeyError) if fails else nullcontext(), lessons.locked(base.model):
            leave(db, 1, "meanwhile")
            assert lessons.catch_up(sqlnb.Classifier(engine_of(db)).model) is None
            if fails:
                raise KeyError
        assert "meanwhile" in base.labels()

    @pytest.mark.parametrize("end", ["commit", "rollback", "close"])
    def test_a_session_looks_again_past_its_snapshot(self, db, base, end):
        with Session(engine_of(db, isolation_level="REPEATABLE READ")) as session:
            sqlnb.Classifier(session).labels()
            leave(db, 1, "unseen")
            sqlnb.Classifier(session).train("x", "y")
            getattr(session, end)()
            assert "unseen" in base.labels()

    def test_a_steady_stream_does_not_keep_one_writer(self, db, base):
        """A lesson arrives during each turn, and a new writer comes when this one stands back."""
        engine, ids, looks = engine_of(db), count(), count()

        def on_statement(_connection, _cursor, statement, *_):
            if statement.startswith("UPDATE sqlnb_models"):
                leave(db, id := next(ids), "a")
                assert id < 20
            elif statement.startswith("SELECT id FROM sqlnb_pending") and next(looks) == 2:
                lessons.catch_up(base.model)
                leave(db, "newest", "a")

        sa.event.listen(engine, "before_cursor_execute", on_statement)
        leave(db, "first", "a")
        lessons.catch_up(sqlnb.Classifier(engine).model)
        assert (taught(db)["default"]["a"], pending(db)) == (3, 1)
