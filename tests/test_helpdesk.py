"""The example app, driven through its own migrations and its HTTP routes."""

import subprocess
import sys
from importlib import import_module

import pytest
from support import ROOT, execute, stored, url_of

import sqlnb

HELPDESK = ROOT / "examples" / "helpdesk"
PARCEL, INVOICE = "my parcel never arrived", "the invoice is wrong"


def alembic(*arguments):
    done = subprocess.run(
        [sys.executable, "-m", "alembic", *arguments], cwd=HELPDESK, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def client(db, monkeypatch):
    monkeypatch.setenv("HELPDESK_DB", url_of(db).render_as_string(False))
    monkeypatch.syspath_prepend(HELPDESK)
    alembic("upgrade", "head")
    app = import_module("app").create_app()
    app.testing = True
    yield app.test_client()
    app.extensions["engine"].dispose()


def submit(client, path, **form):
    response = client.post(path, data=form, follow_redirects=True)
    assert response.status_code == 200
    return response.text


def test_autogenerate_proposes_nothing(client, db):
    assert execute(db, "SELECT count(*) FROM sqlnb_models") == [(0,)]
    assert "No new upgrade operations" in alembic("check")


def test_from_a_cold_start_it_asks_then_suggests_then_routes(client, db):
    assert "Nothing learned yet" in client.get("/").text
    pages = []
    for id, (body, team) in enumerate([(PARCEL, "delivery"), (INVOICE, "billing")] * 15, 1):
        pages.append(submit(client, "/tickets", body=body))
        submit(client, f"/tickets/{id}/team", team=team)
    assert "Needs a team" in pages[0] and "Needs a team" in pages[1]
    assert "Suggested: delivery" in pages[2]

    learned = stored(db, "teams")
    assert "Routed: delivery" in submit(client, "/tickets", body=PARCEL)
    assert execute(db, "SELECT team FROM tickets WHERE NOT confirmed") == [("delivery",)]
    assert stored(db, "teams") == learned  # its own guess teaches nothing


def test_a_correction_replaces_the_lesson_and_a_deletion_takes_it_back(client, db):
    submit(client, "/tickets", body=PARCEL)
    submit(client, "/tickets/1/team", team="delivery")
    before = stored(db, "teams")
    submit(client, "/tickets", body=INVOICE)
    submit(client, "/tickets/2/team", team="delivery")
    submit(client, "/tickets/2/team", team="billing")
    with sqlnb.Classifier(db, "teams") as nb:
        assert nb.labels() == {"billing": 1, "delivery": 1}
        assert nb.classify("wrong invoice").label == "billing"
    assert INVOICE not in submit(client, "/tickets/2/delete")
    assert stored(db, "teams") == before


def test_markup_stays_text_and_bad_requests_change_nothing(client, db):
    markup = "\"><script>'\0"
    submit(client, "/tickets", body=markup)
    page = submit(client, "/tickets/1/team", team=markup)
    assert "&lt;script&gt;" in page and "<script>" not in page
    before = execute(db, "SELECT * FROM tickets")
    refused = [
        client.post("/tickets", data={"body": " "}),
        client.post("/tickets/1/team", data={"team": "x" * 101}),
        client.post("/tickets/2/delete"),
        client.post("/tickets/1/delete", headers={"Origin": "https://example.com"}),
    ]
    assert [response.status_code for response in refused] == [400, 400, 404, 403]
    assert execute(db, "SELECT * FROM tickets") == before
