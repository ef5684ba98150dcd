"""The example app, driven through its own migrations, its HTTP routes and a browser."""

import html
import re
import threading
from importlib import import_module
from itertools import product

import alembic.command
import pytest
import sqlalchemy as sa
from alembic.config import Config
from browser import chromium, fits, phone  # noqa: F401
from support import ROOT, engine_of, execute, stored, url_of
from werkzeug.serving import make_server

import sqlnb

HELPDESK = ROOT / "examples" / "helpdesk"
PARCEL, INVOICE = "my parcel never arrived", "the invoice is wrong"
on_sqlite = pytest.mark.parametrize("db", ["sqlite"], indirect=True)


@pytest.fixture
def config(db, monkeypatch):
    monkeypatch.setenv("HELPDESK_DB", url_of(db).render_as_string(False))
    monkeypatch.syspath_prepend(HELPDESK)
    return Config(HELPDESK / "alembic.ini")


@pytest.fixture
def unmigrated(config):
    app = import_module("app").create_app()
    yield app
    app.extensions["engine"].dispose()


@pytest.fixture
def app(unmigrated, config):
    alembic.command.upgrade(config, "head")
    return unmigrated


@pytest.fixture
def client(app):
    return app.test_client()


@pytest.fixture
def tab(app, phone):  # noqa: F811
    server = make_server("127.0.0.1", 0, app, threaded=True)
    thread = threading.Thread(target=server.serve_forever, args=[0.01])
    thread.start()
    phone.goto(f"http://127.0.0.1:{server.port}/")
    yield phone
    server.shutdown()
    thread.join()


def submit(client, path, status=200, **form):
    response = client.post(path, data=form, follow_redirects=True)
    assert response.status_code == status
    return response.text


def shown(page):
    """The page's tickets in order, each with what its form says was seen."""
    found = re.findall(r'action="/tickets/(\d+)/team.*?name="seen" value="(\w+)"', page, re.S)
    return {int(id): seen for id, seen in found}


def seen(client, id):
    return shown(client.get("/").text)[id]


def confirm(client, id, team):
    return submit(client, f"/tickets/{id}/team", team=team, seen=seen(client, id))


def message(page):
    (text,) = re.findall(r'role="(?:alert|status)">(.*?)</p>', page, re.S)
    return html.unescape(text)


def insert(db, rows):
    table = sa.table("tickets", *map(sa.column, ["body", "team", "confirmed"]))
    with engine_of(db).begin() as connection:
        connection.execute(table.insert().values(rows))


def teams(db):
    return dict(execute(db, "SELECT id, team FROM tickets"))


def labels(db):
    with sqlnb.Classifier(db, "teams") as nb:
        return nb.labels()


def test_the_samples_give_suggestions_at_once(app, client, config):
    alembic.command.check(config)  # autogenerate proposes nothing
    run = app.test_cli_runner().invoke
    assert "Added 42" in run(args=["samples"]).output
    assert "none were added" in run(args=["samples"]).output
    page = submit(client, "/tickets", body="I can't remember my password")
    assert "Suggested: login" in page and "1 waiting, 0 routed" in page


def test_from_a_cold_start_it_asks_then_suggests_then_routes(client, db):
    assert "Suggestions start once" in client.get("/").text
    for body in (PARCEL, INVOICE, "where is my parcel"):
        page = submit(client, "/tickets", body=body)
    assert page.count("Needs a team") == 3
    confirm(client, 1, "delivery")
    assert "Suggested: delivery" in confirm(client, 2, "billing")  # though it came in before
    assert "waits for a person" in message(submit(client, "/tickets", body=PARCEL))

    kinds = [(PARCEL, "delivery"), (INVOICE, "billing")]
    endings = list(map("".join, product("abcdef", "klmnopqrst")))
    insert(db, [(f"{body} {ending}", team, True) for ending in endings for body, team in kinds])
    confirm(client, 3, "delivery")
    assert labels(db) == {"billing": 61, "delivery": 62}  # the triggers saw the raw SQL

    learned = stored(db, "teams")
    assert message(submit(client, "/tickets", body=PARCEL)) == "Ticket #125 is routed to delivery."
    assert stored(db, "teams") == learned  # its own guess teaches nothing


def test_a_correction_replaces_the_lesson_and_a_deletion_takes_it_back(client, db):
    submit(client, "/tickets", body=PARCEL)
    confirm(client, 1, "delivery")
    before = stored(db, "teams")
    submit(client, "/tickets", body=INVOICE)
    confirm(client, 2, "delivery")
    assert message(confirm(client, 2, "billing")) == "Ticket #2 is confirmed for billing."
    assert labels(db) == {"billing": 1, "delivery": 1}
    page = submit(client, "/tickets/2/delete", seen=seen(client, 2))
    assert INVOICE not in page and message(page) == "Ticket #2 is deleted."
    assert stored(db, "teams") == before


def test_a_form_sent_twice_acts_once_and_is_no_error(client, db):
    def twice(path, **form):
        assert message(submit(client, path, **form)) == message(submit(client, path, **form))

    twice("/tickets", form="one page", body=PARCEL)
    submit(client, "/tickets", form="one page", body=INVOICE)  # after the Back button
    submit(client, "/tickets", form="another page", body=PARCEL)
    assert len(teams(db)) == 3
    twice("/tickets/1/team", team="delivery", seen=seen(client, 1))
    assert labels(db) == {"delivery": 1}
    twice("/tickets/1/delete", seen=seen(client, 1))
    assert len(teams(db)) == 2


def test_an_old_tab_changes_nothing(client, db):
    def is_refused(old):
        before = execute(db, "SELECT * FROM tickets")
        for action in ("team", "delete"):
            page = submit(client, f"/tickets/1/{action}", 409, team="old", seen=old)
            assert "has changed since" in message(page)
        return execute(db, "SELECT * FROM tickets") == before

    submit(client, "/tickets", body=PARCEL)
    first = seen(client, 1)
    confirm(client, 1, "delivery")
    assert is_refused(first) and is_refused("")
    second = seen(client, 1)
    execute(db, "UPDATE tickets SET team = 'returns'")  # which leaves the version as it is
    assert is_refused(second)

    submit(client, "/tickets/1/delete", seen=seen(client, 1))
    assert list(shown(submit(client, "/tickets", body=PARCEL))) == [2]
    assert "deleted" in message(submit(client, "/tickets/1/team", 404, team="old", seen=first))
    execute(db, "INSERT INTO tickets (id, body, confirmed) VALUES (1, 'another', false)")
    assert is_refused(first)


@pytest.mark.parametrize("action", ["team", "delete"])
def test_of_two_changes_at_once_the_later_is_refused(app, client, db, action):
    submit(client, "/tickets", body=PARCEL)
    both_saw = seen(client, 1)

    def get_there_first(_connection, _cursor, statement, *_):
        if re.match("UPDATE tickets|DELETE FROM tickets", statement) and not other.ident:
            other.start()
            other.join()

    other = threading.Thread(target=confirm, args=[app.test_client(), 1, "delivery"])
    sa.event.listen(app.extensions["engine"], "before_cursor_execute", get_there_first)
    page = submit(client, f"/tickets/1/{action}", 409, team="billing", seen=both_saw)
    assert "is confirmed for delivery" in message(page)
    assert teams(db) == {1: "delivery"} and labels(db) == {"delivery": 1}


def test_those_that_need_a_person_come_first_and_all_can_be_reached(client, db):
    states = [(None, False), ("delivery", False), ("delivery", True)]
    insert(db, [(PARCEL, *states[n % 3]) for n in range(66)])
    found, path = [], "/"
    while path:
        page = client.get(path).text
        found += shown(page)
        path = "".join(re.findall(r'href="([^"]*)">Next', page))
    assert found == [*range(64, 0, -3), *range(65, 0, -3), *range(66, 0, -3)]
    for number, lands_on in [("0", 1), ("-1", 1), ("x", 1), ("9" * 30, 3)]:
        assert f"Page {lands_on} of 3" in client.get(f"/?page={number}&ticket={number}").text
    assert "Page 3 of 3" in submit(client, "/tickets/3/delete?page=3", seen=shown(page)[3])


def test_a_team_is_one_whatever_its_case_and_spacing(client, db):
    names = ["Straße Süd", "STRASSE  SÜD", " straße\u00a0su\u0308d ", "it", "It"]
    insert(db, [(INVOICE, "IT", True)] + [(PARCEL, None, False)] * len(names))
    for id, name in enumerate(names, 2):
        confirm(client, id, name)
    assert labels(db) == {"straße süd": 3, "IT": 3}


def test_a_bad_request_changes_nothing_and_is_explained_on_the_page(client, db):
    submit(client, "/tickets", body=PARCEL + "\0")
    before, as_seen = execute(db, "SELECT * FROM tickets"), seen(client, 1)
    for path, form, status, words in [
        ("/tickets", {}, 400, "is empty"),
        ("/tickets", {"body": " \0"}, 400, "is empty"),
        ("/tickets", {"body": "x" * 20_001}, 400, "limit is 20,000"),
        ("/tickets", {"body": "x" * 600_000}, 413, "limit"),
        ("/tickets/1/team", {"team": "x" * 101}, 400, "limit is 100"),
        ("/tickets/1/team", {"team": "\ufdfa" * 100}, 400, "limit is 100"),  # each is 18 letters
        ("/tickets/1/team", {"team": "\u200b"}, 400, "is empty"),
        (f"/tickets/{2**63}/delete", {}, 404, "not found"),
        ("/", {}, 405, "not allowed"),
    ]:
        page = submit(client, path, status, seen=as_seen, **form)
        assert words in message(page) and PARCEL in page
    assert "x" * 20_001 + "</textarea>" in submit(client, "/tickets", 400, body="x" * 20_001)
    elsewhere = {"Origin": "https://example.com"}
    response = client.post("/tickets/1/delete", data={"seen": as_seen}, headers=elsewhere)
    assert response.status_code == 403 and "another site" in message(response.text)
    assert execute(db, "SELECT * FROM tickets") == before


def test_a_failing_database_is_explained_and_the_text_is_kept(unmigrated):
    page = submit(unmigrated.test_client(), "/tickets", 500, body=PARCEL)
    assert "alembic upgrade head" in message(page) and f"{PARCEL}</textarea>" in page


def test_a_database_from_the_first_revision_upgrades(config, db):
    alembic.command.upgrade(config, "0001")
    assert execute(db, "SELECT version_num FROM sqlnb_version") == [("0001",)]
    old = ["delivery", "Billing", "billing", "billing"]
    insert(db, [(INVOICE, team, True) for team in old])
    alembic.command.upgrade(config, "head")
    alembic.command.check(config)
    assert teams(db) == {1: "delivery", 2: "billing", 3: "billing", 4: "billing"}


def test_a_model_that_was_learned_with_no_precision_routes_nothing_yet(client, db):
    with sqlnb.Classifier(db, "teams", tokenizer="pairs") as nb:
        nb.train_many([(PARCEL, "delivery"), (INVOICE, "billing")])
    page = submit(client, "/tickets", body=PARCEL)
    assert "waits for a person" in message(page) and "Suggested: delivery" in page


@on_sqlite
def test_on_a_phone_the_page_fits_and_markup_stays_text(tab):
    markup = "</textarea>\"'><img src=x onerror=alert(1)>" + "w" * 50
    tab.get_by_label("New ticket").fill(markup)
    tab.get_by_role("button", name="Open ticket").click()
    tab.get_by_placeholder("Team").fill(markup)
    tab.get_by_placeholder("Team").press("Enter")
    tab.get_by_role("status").get_by_text(f"confirmed for {markup}").wait_for()
    assert tab.locator("article p").inner_text() == markup
    assert tab.get_by_placeholder("Team").input_value() == markup
    assert tab.locator("img").count() == 0 and fits(tab)


@on_sqlite
@pytest.mark.parametrize("button", ["Confirm", "Delete"])
def test_a_double_click_that_lands_on_the_next_page_does_nothing_there(tab, db, button):
    insert(db, [(PARCEL, "delivery", False)] * 20)
    tab.reload()
    # Stop the next page's clock, so that the second click is early however slow this machine is.
    devtools = tab.context.new_cdp_session(tab)
    target = tab.get_by_role("button", name=button).nth(9)
    target.click(trial=True)
    devtools.send("Animation.enable")
    devtools.send("Animation.setPlaybackRate", {"playbackRate": 0})
    target.click()
    notice = tab.get_by_role("status")
    assert "#11" in notice.inner_text() and 0 <= notice.bounding_box()["y"] < 100

    box = target.bounding_box()  # of the next ticket's button
    assert 0 < box["y"] < 800
    tab.mouse.click(box["x"] + 5, box["y"] + 5)
    devtools.send("Animation.setPlaybackRate", {"playbackRate": 1})
    target.click(trial=True)  # waits until the page takes clicks again
    assert execute(db, "SELECT count(*) FROM tickets WHERE NOT confirmed") == [(19,)]
