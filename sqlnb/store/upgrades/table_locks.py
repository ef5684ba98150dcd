"""How an upgrade on Postgres gets its locks beside a running app.

ALTER TABLE waits for every reader, and new readers queue behind it. So an upgrade takes all its
locks first, in waits too short to be felt or to count as a deadlock, and lets go between attempts.
Under steady traffic that succeeds only if everyone comes in by one door, `sqlnb_models`: those
who wait there hold no other table.
"""

from sqlnb.store.dialects.dialect import Dialect
from sqlnb.store.schema import VERSION_TABLE, declared_tables

_LOCK = """DO $lock$
DECLARE
    patience text := current_setting('lock_timeout');
    deadline timestamptz := clock_timestamp()
        + coalesce(nullif(CAST(patience AS interval), '0'), '1 minute');
    tables regclass[] := array_remove(ARRAY[
        {tables}], NULL);
    turn regclass[] := tables;
BEGIN
    -- This one blocks no reader or writer, and makes autovacuum give way.
    EXECUTE 'LOCK ' || array_to_string(tables, ', ') || ' IN SHARE UPDATE EXCLUSIVE MODE';
    LOOP
        BEGIN
            PERFORM set_config('lock_timeout', '50ms', true);
            EXECUTE 'LOCK ' || array_to_string(turn, ', ');
            EXIT;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            IF clock_timestamp() > deadline THEN RAISE; END IF;
            -- Other programs may take the tables in another order.
            turn := CASE WHEN turn = tables
                THEN ARRAY(SELECT unnest FROM unnest(tables) ORDER BY random()) ELSE tables END;
            PERFORM pg_sleep(0.05 + random() / 5);
        END;
    END LOOP;
    PERFORM set_config('lock_timeout', patience, true);
END $lock$"""


def lock_all(sql: Dialect) -> str:
    """Lock the tables that exist. The statement is plain SQL: no colon in it is escaped."""
    names = dict.fromkeys(["sqlnb_models", VERSION_TABLE, *declared_tables(postgres=True).tables])
    literals = ((sql.prefix + name).replace("'", "''") for name in names)
    return _LOCK.format(tables=",\n        ".join(f"to_regclass('{name}')" for name in literals))


def by_the_door(sql: Dialect, select: str) -> str:
    """The same rows, for a SELECT that may be a transaction's first. The join is never run."""
    if sql.name != "postgresql":
        return select
    return f"SELECT found.* FROM {sql.models} RIGHT JOIN ({select}) AS found ON false"
