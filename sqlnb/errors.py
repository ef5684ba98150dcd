"""Every error that sqlnb raises on purpose. A message names the cause and the remedy."""


class Error(Exception):
    """The root of sqlnb's errors."""


class InputError(Error, ValueError):
    """A text, label, option or file that cannot be used."""


class ModelError(Error):
    """The request conflicts with what the model holds, or there is no such model."""


class NoModelError(ModelError):
    """There is no model of that name."""


class SchemaError(Error):
    """The tables are missing, or belong to another version of sqlnb."""


class DatabaseError(Error):
    """The database failed or refused. The original exception is the `__cause__`."""


class BusyError(DatabaseError):
    """Another transaction was in the way. Running the whole transaction again is safe."""
