"""The helpdesk's one table, and how it teaches the model."""

import hashlib
import os
import unicodedata

import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

import sqlnb

PRECISION = 0.95  # the share of routed tickets that must go to the right team


class Base(DeclarativeBase):
    pass


class Ticket(Base):
    __tablename__ = "tickets"

    id: Mapped[int] = mapped_column(primary_key=True)
    body: Mapped[str] = mapped_column(sa.Text)
    team: Mapped[str | None] = mapped_column(sa.Text)  # none while it waits for a person
    confirmed: Mapped[bool] = mapped_column(default=False)  # a person chose the team
    probability: Mapped[float | None] = mapped_column(sa.Double)  # the model's, on arrival
    receipt: Mapped[str | None] = mapped_column(sa.Text, unique=True, index=True)  # of its form
    version: Mapped[int] = mapped_column(server_default="1")

    # Of two changes at once only one is made, and a number is never given out again.
    __mapper_args__ = {"version_id_col": version}  # noqa: RUF012
    __table_args__ = {"sqlite_autoincrement": True}  # noqa: RUF012

    @property
    def seen(self) -> str:
        """What a form sends back, to say which state of the ticket the person was looking at."""
        return digest(self.version, self.body, self.team, self.confirmed)


# Without `when`, the model would learn its own guesses and grow sure of its mistakes.
tracker = sqlnb.track(
    Ticket, model="teams", text="body", label="team", when="confirmed", precision=PRECISION
)


def open_database() -> sa.Engine:
    return sa.create_engine(os.environ.get("HELPDESK_DB", "sqlite:///helpdesk.db"))


def teams(session: Session) -> list[str]:
    names = sa.select(Ticket.team).where(Ticket.confirmed).distinct()
    return sorted(filter(None, session.scalars(names)))


def team_named(session: Session, name: str) -> str:
    """The team that a tidy name means, whatever its case."""
    known = {tidy(team).casefold(): team for team in teams(session)}
    # A new name is kept in lower case, so two people who add it at once add the same team.
    return known.get(name.casefold(), name.lower())


def tidy(name: str) -> str:
    """Without the differences that nobody can see."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("\u200b", "").split())


def digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()
