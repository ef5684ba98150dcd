"""Learn rows of which only the keys were noted: by triggers, or by a tracked commit.

Nobody holds these rows' locks, so they are read under the model's. Whatever is committed after
that read has a lesson or a note of its own, which is learned later.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from sqlnb import workers
from sqlnb.errors import BusyError
from sqlnb.follow.track.tracked import PAGE, Site, TrackedTable
from sqlnb.learn import draining, pending
from sqlnb.model import Model
from sqlnb.store import catalog, documents, pending_table
from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Database, Store
from sqlnb.store.host_tables import families, notes, surroundings
from sqlnb.store.host_tables.notes import Noted
from sqlnb.store.schema import REVISION

_log = logging.getLogger("sqlnb")


def follow(
    table: TrackedTable, site: Site, database: Database, most: float, *, inside: bool = False
) -> Iterable[ModelRow]:
    """Learn about `most` noted rows, unless another writer is at work. Gives the models' rows."""
    learned: dict[str, ModelRow] = {}

    def turn() -> bool:
        nonlocal most
        if most <= 0 or not (noted := notes.take(database, site.follower)):
            return False
        most -= len(noted.numbers)
        for name, ids in sorted(_by_model(table, site, database, noted).items()):
            model = Model(database, name)
            with model.trying(inside=inside) as found:
                if not found:
                    return False
                _learn(table, site, model, *found, ids, set(noted.deleted))
            learned[name] = found[1]
            if not inside:
                pending.look_again(name, database)
        with database.writing() as store:
            notes.clear(store, noted)
        return True

    def oldest() -> int | None:
        return min(notes.take(database, site.follower).numbers, default=None)

    if inside:
        with suppress(BusyError):
            while turn():
                pass
    else:
        pending.take_turns(database, turn, oldest)
    return learned.values()


def _by_model(
    table: TrackedTable, site: Site, database: Database, noted: Noted
) -> dict[str, set[str]]:
    """The ids that each model may have to learn or forget."""
    ids = {*noted.written, *noted.deleted}
    found: dict[str, set[str]] = defaultdict(set)
    if table.choosers or noted.everything:
        with database.snapshot() as store:
            surroundings.restore(store, site.surroundings)
            if noted.everything:
                ids |= _every_id(table, site, database, store)
            for each in table.choosers:
                for id, model, *_ in each.read(database, store, ids):
                    if model:
                        found[model].add(id)
            for id, model in families.holders(store, site.source, list(ids)):
                found[model].add(id)
    return found | dict.fromkeys(table.named_models if ids else (), ids)


def _every_id(table: TrackedTable, site: Site, database: Database, store: Store) -> set[str]:
    """After a TRUNCATE, that is quickly done. To read a large table is no work for a commit."""
    ids = {row.id for each in table.classes for row in each.page(database, store, None)}
    if len(ids) >= PAGE:
        _log.error("Not all changes to %s could be followed. Sync the table.", table.name)
        return set()
    for name in table.named_models.union(families.members(store, site.source)):
        if row := catalog.find(store, name, REVISION):
            ids.update(id for _, id in documents.keys(store, row, source=site.source))
    return ids


def _learn(
    table: TrackedTable,
    site: Site,
    model: Model,
    store: Store,
    row: ModelRow,
    ids: set[str],
    deleted: set[str],
) -> None:
    draining.learn_all(model, store, row)
    surroundings.restore(store, site.surroundings)
    may_be_hidden = surroundings.may_hide_rows(store, site.follower.table)
    for some in workers.chunks(sorted(ids), most=PAGE):
        read = [(c, found) for c in table.classes for found in c.read(model.database, store, some)]
        certain = deleted.union(found.id for _, found in read)
        earlier = {id: [model.name] for id in some if id in certain or not may_be_hidden}
        lessons = table.lessons(site.source, read, earlier).items()
        own = [(name, site.source, id, text) for (name, id), text in lessons if name == model.name]
        draining.learn_entries(model, store, row, pending_table.append_and_get(store, own))
