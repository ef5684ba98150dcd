import random
import statistics
import sys
from datetime import UTC, datetime
from decimal import Decimal

import pytest
import sqlalchemy as sa
from support import BASE, corpus, engine_of, execute, statements_on, stored

import sqlnb
from sqlnb.follow import turns
from sqlnb.follow.labelled_rows import LabelledRows
from sqlnb.learn import steps
from sqlnb.store.host_tables.host_table import PAGE_ROWS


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


def test_a_table_of_several_pages(nb, db):
    execute(db, "CREATE TABLE t (id integer PRIMARY KEY, body text, label text, guess text)")
    rows = [
        {"id": n, "body": text, "label": label}
        for n, (text, label) in enumerate(corpus(PAGE_ROWS + 10))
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


def test_a_view_can_share_its_tables_ids(nb, db, tickets):
    sync(nb)
    execute(db, "CREATE VIEW v AS SELECT * FROM tickets")
    assert nb.sync("v", text="body", label="team", source="tickets").unchanged == 3


def test_a_database_with_no_tables_is_named(nb, db):
    nb.train("x", "y")
    with pytest.raises(sqlnb.InputError, match=r"has no tables.*--db"):
        sync(nb)


def test_a_bad_row_leaves_no_new_file(db, tickets, tmp_path):
    with pytest.raises(sqlnb.InputError):
        sync(sqlnb.Classifier(tmp_path / "new.db"), table_db=db, date="body")
    assert not (tmp_path / "new.db").exists()


def make(db, examples, columns="id integer PRIMARY KEY, body text, team text", table="tickets"):
    rows = [{"id": n, "body": body, "team": team} for n, (body, team) in enumerate(examples)]
    with engine_of(db).begin() as connection:
        connection.execute(sa.text(f"CREATE TABLE {table} ({columns})"))
        insert = f"INSERT INTO {table} (id, body, team) VALUES (:id, :body, :team)"
        connection.execute(sa.text(insert), rows)


def rebuilt(db):
    twin = sqlnb.Classifier(db, "twin")
    rows = execute(db, "SELECT body, team, id FROM tickets WHERE team IS NOT NULL")
    twin.train_many(rows, source="tickets", replace=True)
    return stored(db, "twin")


@pytest.fixture
def short_turns(monkeypatch):
    for name in ("_SMALLEST", "_MOST"):
        monkeypatch.setattr(turns, name, 2000)


def test_a_date_is_kept_and_followed(nb, db):
    make(db, BASE, "id integer PRIMARY KEY, body text, team text, at timestamptz")
    execute(db, "UPDATE tickets SET at = '2020-01-02 03:00:00+02:00'")
    if not db.startswith("sqlite"):
        execute(db, f"ALTER DATABASE {sa.make_url(db).database} SET DateStyle = 'SQL, DMY'")
    assert sync(nb, date="at") == (2, 0, 0, 0)
    execute(db, "UPDATE tickets SET at = '2024-01-01' WHERE id = 1")
    assert sync(nb, date="at") == (1, 1, 0, 0)
    assert nb.forget(before=datetime(2020, 1, 2, 1, tzinfo=UTC)) == 0
    assert nb.forget(before="2023-01-01") == 1
    assert nb.check() == []


def test_a_bad_row_is_skipped_and_reported(nb, db, tickets, caplog, monkeypatch):
    sync(nb)
    execute(
        db,
        f"UPDATE tickets SET team = '{'x' * 501}' WHERE id = 1",
        "INSERT INTO tickets (id, body, team) VALUES (6, :long, 'a'), (7, 'fine', 'a')",
        long="x" * 10_000_001,
    )
    monkeypatch.setattr(turns, "_SMALLEST", 10**9)  # so that both are in one batch
    assert sync(nb) == (1, 2, 1, 3)
    assert "id '1'" in caplog.text and "501" in caplog.text and "id '6'" in caplog.text
    assert (nb.labels(), nb.check()) == ({"a": 1, "cards": 1, "delivery": 1}, [])


def test_finding_no_rows_does_not_empty_the_model(nb, db):
    make(db, corpus(20))
    sync(nb)
    with pytest.raises(sqlnb.InputError, match=r"all 20 documents.*allow_empty"):
        sync(nb, where="team = 'mistyped'")
    assert sync(nb, where="id = 0") == (0, 1, 19, 0)
    assert sync(nb, where="id < 0") == (0, 0, 1, 0)


def test_a_namesake_in_another_database_is_refused(nb, db, tickets, tmp_path):
    make(other := f"sqlite:///{tmp_path}/other.db", BASE)
    sync(nb)
    assert sync(nb, table_db=engine_of(db))[1] == 3  # the same one, by another way
    with pytest.raises(sqlnb.InputError, match=r"from its own database.*source"):
        sync(nb, table_db=other)
    assert sync(nb, table_db=other, source="other") == (2, 0, 0, 0)
    assert sync(nb, table_db=other, source="tickets")[0] == 2
    assert sync(nb, table_db=other)[1] == 2
    with pytest.raises(sqlnb.InputError, match=r"other\.db"):
        sync(nb)


def on_path(db, path):
    return engine_of(db, connect_args={"options": f"-c search_path={path}"})


def test_a_table_is_one_source_however_it_is_reached(postgres):
    execute(postgres, "CREATE SCHEMA app", "CREATE SCHEMA rival")
    make(postgres, BASE, table="app.tickets")
    make(postgres, BASE[:1], table="rival.tickets")
    options = {"text": "body", "label": "team"}
    plain, app = sqlnb.Classifier(postgres), sqlnb.Classifier(on_path(postgres, "public,app"))
    for nb, name in [(plain, "app.tickets"), (app, "tickets"), (plain, "app.tickets")]:
        nb.sync(name, **options)
        assert nb.labels() == {"ham": 1, "spam": 1}
    assert app.sync("app.tickets", **options).unchanged == 2
    with pytest.raises(sqlnb.InputError, match="the schema 'app'"):
        sqlnb.Classifier(on_path(postgres, "public,rival")).sync("tickets", **options)


@pytest.mark.parametrize(("name", "schema"), [("tickets", None), ("tenant.tickets", "tenant")])
def test_a_schema_translate_map_is_followed(postgres, name, schema):
    execute(postgres, "CREATE SCHEMA acme")
    columns = "id integer PRIMARY KEY, body text, team text, guess text"
    make(postgres, [("other words", "wrong")], columns)
    make(postgres, BASE, columns, "acme.tickets")
    nb = sqlnb.Classifier(
        engine_of(postgres).execution_options(schema_translate_map={schema: "acme"})
    )
    nb.sync(name, text="body", label="team")
    nb.classify_table(name, text="body", into="guess")
    assert execute(postgres, "SELECT guess FROM acme.tickets ORDER BY id") == [("spam",), ("ham",)]
    assert execute(postgres, "SELECT guess FROM tickets") == [(None,)]


def test_a_subclasss_table_shares_the_source_that_track_gave_it(nb, db):
    execute(db, "CREATE TABLE items (id integer PRIMARY KEY)", "INSERT INTO items VALUES (0), (1)")
    make(db, BASE[:1], "id integer PRIMARY KEY REFERENCES items, body text, team text")
    examples = [(*BASE[0], 0), ("of another subclass", "ham", 1), ("deleted", "ham", 2)]
    nb.train_many(examples, source="items")
    execute(db, "UPDATE sqlnb_models SET label_columns = :it", it='{"items": "team"}')
    with pytest.raises(sqlnb.InputError, match="label column"):
        nb.classify_table("tickets", text="body", into="team")
    assert [sync(nb), sync(nb)] == [(0, 1, 1, 0), (0, 1, 0, 0)]
    assert nb.labels() == {"ham": 1, "spam": 1}


@pytest.mark.parametrize(
    ("type_", "keys"),
    [
        (sa.LargeBinary, [random.Random(n).randbytes(16) for n in range(40)] + [b"a", b"\\x61"]),
        (sa.Numeric(9, 2), [Decimal("12.50"), Decimal(7)]),
        (sa.Text, ["007", "7", "it's", "1e3"]),
        (sa.DateTime, [datetime(2020, 1, 1), datetime(2020, 1, 1, 1, 1, 1, 5)]),
    ],
)
def test_keys_of_any_type(nb, engine, type_, keys):
    columns = (sa.Column(name, sa.Text) for name in ("body", "team", "guess"))
    id = sa.Column("id", type_, primary_key=True, autoincrement=False)
    table = sa.Table("tickets", sa.MetaData(), id, *columns)
    rows = [{"id": key, "body": f"w{n % 2}", "team": str(n % 2)} for n, key in enumerate(keys)]
    with engine.begin() as connection:
        table.create(connection)
        connection.execute(table.insert(), rows)
    nb.train("a stray", "x", id="no key is spelled so", source="tickets")
    assert sync(nb) == (len(keys), 0, 1, 0)
    assert nb.classify_table("tickets", text="body", into="guess").filled == len(keys)
    with engine.begin() as connection:
        assert connection.execute(table.delete().where(table.c.id == keys[0])).rowcount == 1
    assert sync(nb) == (0, len(keys) - 1, 1, 0)


def test_fields_and_json_cells(nb, db):
    execute(
        db,
        "CREATE TABLE t (id integer PRIMARY KEY, extra json, payee text, sum decimal, team text)",
        """INSERT INTO t VALUES (1, '{"note": "caf\\u00e9"}', 'shell', 4.20, 'snacks')""",
    )
    options = {"text": ["extra", "payee"], "label": "team"}
    nb.sync("t", fields=["SUM"], **options)
    record = sqlnb.Record("note\ncafé\nshell", sum=4.2)
    sqlnb.Classifier(db, "twin").train(record, "snacks", id=1, source="t")
    assert stored(db) == stored(db, "twin")
    assert nb.sync("t", **options).unchanged == 1  # by the fields that it remembers
    assert nb.sync("t", fields=[], **options).learned == 1


def test_a_row_is_confirmed_under_the_lock(nb, db, tickets, monkeypatch):
    """Between a sync's read and its write, others change rows and teach the model as much."""
    sync(nb)
    execute(db, "UPDATE tickets SET body = 'new' WHERE id < 3", "DELETE FROM tickets WHERE id = 3")
    read = LabelledRows.example

    def meanwhile(self, id, row):
        if id == "5":
            monkeypatch.undo()
            execute(
                db,
                "UPDATE tickets SET body = 'newer' WHERE id = 1",
                "DELETE FROM tickets WHERE id IN (2, 5)",
                "INSERT INTO tickets (id, body, team) VALUES (3, 'card stolen', 'cards')",
            )
            nb.train("newer", "cards", id=1, source="tickets")
            nb.forget(2, source="tickets")
        return read(self, id, row)

    monkeypatch.setattr(LabelledRows, "example", meanwhile)
    sync(nb)
    assert (stored(db), nb.check()) == (rebuilt(db), [])


def test_an_interrupted_sync_goes_on_where_it_stopped(nb, db, short_turns, monkeypatch):
    make(db, corpus(100))
    read, turn = LabelledRows.reread, iter(range(100))

    def interrupted(*arguments):
        if next(turn) == 2:
            raise KeyboardInterrupt
        return read(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(LabelledRows, "reread", interrupted)
        sync(nb)
    learned, unchanged, _, _ = sync(nb)
    assert learned + unchanged == 100 and 20 < unchanged < 100
    assert (stored(db), nb.check()) == (rebuilt(db), [])


@pytest.mark.parametrize("size", [20, 300])
def test_adaptive_learns_a_table_sorted_by_label_as_it_learns_a_file(db, short_turns, size):
    make(db, examples := sorted(corpus(size), key=lambda example: example[1]))
    sync(nb := sqlnb.Classifier(db, method="adaptive"))
    sqlnb.Classifier(db, "twin", method="adaptive").train_many(examples)
    of_model = """SELECT adjustment FROM sqlnb_counts c JOIN sqlnb_labels l ON l.id = c.label_id
                  JOIN sqlnb_models m ON m.id = c.model_id
                  WHERE m.name = :m ORDER BY token, l.name"""
    ours, theirs = ([a for (a,) in execute(db, of_model, m=name)] for name in ("default", "twin"))
    assert statistics.correlation(ours, theirs) > 0.8
    assert nb.check() == []


def test_the_next_sync_takes_the_steps_that_an_interrupted_one_owes(db, monkeypatch):
    make(db, corpus(300))
    nb, weights = sqlnb.Classifier(db, method="adaptive"), "SELECT adjustment FROM sqlnb_counts"
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(steps, "take", lambda *_: sys.exit())
        sync(nb)
    assert set(execute(db, weights)) == {(0,)}
    assert sync(nb) == (0, 300, 0, 0)
    assert len(learned := sorted(execute(db, weights))) > learned.count((0,))
    sync(nb)
    assert sorted(execute(db, weights)) == learned


@pytest.mark.parametrize("overhead", [0.001, 0.5])
def test_batches_stay_large_where_each_transaction_is_slow(overhead):
    pace, times = turns.Turns(None, turns.LONG), []
    for _, size in pace.batches(range(20_000), lambda _: 950):
        times.append(overhead + size / 1e6)
        pace.adjust(size, times[-1])
    assert sum(times) < 3 * 20  # the work itself takes 20 s
    assert max(times) < max(turns.LONG, 2 * overhead) * 1.2


def test_adaptive_leaves_out_rows_that_go_while_it_steps(db, monkeypatch):
    make(db, corpus(300))
    nb, take = sqlnb.Classifier(db, method="adaptive"), steps.take

    def meanwhile(*arguments):
        take(*arguments)
        nb.forget(*range(200), source="tickets")

    monkeypatch.setattr(steps, "take", meanwhile)
    sync(nb)
    assert (sum(nb.labels().values()), nb.check()) == (100, [])


def test_a_precision_is_promised_only_once_it_can_be_kept(nb, db, tickets):
    sync(nb, precision=0.9)
    assert nb.classify("card lost").reason == "unsure"
    make(db, [(f"{text} {label}", label) for text, label in corpus(300)], table="many")
    nb.sync("many", text="body", label="team")
    assert nb.classify("w1 w4 label1").label == "label1"


def test_a_row_that_another_has_already_written_counts_once(nb, db, tickets, monkeypatch):
    read = LabelledRows.example

    def meanwhile(*arguments):
        monkeypatch.undo()
        sync(nb)
        return read(*arguments)

    monkeypatch.setattr(LabelledRows, "example", meanwhile)
    sync(nb)
    assert (nb.labels(), nb.check()) == ({"cards": 2, "delivery": 1}, [])
