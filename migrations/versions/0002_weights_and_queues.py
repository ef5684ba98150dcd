"""Add the columns for fields, tags and learned weights, and the queues that follow a host.

Each new column has a constant default, so neither database rewrites a table.
"""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0002"
down_revision = "0001"


def upgrade(op: Operations, schema: str | None) -> None:
    postgres = op.get_context().dialect.name == "postgresql"
    key = sa.Text(collation="C" if postgres else None)
    serial = sa.BigInteger() if postgres else sa.Integer()

    for table, column, type_, default in [
        ("sqlnb_version", "works_with", sa.Text(), ""),  # for a later revision to declare
        ("sqlnb_models", "multilabel", sa.Integer(), "0"),
        ("sqlnb_models", "fields", sa.Text(), "[]"),
        ("sqlnb_models", "base", sa.Text(), ""),
        ("sqlnb_models", "mark", sa.Text(), ""),
        ("sqlnb_labels", "bias", sa.Double(), "0"),
        ("sqlnb_labels", "taught_at", sa.BigInteger(), "0"),
        ("sqlnb_documents", "tag_ids", sa.Text(), "[]"),
        ("sqlnb_counts", "adjustment", sa.Double(), "0"),
    ]:
        added = sa.Column(column, type_, nullable=False, server_default=default)
        op.add_column(table, added, schema=schema)

    op.create_table(
        "sqlnb_pending",
        sa.Column("id", serial, sa.Identity(), primary_key=True),
        sa.Column("model", key, nullable=False),
        sa.Column("source", key, nullable=False),
        sa.Column("document_id", key, nullable=False),
        sa.Column("lesson", sa.Text, nullable=False),
        sa.Column("error", sa.Text),
        schema=schema,
        sqlite_autoincrement=True,
    )
    op.create_index("sqlnb_pending_model", "sqlnb_pending", ["model", "id"], schema=schema)
