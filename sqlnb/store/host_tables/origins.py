"""Where `sync` found the table behind each of a model's sources."""

from typing import NamedTuple

import orjson

from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Store, to_json


class Origin(NamedTuple):
    database: str  # "" for the model's own, wherever that is moved
    schema: str | None
    table: str


def database_name(store: Store) -> str:
    """The same by whatever URL, role or link it is reached."""
    if store.sql.name == "sqlite":
        return store.value("SELECT file FROM pragma_database_list WHERE seq = 0") or ":memory:"
    name = store.value("SELECT current_database()")
    if store.value("SELECT has_function_privilege(to_regproc('pg_control_system'), 'EXECUTE')"):
        return f"{name} (server {store.value('SELECT system_identifier FROM pg_control_system()')})"
    return str(name)


def by_source(store: Store, model: ModelRow) -> dict[str, Origin]:
    if model.revision == "0001":
        return {}
    found = store.value(f"SELECT origins FROM {store.sql.models} WHERE id = :id", id=model.id)
    return {source: Origin(*origin) for source, origin in orjson.loads(found or "{}").items()}


def record(store: Store, model: ModelRow, source: str, origin: Origin) -> None:
    if (origins := by_source(store, model)).get(source) != origin:
        store.run(
            f"UPDATE {store.sql.models} SET origins = :origins WHERE id = :id",
            id=model.id,
            origins=to_json({name: list(o) for name, o in (origins | {source: origin}).items()}),
        )
