import pytest
import sqlalchemy as sa
from support import corpus, engine_of, execute, statements_on, stored

import sqlnb
from sqlnb.store.host_table import PAGE_ROWS


def sync(nb, **options):
    done = nb.sync("tickets", text="body", label="team", **options)
    return done.learned, done.unchanged, done.forgotten, done.skipped


def test_sync_follows_every_kind_of_change(nb, db, tickets):
    assert sync(nb) == (3, 0, 0, 1)
    execute(
        db,
        "UPDATE tickets SET body = 'card found' WHERE id = 1",
        "UPDATE tickets SET team = NULL WHERE id = 2",
        "DELETE FROM tickets WHERE id = 3",
        "UPDATE tickets SET team = 'delivery' WHERE id = 4",
    )
    assert sync(nb) == (2, 0, 2, 1)
    execute(db, "UPDATE tickets SET team = 'post' WHERE id = 4")
    assert sync(nb) == (1, 1, 0, 1)
    examples = [("card found", "cards", 1), ("my parcel", "post", 4)]
    sqlnb.Classifier(db, "twin").train_many(examples, source="tickets")
    assert stored(db) == stored(db, "twin")


def test_sync_leaves_other_documents_alone(nb, tickets):
    nb.train("from a file", "other", id=1)
    assert sync(nb, where="confirmed OR body LIKE '%:x%' -- comment") == (2, 0, 0, 1)
    assert nb.labels() == {"cards": 1, "delivery": 1, "other": 1}


def test_unchanged_rows_cost_no_write(engine, tickets):
    nb = sqlnb.Classifier(engine)
    sync(nb)
    with statements_on(engine) as seen:
        assert sync(nb) == (0, 3, 0, 1)
    assert not [s for s in seen if s.startswith(("INSERT", "UPDATE", "DELETE"))]


def test_another_database_with_odd_names_and_dates(nb, tmp_path):
    other = f"sqlite:///{tmp_path}/other.db"
    execute(
        other,
        'CREATE TABLE "Odd ""t""; x" ("Key" text, "a b" text, "select" text, label real, day date)',
        """INSERT INTO "Odd ""t""; x" VALUES
           ('a', 'one', 'two', 42.0, '2020-01-01'), ('b', 'three', NULL, 7.5, NULL)""",
    )
    options = {"id": "key", "text": ["a b", "select"], "label": "label", "date": "day"}
    nb.sync('odd "t"; x', table_db=other, **options)
    assert nb.classify("one two").label == "42"
    again = nb.sync('odd "t"; x', table_db=other, **options)
    assert (again.learned, again.unchanged) == (0, 2)
    assert nb.forget(before="2021-01-01") == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": "tickets; DROP TABLE tickets"}, "no table .* 'tickets'"),
        ({"text": "nope"}, "no column 'nope'.*'body'"),
        ({"id": "confirmed"}, "repeats"),
        ({"id": "body"}, "NULL"),
        ({"where": "nope = 1"}, "`where`.*nope"),
        ({"table": "x.tickets"}, "no schema"),
        ({"date": "body"}, "id '1'.*not a date"),
    ],
)
def test_sync_names_what_is_wrong(nb, db, tickets, options, message):
    with pytest.raises(sqlnb.Error, match=message):
        nb.sync(**{"table": "tickets", "text": "body", "label": "team"} | options)
    assert sqlnb.models(db) == []


def test_predictions_fill_only_nulls(nb, db, tickets):
    sync(nb)
    execute(db, "UPDATE tickets SET guess = 'kept' WHERE id = 1")
    done = nb.classify_table("tickets", text="body", into="guess", where="id != 2")
    assert (done.filled, done.unanswered) == (2, 1)
    guesses = [guess for (guess,) in execute(db, "SELECT guess FROM tickets ORDER BY id")]
    assert guesses == ["kept", None, "cards", "delivery", None]


@pytest.mark.parametrize(("column", "role"), [("id", "id"), ("BODY", "text"), ("team", "label")])
def test_predictions_never_go_into_what_is_learned_from(nb, tickets, column, role):
    sync(nb)
    with pytest.raises(sqlnb.InputError, match=f"{role} column"):
        nb.classify_table("tickets", text="body", into=column)


@pytest.mark.parametrize(
    ("type_", "yes", "no"), [("integer", 7, 0), ("boolean", True, False), ("decimal", 1.5, 2)]
)
def test_labels_go_back_as_the_columns_type(nb, db, type_, yes, no):
    execute(db, f"CREATE TABLE t (id integer PRIMARY KEY, body text, label {type_}, guess {type_})")
    execute(db, "INSERT INTO t VALUES (1, 'yes', :yes, NULL), (2, 'no', :no, NULL)", yes=yes, no=no)
    nb.sync("t", text="body", label="label")
    nb.classify_table("t", text="body", into="guess")
    assert execute(db, "SELECT guess FROM t ORDER BY id") == [(yes,), (no,)]
    nb.train("x", "not of that type")
    with pytest.raises(sqlnb.InputError, match="does not fit"):
        nb.classify_table("t", text="body", into="guess")


def test_a_table_of_several_pages(nb, db):
    execute(db, "CREATE TABLE t (id integer PRIMARY KEY, body text, label text, guess text)")
    rows = [
        {"id": n, "body": text, "label": label} for n, (text, label) in enumerate(corpus(PAGE_ROWS + 10))
    ]
    with engine_of(db).begin() as connection:
        connection.execute(sa.text("INSERT INTO t VALUES (:id, :body, :label, NULL)"), rows)
    assert nb.sync("t", text="body", label="label").learned == len(rows)
    assert nb.classify_table("t", text="body", into="guess").filled == len(rows)
    expected = [(p.label,) for p in nb.classify_many(row["body"] for row in rows)]
    assert execute(db, "SELECT guess FROM t ORDER BY id") == expected
    execute(db, "DELETE FROM t")
    assert nb.sync("t", text="body", label="label", allow_empty=True).forgotten == len(rows)
    assert not any(stored(db).values())


def test_odd_column_types_are_read_as_they_look(nb, db):
    blob = "blob" if db.startswith("sqlite") else "bytea"
    execute(
        db, f"CREATE TABLE t (id integer PRIMARY KEY, body {blob}, padded char(5), flag boolean)"
    )
    execute(
        db,
        "INSERT INTO t VALUES (1, :a, 'a', 'true'), (2, :b, 'b', 'false')",
        a="olé".encode(),
        b=b"x",
    )
    for column, label in (("padded", "a"), ("flag", "true")):
        nb.sync("t", text="body", label=column)
        assert nb.classify("olé").label == label


def test_a_label_is_not_spread_over_an_array(postgres):
    execute(postgres, "CREATE TABLE t (id integer PRIMARY KEY, body text, tags text[])")
    (nb := sqlnb.Classifier(postgres)).train("x", "label")
    with pytest.raises(sqlnb.InputError, match="does not fit"):
        nb.classify_table("t", text="body", into="tags")


def test_a_view_can_share_its_tables_ids(nb, db, tickets):
    sync(nb)
    execute(db, "CREATE VIEW v AS SELECT * FROM tickets")
    assert nb.sync("v", text="body", label="team", source="tickets").unchanged == 3


def test_a_bad_row_leaves_no_new_file(db, tickets, tmp_path):
    with pytest.raises(sqlnb.InputError):
        sync(sqlnb.Classifier(tmp_path / "new.db"), table_db=db, date="body")
    assert not (tmp_path / "new.db").exists()
