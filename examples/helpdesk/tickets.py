"""The helpdesk's one table, and how it teaches the model."""

import os

import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

import sqlnb

MODEL = "teams"


class Base(DeclarativeBase):
    pass


class Ticket(Base):
    __tablename__ = "tickets"

    id: Mapped[int] = mapped_column(primary_key=True)
    body: Mapped[str] = mapped_column(sa.Text)
    team: Mapped[str | None] = mapped_column(sa.Text)
    confirmed: Mapped[bool] = mapped_column(default=False)  # a person chose the team
    guess: Mapped[str | None] = mapped_column(sa.Text)  # the model's, when the ticket came in
    probability: Mapped[float | None] = mapped_column(sa.Double)


# Without `when`, the model would learn its own guesses and grow sure of its mistakes.
sqlnb.track(Ticket, model=MODEL, text="body", label="team", when="confirmed")


def open_database() -> sa.Engine:
    return sa.create_engine(os.environ.get("HELPDESK_DB", "sqlite:///helpdesk.db"))
