"""What differs between the databases, as pieces of SQL that the statements are written with."""

from abc import ABC, abstractmethod

from sqlnb.store.schema import VERSION_TABLE


class Dialect(ABC):
    """Bulk data goes in as one JSON parameter, so no limit on variables is ever in the way."""

    name: str
    ln, sqrt, pow = "ln", "sqrt", "pow"
    greatest: str
    bytewise: str  # sorts text as the tables' keys are sorted
    lock_row: str
    expect_few: str  # ends a subquery whose rows the planner must not overrate
    label_index: str  # columns that `join_label` needs in the `model` of a scoring statement
    gather: str  # an aggregate: the values as a JSON array
    array: str  # a function: its arguments as a JSON array
    has_tables: str  # gives true if the table `:name` exists
    begin_write: str
    begin_snapshot: str
    errors_abort_transaction: bool

    def __init__(self, schema: str | None = None) -> None:
        self.schema = schema
        quoted = (schema or "").replace('"', '""')
        self.prefix = f'"{quoted}".' if schema else ""
        prefix = self.prefix.replace(":", r"\:")  # or SQLAlchemy would see a parameter
        self.version = prefix + VERSION_TABLE
        self.models = f"{prefix}sqlnb_models"
        self.labels = f"{prefix}sqlnb_labels"
        self.counts = f"{prefix}sqlnb_counts"
        self.documents = f"{prefix}sqlnb_documents"
        self.pending = f"{prefix}sqlnb_pending"

    def rows(self, parameter: str, **types: str) -> str:
        """A JSON array of arrays, as a subquery whose columns have these names and types."""
        fields = (
            f"{self.cast(self.field(index), type_)} AS {name}"
            for index, (name, type_) in enumerate(types.items())
        )
        return f"(SELECT {', '.join(fields)} FROM {self.elements(parameter)})"

    def after(self, first: str, second: str) -> str:
        """The rows of `:model` past a key: paging by key needs no server-side cursor."""
        return f"model_id = :model AND ({first}, {second}) > (:{first}, :{second})"

    @abstractmethod
    def cast(self, expression: str, type_: str) -> str:
        """A parameter or JSON field as this Postgres type."""

    @abstractmethod
    def moment(self, column: str) -> str:
        """A timestamp as ISO 8601 text, whatever the connection's settings."""

    @abstractmethod
    def elements(self, parameter: str) -> str:
        """A JSON array as a table with the column `value`."""

    @abstractmethod
    def field(self, index: int) -> str:
        """One field of an array that `elements` gave."""

    @abstractmethod
    def members(self, expression: str) -> str:
        """A JSON object as a table with the columns `key` and `value`."""

    @abstractmethod
    def probe(self, table: str, alias: str, condition: str) -> str:
        """A join that looks each row up in the table's index, whatever the planner believes."""

    @abstractmethod
    def join_label(self, label_id: str) -> str:
        """A join, cheap enough for every count row, that gives `l.tokens`."""

    @abstractmethod
    def delete(self, table: str, **key_types: str) -> str:
        """Delete, by index, the rows of `:model` whose keys are in the JSON rows `:keys`."""
