"""Rename and drop labels, change a model's method, and drop it."""

from sqlnb import workers
from sqlnb.errors import ModelError, NoModelError
from sqlnb.learn import pending
from sqlnb.learn.scratch import Scratch
from sqlnb.lessons import Lesson
from sqlnb.methods import formula_of
from sqlnb.model import Model
from sqlnb.store import catalog, documents, labels, weights
from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Store
from sqlnb.text.example import respelled
from sqlnb.values import check_name


def rename_label(model: Model, old: str, new: str) -> None:
    new = check_name(new, "label")
    with pending.locked(model, must_exist=True) as (store, row):
        label = labels.named(store, row, old)
        existing = labels.by_name(store, row).get(new)
        if existing is None:
            labels.rename(store, row, label, new)
        elif existing != label and row.multilabel:
            _merge_tags(store, row, old, new)
        elif existing != label:
            labels.merge(store, row, label, existing)


def _merge_tags(store: Store, row: ModelRow, old: str, new: str) -> None:
    """Adding the two tags' counts would count a document that has both twice."""
    found = labels.by_name(store, row)
    if all(found[tag].documents > found[tag].documents_by_id for tag in (old, new)):
        raise ModelError(
            f"Cannot merge {old!r} into {new!r}: both have documents without ids, so it is not "
            "known which have both tags. Merge them in your data, and train with --replace."
        )
    retagged = (
        (key, lesson._replace(labels=respelled(lesson.labels, {old: new})))
        for key, lesson in documents.everything(store, row)
        if old in lesson.labels
    )
    for some in workers.chunks(retagged, most=2000):
        documents.put(store, row, dict(some))
    if old in (found := labels.by_name(store, row)):
        labels.merge(store, row, found[old], found[new])


def drop_label(model: Model, name: str) -> None:
    with pending.locked(model, must_exist=True) as (store, row):
        labels.drop(store, row, labels.named(store, row, name))


def set_method(model: Model, method: str) -> int:
    """Returns the number of stored documents that `adaptive`'s weights were built from."""
    with pending.locked(model, must_exist=True) as (store, row):
        formula_of(method, bool(row.multilabel))
        built = _build_weights(model, store, row) if method == "adaptive" else 0
        if not built and row.method == method == "adaptive" and row.vocabulary:
            raise ModelError(
                f"Model {row.name!r} stores no document to build its weights from, as none had an "
                "id, so they were kept. To build them afresh, train with --replace."
            )
        row.method = method
    return built


def _build_weights(model: Model, store: Store, row: ModelRow) -> int:
    from sqlnb.learn import steps

    lessons: Scratch[Lesson] = Scratch()
    for _, lesson in documents.everything(store, row):
        lessons.append(lesson)
    if lessons:
        weights.clear(store, row)
        steps.learn(model, store, row, lessons)
    return len(lessons)


def drop(model: Model, *, missing_ok: bool) -> None:
    try:
        with pending.locked(model, must_exist=True) as (store, row):
            catalog.drop(store, row)
    except NoModelError:
        if not missing_ok:
            raise
