"""SQLite's dialect."""

from sqlnb.store.dialects.dialect import Dialect


class Sqlite(Dialect):
    name = "sqlite"
    greatest = "max"
    bytewise = ""
    lock_row = ""  # BEGIN IMMEDIATE has locked the whole file
    label_index = expect_few = ""
    gather, array = "json_group_array", "json_array"
    has_tables = "SELECT 1 FROM sqlite_master WHERE name = :name"
    begin_write = "BEGIN IMMEDIATE"
    begin_snapshot = "BEGIN"
    errors_abort_transaction = False

    def cast(self, expression: str, type_: str) -> str:
        return expression if type_ == "timestamptz" else f"CAST({expression} AS {type_})"

    def moment(self, column: str) -> str:
        return f"CAST({column} AS text)"  # or the host's converters might parse it

    def elements(self, parameter: str) -> str:
        return f"json_each({parameter})"

    def field(self, index: int) -> str:
        return f"json_extract(value, '$[{index}]')"

    def members(self, expression: str) -> str:
        return f"json_each({expression})"

    def probe(self, table: str, alias: str, condition: str) -> str:
        return f"CROSS JOIN {table} AS {alias} ON {condition}"  # CROSS fixes the join order

    def join_label(self, label_id: str) -> str:
        return self.probe(self.labels, "l", f"l.id = {label_id}")

    def delete(self, table: str, **key_types: str) -> str:
        # With model_id inside the row value, older SQLites would scan the whole model.
        keys = self.rows(":keys", **key_types)
        return f"DELETE FROM {table} WHERE model_id = :model AND ({', '.join(key_types)}) IN {keys}"


class SqliteWithoutMath(Sqlite):
    ln, sqrt, pow = "sqlnb_ln", "sqlnb_sqrt", "sqlnb_pow"
