"""The tables as the migrations leave them.

There are no foreign keys, which would double the time of a bulk load; `sqlnb check` verifies
what they would. The `by_id` columns hold the part of a count that documents with an id own,
which `untrain` may not take.
"""

from functools import cache
from typing import Any

import sqlalchemy as sa

REVISION = "0002"
VERSION_TABLE = "sqlnb_version"


@cache
def declared_tables(*, postgres: bool) -> sa.MetaData:
    metadata = sa.MetaData()
    key = sa.Text(collation="C" if postgres else None)
    moment = sa.DateTime(timezone=True)

    def required(**types: Any) -> list[sa.Column[Any]]:
        return [sa.Column(name, type_, nullable=False) for name, type_ in types.items()]

    def added(name: str, type_: Any, default: str) -> sa.Column[Any]:
        return sa.Column(name, type_, nullable=False, server_default=default)

    def partial_index(name: str, rows: str, *columns: str) -> sa.Index:
        return sa.Index(name, *columns, postgresql_where=sa.text(rows), sqlite_where=sa.text(rows))

    serial = sa.BigInteger if postgres else sa.Integer
    sa.Table(
        "sqlnb_models",
        metadata,
        sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
        *required(name=key, tokenizer=sa.Text, tokenizer_version=sa.Text, method=sa.Text),
        *required(vocabulary=sa.BigInteger),
        *required(calibration=sa.Text),  # JSON: method -> fit and threshold
        *required(label_columns=sa.Text),  # JSON: table -> the column its labels come from
        *required(updated_at=moment),
        added("multilabel", sa.Integer, "0"),
        added("fields", sa.Text, "[]"),  # JSON: the names of the fields that it has learned
        added("base", sa.Text, ""),  # the model that it leans on
        added("mark", sa.Text, ""),  # random, and new after each change
        added("origins", sa.Text, "{}"),  # JSON: source -> where `sync` found its table
        added("unstepped", sa.Text, "[]"),  # JSON: sources whose `sync` still owes its steps
        added("unfitted", sa.BigInteger, "0"),  # documents stored or changed since its last fit
        sa.UniqueConstraint("name", name="sqlnb_models_name"),
    )
    sa.Table(
        "sqlnb_labels",
        metadata,
        # Scoring finds a label once per count row, which SQLite does fastest by rowid.
        sa.Column("model_id", sa.Integer, primary_key=postgres, nullable=False),
        sa.Column("id", serial, sa.Identity(), primary_key=True),
        *required(name=key, documents=sa.BigInteger, tokens=sa.BigInteger),
        *required(documents_by_id=sa.BigInteger, tokens_by_id=sa.BigInteger),
        added("bias", sa.Double, "0"),
        added("taught_at", sa.BigInteger, "0"),  # how many steps the model had taken by then
        sa.UniqueConstraint("model_id", "name", name="sqlnb_labels_name"),
    )
    sa.Table(
        "sqlnb_counts",
        metadata,
        *required(model_id=sa.Integer, token=key, label_id=sa.BigInteger, count=sa.BigInteger),
        added("by_id", sa.BigInteger, "0"),
        added("adjustment", sa.Double, "0"),
        sa.PrimaryKeyConstraint("model_id", "token", "label_id"),
    )
    sa.Table(
        "sqlnb_documents",
        metadata,
        *required(model_id=sa.Integer, source=key, id=key, label_id=sa.BigInteger),
        *required(weight=sa.Integer, digest=sa.Text, date=moment),
        *required(tokens=sa.Text),  # JSON: token -> count
        added("tag_ids", sa.Text, "[]"),  # JSON: its labels in a multilabel model
        sa.PrimaryKeyConstraint("model_id", "source", "id"),
    )
    sa.Table(
        "sqlnb_pending",
        metadata,
        sa.Column("id", serial, sa.Identity(), primary_key=True),
        *required(model=key, source=key, document_id=key),
        *required(lesson=sa.Text),  # JSON
        sa.Column("error", sa.Text),  # why it could not be learned
        partial_index("sqlnb_pending_waiting", "error IS NULL", "model", "id"),
        partial_index("sqlnb_pending_stuck", "error IS NOT NULL", "model", "source", "document_id"),
    )
    # On SQLite a key of the host's keeps its own type, which a BLOB column leaves alone.
    row_key = sa.Text if postgres else sa.LargeBinary
    sa.Table(
        "sqlnb_changes",  # what triggers append to; with no key, any row may have changed
        metadata,
        sa.Column("id", serial, sa.Identity(), primary_key=True),
        *required(table_name=key),
        sa.Column("written", row_key),  # on Postgres, a JSON list of keys
        sa.Column("deleted", row_key),
        added("claimed", sa.Text, ""),  # the followers that have dealt with it already
    )
    sa.Table(
        "sqlnb_followers",
        metadata,
        *required(table_name=key, name=key),
        sa.PrimaryKeyConstraint("table_name", "name"),
    )
    sa.Table(
        "sqlnb_unread",  # each follower's share of the changes
        metadata,
        sa.Column("id", serial, sa.Identity(), primary_key=True),
        *required(table_name=key, follower=key, is_deleted=sa.Integer),
        sa.Column("row_key", row_key),
        sa.Index("sqlnb_unread_follower", "table_name", "follower", "id"),
    )
    return metadata


def include_name(name: str | None, type_: str, parent_names: object) -> bool:
    """For Alembic's `context.configure(include_name=...)`: leave sqlnb's tables alone."""
    return type_ != "table" or name not in (VERSION_TABLE, *declared_tables(postgres=False).tables)
