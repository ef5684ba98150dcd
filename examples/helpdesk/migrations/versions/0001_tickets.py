"""Create the tickets, and sqlnb's tables beside them."""

import sqlalchemy as sa
from alembic import op

import sqlnb

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "tickets",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("team", sa.Text),
        sa.Column("confirmed", sa.Boolean, nullable=False),
        sa.Column("guess", sa.Text),
        sa.Column("probability", sa.Double),
    )
    sqlnb.upgrade(op.get_bind(), revision="0001")
