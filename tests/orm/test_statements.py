"""Whatever goes through the ORM is followed, and with triggers whatever does not."""

import pytest
import sqlalchemy as sa
from sqlalchemy import delete, insert, update
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship, selectinload
from support import engine_of, execute
from tracked_app import assert_exact, in_session, new_base, pending, taught

import sqlnb


def rows(*bodies, **more):
    return [{"body": body, "team": body[0], **more} for body in bodies]


def bulk_writes(session, T):
    """Each yields what the app gets back."""
    run, table = session.execute, T.__table__
    upsert = {"sqlite": sqlite, "postgresql": postgresql}[session.bind.name].insert
    yield run(insert(T), rows("a1", "a2", "b3")) and None
    yield run(insert(T).values(rows("b4")[0])).inserted_primary_key
    yield run(insert(T).values(rows("c5", "c6"))).rowcount
    yield run(insert(T).returning(T.body), rows("d7")).all()
    yield [t.id for t in session.scalars(insert(T).returning(T), rows("d8", "d9"))]
    yield run(table.insert(), rows("e10", "e11")).rowcount
    copies = sa.select(T.body, T.team).where(T.id == 1)
    yield run(insert(T).from_select(["body", "team"], copies)).rowcount
    yield session.bulk_insert_mappings(T, rows("f13", "f14"))
    yield session.bulk_save_objects([T(body="g15", team="g")])
    clash = upsert(T).values(id=1, body="new", team="new", customer="b")
    changes = {"team": "clash", "customer": "b"}
    yield run(clash.on_conflict_do_update(index_elements=["id"], set_=changes)).rowcount
    yield run(update(T).where(T.team == "b").values(team="bb")).rowcount
    yield run(update(T).where(T.team == "c").values(customer="c")).rowcount
    yield run(update(T).where(T.id == 2).values(body=T.body + " more")).rowcount
    yield run(update(T).where(T.id == 3).values(team="r").returning(T.body)).all()
    yield run(update(T).where(T.team == "d").values(id=T.id + 100)).rowcount
    yield run(update(T), [{"id": 4, "team": "x"}, {"id": 5, "team": None}]) and None
    by_body = table.update().where(table.c.body == sa.bindparam("b"))
    yield run(by_body, [{"b": "e10", "team": "y"}, {"b": "e11", "team": "z"}]).rowcount
    yield session.bulk_update_mappings(T, [{"id": 6, "body": "mapped"}])
    yield session.query(T).filter(T.id > 108).update({"team": "q"}, synchronize_session="fetch")
    yield session.query(T).filter(T.team == "f").delete()
    yield run(delete(T).where(T.team == "g").returning(T.id)).all()
    for write in [insert(T).values(rows("h1")), update(T).where(T.team == "h").values(team="i")]:
        yield session.scalars(sa.select(T).from_statement(write.returning(T))).one().body
    other = table.alias("other")
    yield run(update(other).where(other.c.team == "i").values(team="j")).rowcount

    def rename(old, new):
        return run(sa.lambda_stmt(lambda: update(T).where(T.team == old).values(team=new)))

    yield rename("j", "k").rowcount
    yield rename("k", "l").rowcount
    yield run(sa.lambda_stmt(lambda: insert(T).values(body="n1", team="n").returning(T.body))).all()
    yield run(delete(T)).rowcount


@pytest.mark.parametrize(("driver", "by_customer"), [("asyncpg", False), ("sync", True)])
def test_bulk_statements(db, Ticket, driver, by_customer, caplog):
    untracked = in_session(db, driver, lambda session: list(bulk_writes(session, Ticket)))
    Ticket.metadata.drop_all(engine_of(db))
    Ticket.metadata.create_all(engine_of(db))
    model = (lambda t: t.customer) if by_customer else "default"
    sqlnb.track(Ticket, model=model, text="body", label="team", tokenizer="words")
    its_model = "customer" if by_customer else "'default'"
    table = f"""SELECT {its_model}, CAST(id AS text), team, length(body) / 5 + 1
                FROM tickets WHERE team IS NOT NULL"""
    learned = """SELECT m.name, d.id, l.name, CASE WHEN d.tokens LIKE '%m%' THEN 2 ELSE 1 END
                 FROM sqlnb_documents d JOIN sqlnb_labels l ON l.id = label_id
                 JOIN sqlnb_models m ON m.id = d.model_id"""

    def work(session):
        for step, got in enumerate(bulk_writes(session, Ticket)):
            assert untracked[step] in (got, -1), step  # -1 is a row count that is not known
            session.commit()
            found = [sorted(session.execute(sa.text(sql))) for sql in (learned, table)]
            assert found[0] == found[1], step

    in_session(db, driver, work, poolclass=None)
    assert (taught(db), caplog.text) == ({}, "")


def test_a_bulk_update_of_another_column_stores_nothing(db, session, Ticket):
    sqlnb.track(Ticket, text="body", label="team")
    execute(db, "INSERT INTO tickets VALUES (1, 'x', 't', NULL, 'a', true)")
    session.execute(update(Ticket).where(Ticket.team == "t").values(guess="g"))
    session.commit()
    assert taught(db) == {}


def test_a_leading_savepoint_that_sqlite3_commits(db, session, Ticket):
    sqlnb.track(Ticket, text="body", label="team")
    with session.begin_nested():
        session.add(Ticket(body="x", team="t"))
    session.rollback()
    assert_exact(db)


@pytest.fixture
def blog(engine):
    Base = new_base()
    tagged = sa.Table(
        "tagged",
        Base.metadata,
        sa.Column("post_id", sa.ForeignKey("posts.id"), primary_key=True),
        sa.Column("tag_id", sa.ForeignKey("tags.id"), primary_key=True),
    )

    class Tag(Base):
        __tablename__ = "tags"
        id: Mapped[int] = mapped_column(primary_key=True)
        name: Mapped[str]
        posts = relationship("Post", secondary=tagged, back_populates="tags")

    class Post(Base):
        __tablename__ = "posts"
        id: Mapped[int] = mapped_column(primary_key=True)
        body: Mapped[str] = mapped_column(default="words")
        topic_id: Mapped[int | None] = mapped_column(sa.ForeignKey("tags.id"))
        topic = relationship(Tag, post_update=True)
        tags = relationship(Tag, secondary=tagged, back_populates="posts")

    Base.metadata.create_all(engine)
    sqlnb.upgrade(engine)
    return Post, Tag, tagged


def test_post_update_and_a_related_label(db, session, blog):
    Post, Tag, _ = blog
    sqlnb.track(Post, model="ids", text="body", label="topic_id")
    sqlnb.track(Post, model="names", text="body", label="topic.name")
    session.add_all([post := Post(), tag := Tag(id=7, name="tax")])
    session.commit()
    post.topic = tag
    session.commit()
    tag.name = "taxes"
    session.commit()
    assert taught(db) == {"ids": {"7": 1}, "names": {"taxes": 1}}
    with pytest.raises(sqlnb.InputError, match=r"'tags\.name'"):
        sqlnb.track(Post, text="body", label="tags")


@pytest.mark.parametrize("label", ["tags.name", lambda post: [tag.name for tag in post.tags]])
def test_tags(db, session, blog, label):
    Post, Tag, tagged = blog
    tracker = sqlnb.track(Post, text="body", label=label, multilabel=True)
    a, b, c = (Tag(id=id, name=name) for id, name in enumerate("abc"))
    session.add_all([first := Post(id=1, tags=[a, b]), second := Post(id=2), c])
    for change, expected in [
        (lambda: None, {"a": 1, "b": 1}),
        (lambda: first.tags.remove(b), {"a": 1}),
        (lambda: c.posts.append(second), {"a": 1, "c": 1}),
        (lambda: session.execute(tagged.insert().values(post_id=2, tag_id=0)), {"a": 2, "c": 1}),
        (lambda: session.execute(tagged.delete().where(tagged.c.tag_id == 0)), {"c": 1}),
        (lambda: session.delete(c), {}),
    ]:
        change()
        session.commit()
        assert sqlnb.Classifier(session.bind).labels() == expected
    assert tracker.sync(session).unchanged == 2


@pytest.mark.parametrize("level", ["READ COMMITTED", "SERIALIZABLE"])
def test_two_commits_that_tag_one_row_at_once(postgres, level):
    engine = engine_of(postgres, isolation_level=level)
    Post, Tag, tagged = blog.__wrapped__(engine)
    sqlnb.track(Post, text="body", label="tags.name", multilabel=True)
    with Session(engine) as first, Session(engine) as second:
        first.add_all([Post(id=1), Tag(id=1, name="a"), Tag(id=2, name="b")])
        first.commit()
        first.execute(tagged.insert().values(post_id=1, tag_id=1))
        second.execute(tagged.insert().values(post_id=1, tag_id=2))
        # The second commits after the first has read its tags, and before that one commits.
        commits = [second.commit]

        @sa.event.listens_for(first.connection(), "after_cursor_execute")
        def meanwhile(_connection, _cursor, statement, *_):
            if statement == "RELEASE sqlnb" and commits:
                commits.pop()()

        first.commit()
    assert (commits, taught(postgres), pending(postgres)) == ([], {"default": {"a": 1, "b": 1}}, 0)


def test_streaming_with_an_eager_load_still_works(session, blog):
    Post, Tag, _ = blog
    sqlnb.track(Post, text="body", label="topic_id")
    session.add(Post(tags=[Tag(name="a")]))
    session.commit()
    streamed = sa.select(Post).options(selectinload(Post.tags)).execution_options(yield_per=5)
    assert [len(post.tags) for post in session.scalars(streamed)] == [1]


@pytest.mark.parametrize(("driver", "by_customer"), [("asyncpg", False), ("sync", True)])
def test_triggers_bring_raw_sql_and_other_apps(db, Ticket, driver, by_customer):
    sqlnb.add_triggers(db, "tickets")
    model = (lambda t: t.customer) if by_customer else "a"
    sqlnb.track(Ticket, model=model, text="body", label="team")
    b = "b" if by_customer else "a"
    empty = "TRUNCATE tickets" if db.startswith("postgres") else "DELETE FROM tickets"

    def work(session):
        def commit(sql):
            session.connection().exec_driver_sql(sql)
            session.commit()
            return taught(db)

        add = "INSERT INTO tickets VALUES ({}, 'x', 't', NULL, '{}', true)".format
        assert commit(add(1, "a")) == {"a": {"t": 1}}
        assert commit("UPDATE tickets SET team = 'u', customer = 'b'") == {b: {"u": 1}}
        execute(db, "DELETE FROM tickets", add(2, "b"))
        session.add(Ticket(id=3, body="y", team="v", customer="b"))
        session.commit()
        assert taught(db) == {b: {"t": 1, "v": 1}}
        assert commit(empty) == {}

    in_session(db, driver, work)
    assert pending(db) == 0


def test_a_cascade_takes_a_customers_words_along(db, engine, session):
    Base = new_base()

    class Customer(Base):
        __tablename__ = "customers"
        id: Mapped[int] = mapped_column(primary_key=True)

    class Ticket(Base):
        __tablename__ = "tickets"
        id: Mapped[int] = mapped_column(primary_key=True)
        owner: Mapped[int] = mapped_column(sa.ForeignKey("customers.id", ondelete="CASCADE"))

    if engine.name == "sqlite":
        sa.event.listen(engine, "connect", lambda c, _: c.execute("PRAGMA foreign_keys = ON"))
    Base.metadata.create_all(engine)
    sqlnb.upgrade(engine)
    sqlnb.add_triggers(engine, "tickets")
    sqlnb.track(Ticket, text=lambda _: "secret", label="owner")
    session.add(customer := Customer(id=1))
    session.flush()
    session.add(Ticket(owner=1))
    session.commit()
    assert taught(db) == {"default": {"1": 1}}
    session.delete(customer)
    session.commit()
    assert taught(db) == {}


def test_a_commit_learns_only_so_much_of_what_other_apps_wrote(db, engine, session, Ticket):
    sqlnb.add_triggers(db, "tickets")
    tracker = sqlnb.track(Ticket, text="body", label="team", tokenizer="words", method="laplace")
    with engine.begin() as other_app:
        other_app.execute(insert(Ticket), rows(*["others"] * 3000))
    session.add(Ticket(body="x", team="own"))
    session.commit()
    learned = taught(db)["default"]
    assert learned["own"] == 1
    assert 2000 <= learned["o"] < 3000
    assert tracker.sync(engine).learned == 3000 - learned["o"]
