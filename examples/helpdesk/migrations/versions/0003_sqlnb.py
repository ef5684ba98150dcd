"""Bring sqlnb's tables to its revision 0002, and have the database note changed tickets."""

from alembic import op

import sqlnb

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    # Pinned, so that this history builds the same tables whichever sqlnb is installed later.
    sqlnb.upgrade(op.get_bind(), revision="0002")
    # With triggers the model also follows raw SQL. Add them again after rebuilding the table.
    sqlnb.add_triggers(op.get_bind(), "tickets")
