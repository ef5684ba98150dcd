"""The models that `track(model=function)` has chosen for a source's rows.

Each bears a mark in its `label_columns`. The mark holds the model's name, so a copy has none.
"""

from collections.abc import Sequence

import orjson

from sqlnb.store.connection.database import Store, to_json


def mark(source: str, model: str) -> dict[str, str]:
    return {_key(source): model}


def members(store: Store, source: str) -> list[str]:
    rows = store.run(
        f"SELECT name, label_columns FROM {store.sql.models} WHERE {_has_mark('label_columns')}",
        mark=to_json(_key(source)),
    )
    return [name for name, marks in rows if orjson.loads(marks).get(_key(source)) == name]


def holders(store: Store, source: str, ids: Sequence[str]) -> list[tuple[str, str]]:
    """Each id with each member that holds it, or has a lesson pending for it."""
    sql, listed = store.sql, store.sql.rows(":ids", id="text")
    is_held = "d.model_id = m.id AND d.source = :source AND d.id = k.id"
    # One statement, or a lesson that is learned between two would be seen by neither.
    rows = store.run(
        f"""SELECT k.id, m.name, m.label_columns FROM {sql.models} AS m CROSS JOIN {listed} AS k
            {sql.probe(sql.documents, "d", is_held)} WHERE {_has_mark("m.label_columns")}
            UNION ALL SELECT document_id, model, NULL FROM {sql.pending}
            WHERE source = :source AND document_id IN {listed} AND {_has_mark("lesson")}""",
        source=source,
        ids=to_json([[id] for id in ids]),
        mark=to_json(_key(source)),
    )
    return [
        (id, name)
        for id, name, marks in rows
        if marks is None or orjson.loads(marks).get(_key(source)) == name
    ]


def _key(source: str) -> str:
    return f"{source} (model by row)"


def _has_mark(json: str) -> str:
    return f"replace({json}, :mark, '') != {json}"
