import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from sqlalchemy.ext.asyncio import create_async_engine
from support import BASE, async_url, engine_of, execute, run_script

import sqlnb
from sqlnb.follow.filling import Filler
from sqlnb.store.host_tables import host_table


def sync(nb):
    nb.sync("tickets", text="body", label="team")


def guesses(db, table="tickets"):
    return [guess for (guess,) in execute(db, f"SELECT guess FROM {table} ORDER BY id")]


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


def test_a_label_is_not_spread_over_an_array(postgres):
    execute(postgres, "CREATE TABLE t (id integer PRIMARY KEY, body text, tags text[])")
    (nb := sqlnb.Classifier(postgres)).train("x", "label")
    with pytest.raises(sqlnb.InputError, match="does not fit"):
        nb.classify_table("t", text="body", into="tags")


def test_nor_when_its_ids_are_stored_under_another_source(nb, tickets):
    nb.sync("tickets", text="body", label="team", source="help")
    with pytest.raises(sqlnb.InputError, match="label column"):
        nb.classify_table("tickets", text="body", into="team")


def test_the_probability_goes_beside_the_answer(nb, db, tickets):
    sync(nb)
    nb.classify_table("tickets", text="body", into="guess", probability_into="sureness")
    found = execute(db, "SELECT sureness FROM tickets WHERE id IN (1, 5) ORDER BY id")
    assert found == [(pytest.approx(nb.classify("card lost").probability),), (None,)]
    for column, message in [("guess", "answer column"), ("confirmed", "probability does not fit")]:
        with pytest.raises(sqlnb.InputError, match=message):
            nb.classify_table("tickets", text="body", into="guess", probability_into=column)


def test_a_row_that_changes_before_it_is_written_is_left(nb, db, tickets, monkeypatch, caplog):
    sync(nb)
    guessing = Filler._guesses

    def then_edit(*arguments):
        yield from guessing(*arguments)
        execute(
            db,
            "UPDATE tickets SET body = 'parcel' WHERE id = 1",
            "UPDATE tickets SET guess = 'by hand' WHERE id = 2",
            "UPDATE tickets SET confirmed = NULL WHERE id = 3",
        )

    options = {"text": "body", "into": "guess", "where": "confirmed IS NOT NULL"}
    with monkeypatch.context() as patch:
        patch.setattr(Filler, "_guesses", then_edit)
        assert nb.classify_table("tickets", **options).filled == 1
    assert guesses(db) == [None, "by hand", None, "delivery", None]
    assert "next run: 3" in caplog.text
    nb.classify_table("tickets", **options)
    assert guesses(db)[0] == "delivery"


def test_a_locked_row_is_not_waited_for(postgres):
    (nb := sqlnb.Classifier(postgres)).train_many(BASE)
    execute(postgres, "CREATE TABLE t AS SELECT generate_series(1, 3) id, 'cheap' a, NULL guess")
    with ThreadPoolExecutor() as threads, engine_of(postgres).connect() as app:
        app.execute(sa.text("UPDATE t SET a = a WHERE id = 2"))
        threads.submit(nb.classify_table, "t", text="a", into="guess").result(timeout=30)
    assert guesses(postgres, "t") == ["spam", None, "spam"]


def test_a_models_fields_are_found_by_name(nb, db):
    nb.train_many([(sqlnb.Record("shell", Amount=n), label) for n, label in [(4, "a"), (60, "b")]])
    execute(
        db,
        "CREATE TABLE t (id integer PRIMARY KEY, payee text, amount float, guess text)",
        "INSERT INTO t VALUES (1, 'shell', 4, NULL), (2, 'shell', 60, NULL)",
    )
    if not db.startswith("sqlite"):
        execute(db, "INSERT INTO t VALUES (3, 'shell', 'NaN', NULL)")
    done = nb.classify_table("t", text="payee", into="guess")
    assert guesses(db, "t")[:2] == ["a", "b"]
    assert done.filled + done.unanswered == len(guesses(db, "t"))
    with pytest.raises(sqlnb.InputError, match="field column"):
        nb.classify_table("t", text="payee", into="amount")
    execute(db, "ALTER TABLE t RENAME amount TO total")
    with pytest.raises(sqlnb.InputError, match="learned from the field 'Amount'"):
        nb.classify_table("t", text="payee", into="guess")


@pytest.mark.parametrize("type_", ["text", "json", "text[]"])
def test_tags_go_in_as_they_are_read(db, type_):
    if type_ == "text[]" and db.startswith("sqlite"):
        type_ = "varchar(50)"
    execute(db, f"CREATE TABLE t (id integer PRIMARY KEY, body text, tags {type_}, guess {type_})")
    tags = {"tax invoice": ['a "b"', "tax"], "tax form": ["tax"], "hello there": []}
    for id, (body, its) in enumerate(list(tags.items()) * 5):
        cell = its if type_ == "text[]" else json.dumps(its)
        execute(db, "INSERT INTO t VALUES (:id, :body, :cell, NULL)", id=id, body=body, cell=cell)
    nb = sqlnb.Classifier(db, multilabel=True)
    assert nb.sync("t", text="body", label="tags").learned == 15
    assert nb.labels() == {'a "b"': 5, "tax": 10}
    assert nb.classify_table("t", text="body", into="guess").filled == 15
    assert nb.sync("t", text="body", label="guess").unchanged == 15


def test_a_base_answers_for_a_model_that_is_not_there_yet(nb, db, tickets):
    sync(nb)
    sqlnb.Classifier(db, "young", base="default").classify_table(
        "tickets", text="body", into="guess"
    )
    assert guesses(db)[:2] == ["cards", "delivery"]


def test_postgres_types_that_do_not_take_every_label(postgres):
    (nb := sqlnb.Classifier(postgres)).train_many(BASE)
    execute(
        postgres,
        "CREATE TYPE kind AS ENUM ('spam', 'ham')",
        "CREATE TABLE t (id uuid PRIMARY KEY, a text, guess kind, short char(3), p numeric(3,2))",
        "INSERT INTO t VALUES (md5('')::uuid, 'cheap')",
    )
    nb.classify_table("t", text="a", into="guess", probability_into="p")
    assert execute(postgres, "SELECT guess, p > 0.5 FROM t") == [("spam", True)]
    nb.train("x", "eggs")
    for column in ("guess", "short"):
        with pytest.raises(sqlnb.InputError, match="does not fit"):
            nb.classify_table("t", text="a", into=column)


def test_pages_are_bounded_by_size(base, db, monkeypatch):
    monkeypatch.setattr(host_table, "PAGE_BYTES", 1000)
    execute(db, "CREATE TABLE t (id integer PRIMARY KEY, body text, guess text)")
    sizes = [1] * 50 + [60] * 10 + [400]
    for id, size in enumerate(sizes):
        execute(db, f"INSERT INTO t VALUES ({id}, '{'cheap ' * size}', NULL)")
    with engine_of(db).connect() as connection:
        table, after, pages = host_table.HostTable(connection, "t", "id", None), None, []
        while page := table.page(connection, [table.column("body")], sa.true(), after):
            pages.append([len(body) for _, body in page.values()])
            after = max(key for key, _ in page.values())
    assert [length for page in pages for length in page] == [6 * size for size in sizes]
    assert all(sum(page) <= 1000 or len(page) == 1 for page in pages)


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2", "asyncpg"])
def test_odd_names_under_each_driver(db, driver):
    table, key, into = '"a :b ""c"" 1%"', '"k:%s ?"', '"g :x %y"'
    type_ = "int" if driver == "psycopg" else "uuid"
    keys = (
        [1, 2] if type_ == "int" else [f"'{n}{'0' * 7}-0000-0000-0000-{'0' * 12}'" for n in (1, 2)]
    )
    run_script(
        engine_of(db),
        f"""CREATE TABLE {table} ({key} {type_} PRIMARY KEY, a text, b json, {into} text, p real);
            INSERT INTO {table} VALUES ({keys[0]}, 'cheap', '"x"'), ({keys[1]}, 'lunch', '"y"')
        """.replace(" VALUES", f" ({key}, a, b) VALUES"),
    )
    name, options = 'a :b "c" 1%', {"id": "k:%s ?", "text": "a"}
    columns = {"into": "g :x %y", "probability_into": "p"}

    async def main():
        engine = create_async_engine(async_url(db, driver), poolclass=sa.NullPool)
        await (nb := sqlnb.AsyncClassifier(engine)).sync(name, label="b", **options)
        return await nb.classify_table(name, **options, **columns)

    if driver == "asyncpg":
        done = asyncio.run(main())
    else:
        (nb := sqlnb.Classifier(engine_of(db, driver))).sync(name, label="b", **options)
        done = nb.classify_table(name, **options, **columns)
    assert (done.filled, sqlnb.Classifier(db).labels()) == (2, {"x": 1, "y": 1})
