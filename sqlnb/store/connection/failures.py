"""Turn a driver's exception into a message with a cause and a remedy."""

from sqlalchemy.exc import UnboundExecutionError

from sqlnb.errors import BusyError, DatabaseError, Error, InputError

_RETRYABLE = ("40001", "40P01", "55P03")  # serialization failure, deadlock, lock timeout
_REMEDIES = {  # by how a SQLSTATE or the name of a SQLite code begins
    "SQLITE_NOTADB": "Give the path of a SQLite database, or one where a new one can be made.",
    "SQLITE_CANTOPEN": "Check the path, and that its folder exists and may be written.",
    "SQLITE_READONLY": "Changing a model needs write access to the file and its folder.",
    "SQLITE_FULL": "Free some disk space and try again.",
    "SQLITE_IOERR": "Check the disk and its free space.",
    "25006": "Change a model on the primary, in a transaction that may write.",
    "42501": "Grant the role access to the sqlnb_ tables.",
    "53100": "Free some disk space and try again.",
}


def explain(error: Exception, where: str, *, connected: bool, borrowed: bool) -> Error:
    if isinstance(error, UnboundExecutionError):
        return InputError("The Session has no single bind; pass sqlnb one of its connections.")
    cause = getattr(error, "orig", None) or error
    codes = (
        getattr(raised, name, None)
        for raised in (cause, cause.__cause__)  # Django wraps the driver's
        for name in ("sqlite_errorname", "sqlstate", "pgcode")
    )
    code = next(filter(None, codes), "")
    reason = str(cause).strip().partition("\n")[0].rstrip(".") or type(cause).__name__
    if code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED", *_RETRYABLE)):
        remedy = "Run the transaction again."
        if code.startswith("SQLITE") and not borrowed:
            remedy += " If your own Session or Connection holds the write lock, pass that to sqlnb."
        return BusyError(f"Another transaction is using {where}: {reason}. {remedy}")
    remedy = next((remedy for start, remedy in _REMEDIES.items() if code.startswith(start)), "")
    if not remedy and (not connected or getattr(error, "connection_invalidated", False)):
        what = "that the connection is open" if borrowed else "the URL"
        remedy = f"Check {what} and that the server is running."
    return DatabaseError(f"Cannot use {where}: {reason}. {remedy}".strip())
