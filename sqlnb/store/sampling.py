"""Draw a sample of a model's stored documents, the same one on every run and database."""

from sqlnb.lessons import Key
from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Store

_RANGE = 2**32
_GOLDEN = 2654435769  # its multiples spread evenly over the range, and fall into no period


def lottery(store: Store, model: ModelRow, most: int) -> list[tuple[float, Key]]:
    """Give each document a ticket between 0 and 1, and return the lowest tickets in order."""
    rows = store.run(
        f"""SELECT n - n / {_RANGE} * {_RANGE} AS ticket, source, id
            FROM (SELECT row_number() OVER (ORDER BY source, id) * {_GOLDEN} AS n, source, id
                  FROM {store.sql.documents} WHERE model_id = :model) AS numbered
            ORDER BY ticket LIMIT :most""",
        model=model.id,
        most=most,
    )
    return [(ticket / _RANGE, (source, id)) for ticket, source, id in rows]
