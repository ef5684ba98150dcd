"""Add the columns for fields, tags and learned weights, and the queues that follow a host.

Each new column has a constant default, so neither database rewrites a table.
"""

from typing import Any

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0002"
down_revision = "0001"


def upgrade(op: Operations, schema: str | None) -> None:
    postgres = op.get_context().dialect.name == "postgresql"
    key = sa.Text(collation="C" if postgres else None)
    serial = sa.BigInteger() if postgres else sa.Integer()

    columns: list[tuple[str, str, Any, str]] = [
        ("sqlnb_version", "works_with", sa.Text(), ""),  # for a later revision to declare
        ("sqlnb_models", "multilabel", sa.Integer(), "0"),
        ("sqlnb_models", "fields", sa.Text(), "[]"),
        ("sqlnb_models", "base", sa.Text(), ""),
        ("sqlnb_models", "mark", sa.Text(), ""),
        ("sqlnb_models", "origins", sa.Text(), "{}"),
        ("sqlnb_models", "unstepped", sa.Text(), "[]"),
        ("sqlnb_models", "unfitted", sa.BigInteger(), "0"),
        ("sqlnb_labels", "bias", sa.Double(), "0"),
        ("sqlnb_labels", "taught_at", sa.BigInteger(), "0"),
        ("sqlnb_documents", "tag_ids", sa.Text(), "[]"),
        ("sqlnb_counts", "adjustment", sa.Double(), "0"),
    ]
    for table, column, type_, default in columns:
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
    for name, indexed, which in [
        ("sqlnb_pending_waiting", ["model", "id"], sa.text("error IS NULL")),
        ("sqlnb_pending_stuck", ["model", "source", "document_id"], sa.text("error IS NOT NULL")),
    ]:
        partial: dict[str, Any] = {"postgresql_where": which, "sqlite_where": which}
        op.create_index(name, "sqlnb_pending", indexed, schema=schema, **partial)

    row_key = sa.Text() if postgres else sa.LargeBinary()  # in which SQLite converts no value
    if postgres:
        op.create_table(
            "sqlnb_changes",
            sa.Column("id", serial, sa.Identity(), primary_key=True),
            sa.Column("table_name", key, nullable=False),
            sa.Column("written", row_key),
            sa.Column("deleted", row_key),
            sa.Column("claimed", sa.Text, nullable=False, server_default=""),
            schema=schema,
        )
    else:  # the script that adds triggers makes it too, and may have been run first
        op.execute(
            """create table if not exists sqlnb_changes (
    id INTEGER NOT NULL PRIMARY KEY, table_name TEXT NOT NULL,
    written BLOB, deleted BLOB, claimed TEXT DEFAULT '' NOT NULL
)"""
        )
    op.create_table(
        "sqlnb_followers",
        sa.Column("table_name", key, primary_key=True),
        sa.Column("name", key, primary_key=True),
        schema=schema,
    )
    op.create_table(
        "sqlnb_unread",
        sa.Column("id", serial, sa.Identity(), primary_key=True),
        sa.Column("table_name", key, nullable=False),
        sa.Column("follower", key, nullable=False),
        sa.Column("row_key", row_key),
        sa.Column("is_deleted", sa.Integer, nullable=False),
        schema=schema,
        sqlite_autoincrement=True,
    )
    indexed = ["table_name", "follower", "id"]
    op.create_index("sqlnb_unread_follower", "sqlnb_unread", indexed, schema=schema)
    if postgres:
        op.execute(_same_grants(schema).replace(":", r"\:"))


def _same_grants(schema: str | None) -> str:
    """A role may do with the new tables what it may do with the counts."""
    prefix = '"{}".'.format(schema.replace('"', '""').replace("'", "''")) if schema else ""
    return f"""DO $grants$
DECLARE given record; added text;
BEGIN
    FOR given IN
        SELECT a.* FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner))) AS a
        WHERE oid = CAST('{prefix}sqlnb_counts' AS regclass)
    LOOP
        FOREACH added IN ARRAY ARRAY['pending', 'changes', 'followers', 'unread'] LOOP
            EXECUTE 'GRANT ' || given.privilege_type || ' ON {prefix}sqlnb_' || added || ' TO '
                || CASE given.grantee WHEN 0 THEN 'PUBLIC'
                   ELSE quote_ident(pg_get_userbyid(given.grantee)) END;
        END LOOP;
    END LOOP;
END $grants$"""
