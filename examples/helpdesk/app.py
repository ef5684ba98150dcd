"""A helpdesk that routes a ticket when it is sure, and otherwise suggests a team."""

import sqlalchemy as sa
from flask import Blueprint, Flask, abort, current_app, redirect, render_template, request, url_for
from sqlalchemy.orm import Session
from tickets import MODEL, Ticket, open_database
from werkzeug import Response

import sqlnb

SURE = 0.9
PAGE_SIZE = 30
MAX_TEAM = 100

desk = Blueprint("desk", __name__)


def create_app() -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = 100_000
    app.extensions["engine"] = open_database()
    app.register_blueprint(desk)
    return app


@desk.before_request
def refuse_forms_of_other_sites() -> None:
    if request.method == "POST" and request.origin not in (None, request.host_url.rstrip("/")):
        abort(403)


@desk.get("/")
def inbox() -> str:
    waiting_first = sa.select(Ticket).order_by(Ticket.confirmed, Ticket.id.desc())
    sizes = sa.select(Ticket.team, sa.func.count()).where(Ticket.confirmed).group_by(Ticket.team)
    with _session() as session:
        tickets = session.scalars(waiting_first.limit(PAGE_SIZE)).all()
        teams = session.execute(sizes).all()
        return render_template("inbox.html", tickets=tickets, teams=teams, max_team=MAX_TEAM)


@desk.post("/tickets")
def open_ticket() -> Response:
    body = _field("body")
    with _session() as session:
        answer = sqlnb.Classifier(session, MODEL).classify(body, min_probability=SURE)
        guess = next(iter(answer.probabilities), None)
        session.add(
            Ticket(body=body, team=answer.label, guess=guess, probability=answer.probability)
        )
        session.commit()
    return _to_inbox()


@desk.post("/tickets/<int(max=2147483647):id>/team")
def confirm_team(id: int) -> Response:
    team = _field("team")
    if len(team) > MAX_TEAM:
        abort(400, f"A team's name is limited to {MAX_TEAM} characters.")
    with _session() as session:
        ticket = session.get(Ticket, id) or abort(404)
        ticket.team, ticket.confirmed = team, True
        session.commit()  # the model learns in this same commit
    return _to_inbox()


@desk.post("/tickets/<int(max=2147483647):id>/delete")
def delete_ticket(id: int) -> Response:
    with _session() as session:
        session.delete(session.get(Ticket, id) or abort(404))
        session.commit()  # and forgets in this one
    return _to_inbox()


def _session() -> Session:
    return Session(current_app.extensions["engine"])


def _field(name: str) -> str:
    value = request.form[name].replace("\0", "").strip()  # Postgres stores no NUL
    return value or abort(400, f"The {name} is empty.")


def _to_inbox() -> Response:
    return redirect(url_for("desk.inbox"), 303)
