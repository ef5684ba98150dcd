"""Merge teams that differ only in case or spacing. The spelling with the most tickets stays.

The triggers note the changed tickets, so the model follows at the app's next commit.
"""

import unicodedata

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    by_size = (
        "SELECT team FROM tickets WHERE team IS NOT NULL GROUP BY team ORDER BY count(*) DESC, team"
    )
    rename = sa.text("UPDATE tickets SET team = :new WHERE team = :old")
    kept: dict[str, str] = {}
    for team in op.get_bind().scalars(sa.text(by_size)).all():
        key = " ".join(unicodedata.normalize("NFKC", team).split()).casefold()
        if kept.setdefault(key, team) != team:
            op.execute(rename.bindparams(new=kept[key], old=team))
