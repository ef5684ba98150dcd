"""Let a ticket tell a stale or repeated form."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    with op.batch_alter_table("tickets", table_kwargs={"sqlite_autoincrement": True}) as tickets:
        tickets.drop_column("guess")
        tickets.add_column(sa.Column("receipt", sa.Text))
        tickets.add_column(sa.Column("version", sa.Integer, nullable=False, server_default="1"))
        tickets.create_index("ix_tickets_receipt", ["receipt"], unique=True)
