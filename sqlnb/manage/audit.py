"""Verify that a model's totals, vocabulary and stored documents agree with its counts."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from sqlnb.lessons import Counts
from sqlnb.model import Model
from sqlnb.store import documents, labels, scans
from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Store
from sqlnb.store.host_tables import triggers

LOST_TRIGGERS = "triggers are missing"  # how the one finding begins that is no damage
_MOST_SHOWN = 50


def check(model: Model) -> list[str]:
    with model.inspecting() as (store, row):
        differences = chain(_lost_triggers(store, row), _differences(store, row))
        shown = list(islice(differences, _MOST_SHOWN))
        more = sum(1 for _ in differences)
    return [*shown, f"... and {more:,} more"] if more else shown


def _lost_triggers(store: Store, row: ModelRow) -> Iterator[str]:
    for table in triggers.missing(store):
        for source in {table.table, table.qualified}:
            if source in row.label_columns or documents.has_source(store, row, source):
                yield (
                    f"{LOST_TRIGGERS} from the table {source!r}; add them again with "
                    f"`sqlnb triggers --table {source}`, or add --drop to do without them"
                )


def _differences(store: Store, row: ModelRow) -> Iterator[str]:
    stated = labels.by_name(store, row)
    names = {label.id: name for name, label in stated.items()}

    taught = Counts()
    for (source, id), lesson in documents.everything(store, row):
        if lesson.labels[0] not in stated:
            yield f"document {id!r} of source {source!r} has a label that does not exist"
            continue
        try:
            taught.add_lesson(lesson, 1)
        except (ValueError, TypeError):
            yield f"document {id!r} of source {source!r} has unreadable tokens"

    tokens: Counter[str] = Counter()
    tokens_by_id: Counter[str] = Counter()
    vocabulary, previous = 0, None
    for token, label_id, count, by_id, _ in scans.all_counts(store, row):
        vocabulary += token != previous
        previous = token
        if (name := names.get(label_id)) is None:
            yield f"token {token!r} is counted under label id {label_id}, which does not exist"
            continue
        tokens[name] += count
        tokens_by_id[name] += by_id
        held = taught.tokens[name].pop(token, 0)
        if count < max(held, 1) or by_id != held:
            yield (
                f"token {token!r} under {name!r} has the count {count}, {by_id} of it by id; "
                f"the stored documents hold {held}"
            )

    if vocabulary != row.vocabulary:
        yield f"the vocabulary is stated as {row.vocabulary}; the counts hold {vocabulary} tokens"
    for name, label in stated.items():
        for token, held in taught.tokens[name].items():
            yield f"token {token!r} under {name!r} has no count; the stored documents hold {held}"
        for what, said, found in (
            ("tokens", label.tokens, tokens[name]),
            ("tokens by id", label.tokens_by_id, tokens_by_id[name]),
            ("documents by id", label.documents_by_id, taught.documents[name]),
        ):
            if said != found:
                yield f"label {name!r} states {said} {what}; there are {found}"
        # Documents without an id are not stored; each gave at least one token.
        free_documents = label.documents - label.documents_by_id
        free_tokens = label.tokens - label.tokens_by_id
        if label.documents < 1 or not min(free_tokens, 1) <= free_documents <= free_tokens:
            yield f"label {name!r} states {label.documents} documents, which its counts rule out"
