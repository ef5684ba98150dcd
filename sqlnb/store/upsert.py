"""Training: one UPSERT adds a batch of counts, and with negative counts takes one away."""

from collections.abc import Collection, Mapping

from sqlnb.errors import InputError, ModelError
from sqlnb.lessons import Counts
from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Store, to_json
from sqlnb.store.dialects.dialect import Dialect
from sqlnb.values import MAX_TOTAL


def upsert(sql: Dialect, *, may_exist: bool = True) -> str:
    """`:counts` is {label id: {token: count}}. `:by_id` is 1 if documents with ids own them.

    Rows go in in the order of their key, which is far quicker if each label's tokens come sorted.
    """
    insert = f"""
        INSERT INTO {sql.counts} AS c (model_id, token, label_id, count, by_id)
        SELECT CAST(:model AS integer), token.key {sql.bytewise}, CAST(label.key AS bigint),
               CAST(token.value AS bigint), CAST(token.value AS bigint) * :by_id
        FROM {sql.members(":counts")} AS label
        CROSS JOIN {sql.members("label.value")} AS token
        ORDER BY 2, 3"""
    on_conflict = """
        ON CONFLICT (model_id, token, label_id) DO UPDATE
        SET count = c.count + excluded.count, by_id = c.by_id + excluded.by_id"""
    return insert + on_conflict if may_exist else insert  # Postgres pays for each look


def add(store: Store, model: ModelRow, counts: Counts, *, by_id: bool) -> dict[str, int]:
    """Add signed counts to a locked model, and return the ids of their labels."""
    if not counts.documents:
        return {}
    model.touch()
    label_ids = _add_to_labels(store, model, counts, by_id)
    gains, losses = counts.by_sign()
    if gains:
        tokens: set[str] = set()
        for gain in gains.values():  # one call for all would keep an event loop waiting
            tokens.update(gain)
        statement = upsert(store.sql, may_exist=model.vocabulary > 0)
        model.vocabulary += _unknown(store, model, tokens) if model.vocabulary else len(tokens)
        payload = to_json({str(label_ids[label]): gain for label, gain in gains.items()}, sort=True)
        store.run(statement, model=model.id, counts=payload, by_id=int(by_id))
    if losses:
        _subtract(store, model, losses, label_ids, by_id)
    return label_ids


def check_tags(store: Store, model: ModelRow, tokens: Collection[str]) -> None:
    """After untraining: no tag may keep more of a token than all documents together have."""
    sql = store.sql
    stray = store.value(
        f"""SELECT t.key FROM {sql.members(":tokens")} AS t WHERE (
                SELECT max(c.count - c.by_id) > sum(
                    CASE WHEN c.label_id = every.id THEN c.count - c.by_id ELSE 0 END)
                FROM {sql.counts} AS c
                LEFT JOIN {sql.labels} AS every ON every.model_id = :model AND every.name = ''
                WHERE c.model_id = :model AND c.token = t.key)
            LIMIT 1""",
        model=model.id,
        tokens=to_json(dict.fromkeys(tokens, 0)),
    )
    if stray is not None:
        raise _not_learned(f"{stray!r} with just these labels", by_id=False)


def _subtract(
    store: Store,
    model: ModelRow,
    losses: Mapping[str, Mapping[str, int]],
    label_ids: dict[str, int],
    by_id: bool,
) -> None:
    payload = to_json({str(label_ids[label]): loss for label, loss in losses.items()}, sort=True)
    statement = f"{upsert(store.sql)} RETURNING token, label_id, count, by_id"
    left = store.run(statement, model=model.id, counts=payload, by_id=int(by_id))
    emptied = []
    for token, label_id, count, owned in left:
        if not 0 <= owned <= count:
            label = next(name for name, id in label_ids.items() if id == label_id)
            raise _not_learned(f"{token!r} that often under {label!r}", by_id)
        if count == 0:
            emptied.append((token, label_id))
    if emptied:
        delete = store.sql.delete(store.sql.counts, token="text", label_id="bigint")
        store.run(delete, model=model.id, keys=to_json(emptied))
        model.vocabulary -= _unknown(store, model, {token for token, _ in emptied})
        model.fields = model.fields if model.vocabulary else []


def _add_to_labels(store: Store, model: ModelRow, counts: Counts, by_id: bool) -> dict[str, int]:
    sql = store.sql
    totals = [(label, n, counts.tokens[label].total()) for label, n in counts.documents.items()]
    _check_total(max(abs(tokens) for *_, tokens in totals))
    rows = store.run(
        f"""INSERT INTO {sql.labels} AS l
                (model_id, name, documents, tokens, documents_by_id, tokens_by_id)
            SELECT CAST(:model AS integer), name, documents, tokens,
                   documents * :by_id, tokens * :by_id
            FROM {sql.rows(":totals", name="text", documents="bigint", tokens="bigint")} AS totals
            ORDER BY name
            ON CONFLICT (model_id, name) DO UPDATE
            SET documents = l.documents + excluded.documents,
                tokens = l.tokens + excluded.tokens,
                documents_by_id = l.documents_by_id + excluded.documents_by_id,
                tokens_by_id = l.tokens_by_id + excluded.tokens_by_id
            RETURNING id, name, tokens, documents - documents_by_id, tokens - tokens_by_id""",
        model=model.id,
        totals=to_json(totals),
        by_id=int(by_id),
    )
    for _, name, total, free_documents, free_tokens in rows:
        _check_total(total)
        if min(free_documents, free_tokens) < 0 or bool(free_documents) != bool(free_tokens):
            raise _not_learned(f"that under {name!r}", by_id)
    if emptied := [[id] for id, _, total, *_ in rows if total == 0]:
        store.run(sql.delete(sql.labels, id="bigint"), model=model.id, keys=to_json(emptied))
    return {name: id for id, name, *_ in rows}


def _unknown(store: Store, model: ModelRow, tokens: Collection[str]) -> int:
    """How many of these tokens the model has no count for."""
    sql = store.sql
    found: int = store.value(
        f"""SELECT count((SELECT 1 FROM {sql.counts} AS c
                          WHERE c.model_id = :model AND c.token = t.key
                          ORDER BY c.label_id LIMIT 1))
            FROM {sql.members(":tokens")} AS t""",
        model=model.id,
        tokens=to_json(dict.fromkeys(tokens, 0), sort=True),
    )
    return len(tokens) - found


def _check_total(tokens: int) -> None:
    if tokens > MAX_TOTAL:
        raise InputError(f"A label cannot hold more than {MAX_TOTAL:,} tokens.")


def _not_learned(what: str, by_id: bool) -> ModelError:
    if by_id:
        return ModelError(f"The model's counts do not hold {what}; run `sqlnb check`.")
    return ModelError(
        f"Cannot untrain: the model never learned {what}. Give the text and label exactly as "
        "they were trained, or use `forget` for a document that was given an id."
    )
