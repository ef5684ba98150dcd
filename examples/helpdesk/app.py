"""A helpdesk that routes a ticket when it is sure, and otherwise suggests a team to a person."""

import csv
import math
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import sqlalchemy as sa
from flask import (
    Blueprint,
    Flask,
    abort,
    current_app,
    g,
    redirect,
    render_template,
    request,
    url_for,
)
from sqlalchemy.orm import Session
from sqlalchemy.orm.exc import StaleDataError
from tickets import PRECISION, Ticket, digest, open_database, team_named, teams, tidy, tracker
from werkzeug import Response
from werkzeug.exceptions import HTTPException

import sqlnb

PAGE_SIZE = 30
MAX_BODY = 20_000
MAX_TEAM = 100
MAX_ID = 2**31 - 1
SAMPLES = Path(__file__).parent.parent / "tickets.csv"
CHANGED = "Ticket #{} has changed since your page showed it, so it was left as it is."

desk = Blueprint("desk", __name__, cli_group=None)


def create_app() -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = 500_000
    app.extensions["engine"] = open_database()
    app.register_blueprint(desk)
    return app


@desk.before_request
def refuse_forms_of_other_sites() -> None:
    if request.method == "POST" and request.origin not in (None, request.host_url.rstrip("/")):
        abort(403, "That form came from another site, so nothing was changed.")


@desk.get("/")
def inbox(problem: str | None = None) -> str:
    with _session() as session:
        waits = Ticket.team.is_(None)
        counts = sa.select(
            sa.func.count().label("all"),
            sa.func.count().filter(waits).label("waiting"),
            sa.func.count().filter(~waits, ~Ticket.confirmed).label("routed"),
            sa.func.count().filter(~waits, Ticket.confirmed).label("confirmed"),
        )
        count = session.execute(counts).one()
        pages = max(1, math.ceil(count.all / PAGE_SIZE))
        page = min(max(1, request.args.get("page", 1, int)), pages)
        in_order = sa.select(Ticket).order_by(waits.desc(), Ticket.confirmed, Ticket.id.desc())
        tickets = session.scalars(in_order.limit(PAGE_SIZE).offset((page - 1) * PAGE_SIZE)).all()
        return _render(
            problem=problem,
            notice=_notice(session, request.args.get("ticket", 0, int)),
            tickets=tickets,
            # Asked afresh, so a waiting ticket gains from all that was confirmed since it came in.
            answers={t.id: tracker.classify(session, t) for t in tickets if not t.team},
            teams=teams(session),
            count=count,
            page=page,
            pages=pages,
        )


@desk.post("/tickets")
def open_ticket() -> Response:
    g.draft = request.form.get("body", "")  # shown again if anything goes wrong
    body = _checked(g.draft, "ticket", MAX_BODY)
    receipt = digest(request.form.get("form") or secrets.token_hex(), body)
    with _session() as session:
        ticket = Ticket(body=body, receipt=receipt)
        answer = tracker.classify(session, ticket)
        ticket.team, ticket.probability = answer.label, answer.probability  # no label if unsure
        session.add(ticket)
        try:
            session.commit()
        except sa.exc.IntegrityError:  # the same form was sent twice
            session.rollback()
        return _to_inbox(session.scalars(sa.select(Ticket.id).filter_by(receipt=receipt)).one())


@desk.post(f"/tickets/<int(max={MAX_ID}):id>/team")
def confirm_team(id: int) -> Response:
    name = _checked(tidy(request.form.get("team", "")), "team's name", MAX_TEAM)
    with _session() as session, suppress(StaleDataError):
        team = team_named(session, name)
        if ticket := _as_seen(session, id):
            ticket.team, ticket.confirmed = team, True
            session.commit()  # the model learns from this commit
    with _session() as session:  # the outcome counts, so a second click is no error
        ticket = session.get(Ticket, id) or abort(404, f"Ticket #{id} has been deleted.")
        if not (ticket.confirmed and ticket.team == team):
            abort(409, f"{CHANGED.format(id)} {_notice(session, id)}")
    return _to_inbox(id)


@desk.post(f"/tickets/<int(max={MAX_ID}):id>/delete")
def delete_ticket(id: int) -> Response:
    with _session() as session, suppress(StaleDataError):
        if ticket := _as_seen(session, id):
            session.delete(ticket)
            session.commit()  # and forgets from this one
    with _session() as session:
        if session.get(Ticket, id):
            abort(409, f"{CHANGED.format(id)} {_notice(session, id)}")
    return _to_inbox(id)


@desk.app_errorhandler(HTTPException)
def show_problem(error: HTTPException) -> tuple[str, int]:
    """Flask also sends here, as a 500, any exception that it has logged."""
    status = error.code or 500
    if status < 500:
        with suppress(sa.exc.SQLAlchemyError, sqlnb.Error):
            return inbox(error.description), status
    return _render(
        problem="Something went wrong, and the server's log says what. Please try again. "
        "If the database is new, run “alembic upgrade head” first."
    ), 500


@desk.cli.command()
def samples() -> None:
    """Fill an empty helpdesk with some confirmed tickets."""
    with _session() as session, SAMPLES.open(encoding="utf-8", newline="") as file:
        if session.scalar(sa.select(Ticket.id).limit(1)):
            raise click.ClickException("The helpdesk has tickets already, so none were added.")
        rows = list(csv.DictReader(file))
        session.add_all(Ticket(body=r["text"], team=r["label"], confirmed=True) for r in rows)
        session.commit()
    click.echo(f"Added {len(rows)} confirmed tickets.")


def _session() -> Session:
    return Session(current_app.extensions["engine"])


def _checked(value: str, title: str, limit: int) -> str:
    value = value.replace("\0", "").strip()  # Postgres stores no NUL
    if len(value) > limit:
        abort(400, f"The {title} has {len(value):,} characters, and the limit is {limit:,}.")
    return value or abort(400, f"The {title} is empty.")


def _as_seen(session: Session, id: int) -> Ticket | None:
    """The ticket, unless it has changed since the page with the form was made."""
    ticket = session.get(Ticket, id)
    return ticket if ticket and ticket.seen == request.form.get("seen") else None


def _notice(session: Session, id: int) -> str | None:
    if not 0 < id <= MAX_ID:
        return None
    if not (ticket := session.get(Ticket, id)):
        return f"Ticket #{id} is deleted."
    if not ticket.team:
        return f"Ticket #{id} is open, and waits for a person to choose its team."
    return f"Ticket #{id} is {'confirmed for' if ticket.confirmed else 'routed to'} {ticket.team}."


def _render(**values: Any) -> str:
    form = secrets.token_hex()
    return render_template("inbox.html", form=form, precision=PRECISION, **values)


def _to_inbox(id: int) -> Response:
    return redirect(url_for("desk.inbox", page=request.args.get("page"), ticket=id), 303)
