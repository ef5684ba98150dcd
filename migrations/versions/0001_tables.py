"""Create the four tables."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0001"
down_revision = None


def upgrade(op: Operations, schema: str | None) -> None:
    postgres = op.get_context().dialect.name == "postgresql"
    key = sa.Text(collation="C" if postgres else None)
    serial = sa.BigInteger() if postgres else sa.Integer()

    op.create_table(
        "sqlnb_models",
        sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
        sa.Column("name", key, nullable=False),
        sa.Column("tokenizer", sa.Text, nullable=False),
        sa.Column("tokenizer_version", sa.Text, nullable=False),
        sa.Column("method", sa.Text, nullable=False),
        sa.Column("vocabulary", sa.BigInteger, nullable=False),
        sa.Column("calibration", sa.Text, nullable=False),
        sa.Column("label_columns", sa.Text, nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.UniqueConstraint("name", name="sqlnb_models_name"),
        schema=schema,
        sqlite_autoincrement=True,
    )
    op.create_table(
        "sqlnb_labels",
        sa.Column("model_id", sa.Integer, primary_key=postgres, nullable=False),
        sa.Column("id", serial, sa.Identity(), primary_key=True),
        sa.Column("name", key, nullable=False),
        sa.Column("documents", sa.BigInteger, nullable=False),
        sa.Column("tokens", sa.BigInteger, nullable=False),
        sa.Column("documents_by_id", sa.BigInteger, nullable=False),
        sa.Column("tokens_by_id", sa.BigInteger, nullable=False),
        sa.UniqueConstraint("model_id", "name", name="sqlnb_labels_name"),
        schema=schema,
        sqlite_autoincrement=True,
    )
    op.create_table(
        "sqlnb_counts",
        sa.Column("model_id", sa.Integer, primary_key=True),
        sa.Column("token", key, primary_key=True),
        sa.Column("label_id", sa.BigInteger, primary_key=True),
        sa.Column("count", sa.BigInteger, nullable=False),
        sa.Column("by_id", sa.BigInteger, nullable=False, server_default="0"),
        schema=schema,
        sqlite_with_rowid=False,
    )
    op.create_table(
        "sqlnb_documents",
        sa.Column("model_id", sa.Integer, primary_key=True),
        sa.Column("source", key, primary_key=True),
        sa.Column("id", key, primary_key=True),
        sa.Column("label_id", sa.BigInteger, nullable=False),
        sa.Column("weight", sa.Integer, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("date", sa.DateTime(timezone=True), nullable=False),
        sa.Column("tokens", sa.Text, nullable=False),
        schema=schema,
    )
    if postgres:
        # Room in each page lets Postgres update a count without touching the index.
        prefix = '"{}".'.format(schema.replace('"', '""').replace(":", r"\:")) if schema else ""
        for table, percent in [("sqlnb_counts", 90), ("sqlnb_labels", 50), ("sqlnb_models", 50)]:
            op.execute(f"ALTER TABLE {prefix}{table} SET (fillfactor = {percent})")
