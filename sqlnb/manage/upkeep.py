"""Describe, reshape and drop models."""

from dataclasses import dataclass

from sqlnb.errors import ModelError
from sqlnb.learn.training import lopsided
from sqlnb.model import Model
from sqlnb.store import catalog, labels, migrate, scans
from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Database, Location, Store
from sqlnb.store.labels import LabelRow
from sqlnb.store.methods import check_method
from sqlnb.values import as_moment, check_name


@dataclass(frozen=True)
class ModelSummary:
    name: str
    tokenizer: str
    method: str
    labels: int
    documents: int
    vocabulary: int


@dataclass(frozen=True)
class Info:
    name: str
    tokenizer: str
    method: str
    labels: dict[str, int]
    """Documents by label."""
    documents: int
    documents_by_id: int
    tokens: int
    vocabulary: int
    counts: int
    """Rows in `sqlnb_counts`."""
    bytes: int
    """About how much data the rows hold, without the database's own overhead."""
    calibration: dict[str, dict[str, float]]
    updated_at: str
    warning: str | None


def models(db: Location, *, schema: str | None = None) -> list[ModelSummary]:
    """The models in a database, by name."""
    database = Database(db, schema)
    if not database.exists():
        return []
    with database.reading() as store:
        found = catalog.summaries(store) if migrate.is_ready(store) else []
    return [ModelSummary(*summary) for summary in found]


def label_sizes(model: Model) -> dict[str, int]:
    if (row := model.find()) is None:
        return {}
    with model.database.reading() as store:  # one statement, so it needs no snapshot
        return {name: label.documents for name, label in labels.by_name(store, row).items()}


def info(model: Model) -> Info:
    with model.inspecting() as (store, row):
        found = labels.by_name(store, row)
        counts, size = scans.size(store, row)
    documents = {name: label.documents for name, label in found.items()}
    return Info(
        name=row.name,
        tokenizer=row.tokenizer,
        method=row.method,
        labels=documents,
        documents=sum(documents.values()),
        documents_by_id=sum(label.documents_by_id for label in found.values()),
        tokens=sum(label.tokens for label in found.values()),
        vocabulary=row.vocabulary,
        counts=counts,
        bytes=size,
        calibration=row.calibration,
        updated_at=as_moment(row.updated_at).isoformat(timespec="seconds"),
        warning=lopsided(documents),
    )


def find_label(store: Store, row: ModelRow, name: str) -> LabelRow:
    found = labels.by_name(store, row)
    if check_name(name, "label") not in found:
        raise ModelError(f"Model {row.name!r} has no label {name!r}; `sqlnb labels` lists them.")
    return found[name]


def rename_label(model: Model, old: str, new: str) -> None:
    new = check_name(new, "label")
    with model.changing() as (store, row):
        label = find_label(store, row, old)
        existing = labels.by_name(store, row).get(new)
        if existing is None:
            labels.rename(store, row, label, new)
        elif existing != label:
            labels.merge(store, row, label, existing)


def drop_label(model: Model, name: str) -> None:
    with model.changing() as (store, row):
        labels.drop(store, row, find_label(store, row, name))


def set_method(model: Model, method: str) -> None:
    with model.changing() as (_, row):
        row.method = check_method(method)


def drop(model: Model) -> None:
    with model.changing() as (store, row):
        catalog.drop(store, row)
