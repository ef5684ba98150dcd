"""Describe models."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlnb.learn import pending
from sqlnb.methods import EVERY
from sqlnb.model import Model
from sqlnb.store import catalog, labels, scans
from sqlnb.store.connection.database import Database, Location
from sqlnb.store.pending_table import Waiting
from sqlnb.store.upgrades import revisions
from sqlnb.values import as_moment


@dataclass(frozen=True)
class ModelSummary:
    """One line about a model."""

    name: str
    tokenizer: str
    method: str
    labels: int
    documents: int
    vocabulary: int


@dataclass(frozen=True)
class Info:
    """A model's settings and size."""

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
    calibration: dict[str, dict[str, Any]]
    updated_at: str
    warning: str | None
    multilabel: bool
    fields: list[str]
    base: str | None
    pending: int
    """Tracked changes that it has not learned yet."""


def models(db: Location, *, schema: str | None = None) -> list[ModelSummary]:
    """The models in a database, by name."""
    return models_in(Database(db, schema))


def models_in(database: Database) -> list[ModelSummary]:
    if not database.exists():
        return []
    with database.reading() as store:
        found = catalog.summaries(store) if revisions.readable(store) else []
    return [ModelSummary(*summary) for summary in found]


def label_sizes(model: Model) -> dict[str, int]:
    if (row := model.find()) is None:
        return {}
    with model.database.reading() as store:  # one statement, so it needs no snapshot
        found = labels.by_name(store, row)
    return {name: label.documents for name, label in found.items() if name != EVERY}


def info(model: Model) -> Info:
    with model.inspecting() as (store, row):
        found = labels.by_name(store, row)
        counts, size = scans.size(store, row)
        waiting = pending.waiting(store, row)
    whole = [found.pop(EVERY)] if EVERY in found else found.values()
    documents = {name: label.documents for name, label in found.items()}
    return Info(
        name=row.name,
        tokenizer=row.tokenizer,
        method=row.method,
        labels=documents,
        documents=sum(label.documents for label in whole),
        documents_by_id=sum(label.documents_by_id for label in whole),
        tokens=sum(label.tokens for label in whole),
        vocabulary=row.vocabulary,
        counts=counts,
        bytes=size,
        calibration=row.calibration,
        updated_at=as_moment(row.updated_at).isoformat(timespec="seconds"),
        warning=_stuck(waiting) or (None if row.multilabel else lopsided(documents)),
        multilabel=bool(row.multilabel),
        fields=row.fields,
        base=row.base or None,
        pending=waiting.lessons,
    )


def _stuck(waiting: Waiting) -> str | None:
    if not waiting.stuck:
        return None
    return (
        f"{waiting.stuck:,} of the pending changes could not be learned. {waiting.error} "
        "Once that is mended, `sync` learns their rows."
    )


def lopsided(documents: Mapping[str, int]) -> str | None:
    """A warning if one label has too few documents to stand up to another."""
    if not documents:
        return None
    few, many = min(documents, key=documents.__getitem__), max(documents, key=documents.__getitem__)
    if documents[few] >= 100 or documents[many] < 10 * documents[few]:
        return None
    return (
        f"The model is lopsided: {many!r} has {documents[many]:,} documents and {few!r} only "
        f"{documents[few]:,}, so answers will be unsure. Teach it more of {few!r}."
    )
