"""Postgres's dialect, for psycopg 3, psycopg2 and asyncpg."""

from sqlnb.store.dialects.dialect import Dialect


class Postgres(Dialect):
    name = "postgresql"
    greatest = "greatest"
    bytewise = 'COLLATE "C"'
    lock_row = "FOR NO KEY UPDATE"
    # No limit, but the planner assumes a tenth, which keeps a query on many labels from being
    # compiled: JIT takes far longer than the query.
    expect_few = " LIMIT (SELECT CAST(NULL AS bigint))"
    label_index = """,
           array_agg(l.id ORDER BY l.id) AS ids,
           array_agg(CAST(l.tokens AS float8) ORDER BY l.id) AS sizes"""
    gather, array = "json_agg", "json_build_array"
    has_tables = "SELECT to_regclass(CAST(:name AS text)) IS NOT NULL"
    begin_write = "BEGIN ISOLATION LEVEL READ COMMITTED"
    begin_snapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ"
    errors_abort_transaction = True

    def cast(self, expression: str, type_: str) -> str:
        if type_ == "timestamptz":  # or asyncpg would want a datetime
            expression = f"CAST({expression} AS text)"
        return f"CAST({expression} AS {type_})"

    def moment(self, column: str) -> str:
        return f"(to_json({column}) #>> '{{}}')"

    def elements(self, parameter: str) -> str:
        return f"jsonb_array_elements(CAST({parameter} AS jsonb))"

    def field(self, index: int) -> str:
        return f"value ->> {index}"

    def members(self, expression: str) -> str:
        return f"json_each_text(CAST({expression} AS json))"

    def probe(self, table: str, alias: str, condition: str) -> str:
        # Without OFFSET 0, a model newer than the table's statistics is scanned whole.
        inner = f"SELECT *, tableoid, ctid FROM {table} AS {alias} WHERE {condition} OFFSET 0"
        return f"CROSS JOIN LATERAL ({inner}) AS {alias}"

    def join_label(self, label_id: str) -> str:
        # A binary search in the model's arrays: quicker than any join, and no plan to go wrong.
        size = f"model.sizes[width_bucket({label_id}, model.ids)]"
        return f"CROSS JOIN LATERAL (SELECT {size} AS tokens) AS l"

    def delete(self, table: str, **key_types: str) -> str:
        same_key = " AND ".join(f"t.{name} = k.{name}" for name in key_types)
        # A ctid alone is not unique if the host has partitioned the table.
        return f"""
            WITH doomed AS MATERIALIZED (
                SELECT t.tableoid, t.ctid FROM {self.rows(":keys", **key_types)} AS k
                {self.probe(table, "t", f"t.model_id = :model AND {same_key}")})
            DELETE FROM {table} WHERE ctid = ANY(ARRAY(SELECT ctid FROM doomed))
            AND ((tableoid, ctid) IN (SELECT * FROM doomed)) IS TRUE"""
