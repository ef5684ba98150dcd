"""The Alembic revisions of sqlnb's tables, which `sqlnb.upgrade` runs."""
