"""Hear which tracked rows Django saves, deletes and tags.

Django has no hook before a commit, so a lesson is stored right after its row, and a savepoint
takes back both.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any
from weakref import finalize

from django.db import connections, models
from django.db.models import signals

from sqlnb.django import committing
from sqlnb.django.querying import DjangoClass, root_of
from sqlnb.follow.track.touched import Touched
from sqlnb.follow.track.tracked import TrackedTable
from sqlnb.store.connection.database import Database

_expected: dict[tuple[TrackedTable, int, type], Touched] = {}  # between a write's two signals
_tables: dict[tuple[type, str | None], TrackedTable] = {}


def listen(tracked: DjangoClass, own_schema: str | None) -> TrackedTable:
    root = tracked.root
    if (table := _tables.get((root, own_schema))) is None:
        *schema, name = root._meta.db_table.strip('"').split('"."')
        table = TrackedTable(next(iter(schema), None), name, tracked.key_type, own_schema)
        _tables[root, own_schema] = table
        for sender in _family(root):
            _connect(signals.pre_save, sender, partial(_before_save, table, tracked))
            _connect(signals.post_save, sender, partial(_after_save, table, tracked))
            _connect(signals.pre_delete, sender, partial(_before_delete, table, tracked))
            _connect(signals.post_delete, sender, partial(_after, table))
        committing.notice_raw_sql(table, _with_parents(root))
    table.classes.append(tracked)
    for relation in tracked.relations:
        _follow_relation(table, tracked, relation)
    return table


def _connect(signal: Any, sender: type, receiver: Any) -> None:
    signal.connect(receiver, sender=sender, weak=False)


def _family(cls: Any) -> list[Any]:
    """A signal's sender is the very class, be it a child or a proxy."""
    return [each for each in {cls, *cls._meta.apps.get_models()} if root_of(each) is root_of(cls)]


def _with_parents(cls: Any) -> set[str]:
    found = [cls]
    for each in found:
        parents = {field.related_model for field in each._meta.fields if field.is_relation}
        found += parents.difference(found)
    return {each._meta.db_table.strip('"').split('"."')[-1] for each in found}


def _expect(
    table: TrackedTable, using: str, cause: object, sender: type, ids: Iterable[str]
) -> None:
    """Before a write. `cause` is the instance, or the QuerySet that deletes many."""
    if (key := (table, id(cause), sender)) not in _expected:
        _expected[key] = Touched(table)
        finalize(cause, _expected.pop, key, None)  # if the write fails
    with committing.own_work(using):
        _expected[key].will_change(Database(connections[using], table.own_schema), list(ids))


def _after(table: TrackedTable, sender: type, using: str, **event: Any) -> None:
    """Django deletes all the rows of a class before it tells of the first."""
    if touched := _expected.pop((table, id(_cause(event)), sender), None):
        committing.record(touched, using)


def _cause(event: dict[str, Any]) -> object:
    return event["instance"] if event.get("origin") is None else event["origin"]


def _matters(table: TrackedTable, update_fields: Any) -> bool:
    read = [getattr(each, "read_fields", None) for each in table.classes]
    return not update_fields or any(names is None or names & update_fields for names in read)


def _before_save(
    table: TrackedTable, tracked: DjangoClass, sender: type, instance: Any, using: str, **event: Any
) -> None:
    committing.expect_save(table, using)
    is_stored = instance.pk is not None and not instance._state.adding
    if is_stored and _matters(table, event["update_fields"]):
        _expect(table, using, instance, sender, [tracked.id_of(instance.pk, using)])


def _after_save(
    table: TrackedTable, tracked: DjangoClass, sender: Any, instance: Any, using: str, **event: Any
) -> None:
    committing.end_save(table, using)
    if _matters(table, event["update_fields"]):
        touched = _expected.pop((table, id(instance), sender), None) or Touched(table)
        its_id = tracked.id_of(instance.pk, using)
        if event["created"] and sender._meta.concrete_model is tracked.root:
            touched.changed.pop(its_id, None)
            is_computed = any(hasattr(v, "resolve_expression") for v in vars(instance).values())
            touched.inserted[its_id] = None if is_computed else instance
        elif its_id not in touched.changed:  # a new object has taken a stored row's place
            touched.changed[its_id] = set()
            touched.unannounced.add(its_id)
        committing.record(touched, using)


def _before_delete(
    table: TrackedTable, tracked: DjangoClass, sender: type, using: str, **event: Any
) -> None:
    _expect(table, using, _cause(event), sender, [tracked.id_of(event["instance"].pk, using)])


def _follow_relation(table: TrackedTable, tracked: DjangoClass, relation: Any) -> None:
    """Learn again the rows of a tag or team that is added, taken away, renamed or deleted."""

    def owners(key: object, using: str) -> list[str]:
        rows = models.QuerySet(tracked.cls, using=using).filter(**{f"{relation.name}__pk": key})
        keys = () if key is None else rows.values_list("pk", flat=True)
        return [tracked.id_of(each, using) for each in keys]

    def before(sender: type, using: str, **event: Any) -> None:
        _expect(table, using, _cause(event), sender, owners(event["instance"].pk, using))

    def after_save(**event: Any) -> None:
        before(**event)  # it may have other owners now
        _after(table, **event)

    def on_link(sender: type, using: str, **event: Any) -> None:
        instance, others = event["instance"], event["pk_set"]
        if event["action"].startswith("post"):
            _after(table, sender, using, **event)
        elif isinstance(instance, tracked.root):
            _expect(table, using, instance, sender, [tracked.id_of(instance.pk, using)])
        elif others is None:
            before(sender, using, **event)
        else:
            _expect(table, using, instance, sender, (tracked.id_of(key, using) for key in others))

    if relation.many_to_many:
        through = getattr(relation, "through", None) or relation.remote_field.through
        _connect(signals.m2m_changed, through, on_link)
        for (
            link
        ) in tracked.cls._meta.related_objects:  # a `through` of the app's is saved by itself
            if link.related_model is through:
                _follow_relation(table, tracked, link)
    if root_of(relation.related_model) is not tracked.root:
        for sender in _family(relation.related_model):
            _connect(signals.pre_save, sender, before)
            _connect(signals.post_save, sender, after_save)
            _connect(signals.pre_delete, sender, before)
            _connect(signals.post_delete, sender, partial(_after, table))
