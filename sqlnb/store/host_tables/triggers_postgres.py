"""Postgres's triggers, which note the keys of each statement's rows in one note."""

import hashlib

from sqlnb.store.host_tables.quoting import literal, quoted

KEPT = 100_000  # notes that the inbox holds while nobody takes them, and keys in one note
OWN_NOTES = "sqlnb.noted"  # a setting, local to a transaction, that lists its notes

# A table's function outlives its triggers, and so tells of those that have gone missing.
EXPECTED = """
    SELECT n.nspname, obj_description(p.oid, 'pg_proc')
    FROM pg_proc AS p JOIN pg_namespace AS n ON n.oid = p.pronamespace
    WHERE starts_with(p.proname, 'sqlnb_note_') AND obj_description(p.oid, 'pg_proc') > ''"""

# What the triggers of `:table` are, and the column that they note, if all are in working order.
INSTALLED = """
    SELECT CAST(array_agg(t.xmin ORDER BY t.oid) AS text), a.attname
    FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace
    JOIN pg_trigger AS t ON t.tgrelid = c.oid AND t.tgenabled IN ('O', 'A')
    JOIN pg_attribute AS a ON a.attrelid = c.oid AND t.tgargs =
        convert_to(n.nspname || '.' || c.relname, 'UTF8') || decode('00', 'hex')
        || convert_to(a.attname, 'UTF8') || decode('00', 'hex')
    WHERE n.nspname = :schema AND c.relname = :table
    AND t.tgname IN ('sqlnb_insert', 'sqlnb_update', 'sqlnb_delete', 'sqlnb_truncate')
    GROUP BY a.attname HAVING count(*) = 4"""

# For `format`: 1 is the key column, 2 the inbox, 3 KEPT and 4 OWN_NOTES. It runs as its owner,
# since the app's role need have no right to the inbox. The note is written outside the block that
# catches errors, or each statement would use up a subtransaction id.
_FUNCTION = """
DECLARE
    written text; deleted text; inbox oid; can_note boolean; noted bigint; own text;
BEGIN
    BEGIN
        inbox := to_regclass(%2$L);
        can_note := has_table_privilege(inbox, 'INSERT') AND has_table_privilege(inbox, 'SELECT');
        IF TG_LEVEL = 'ROW' THEN
            written := CASE WHEN TG_OP <> 'DELETE' THEN json_build_array(concat(NEW.%1$I)) END;
            deleted := CASE WHEN TG_OP <> 'INSERT' THEN json_build_array(concat(OLD.%1$I)) END;
        ELSIF TG_OP <> 'TRUNCATE' THEN
            IF TG_OP <> 'DELETE' THEN
                SELECT json_agg(r.k), count(*) INTO written, noted
                FROM (SELECT concat(n.%1$I) AS k FROM new_rows AS n LIMIT %3$s) AS r;
            END IF;
            IF TG_OP <> 'INSERT' THEN
                SELECT json_agg(r.k), count(*) INTO deleted, noted
                FROM (SELECT concat(o.%1$I) AS k FROM old_rows AS o LIMIT %3$s) AS r;
            END IF;
            IF noted = 0 THEN
                RETURN NULL;
            ELSIF noted = %3$s THEN
                written := NULL; deleted := NULL;
            END IF;
        END IF;
    EXCEPTION WHEN OTHERS THEN
        written := NULL; deleted := NULL;
    END;
    IF can_note IS NOT TRUE THEN
        RETURN NULL;
    END IF;
    INSERT INTO %2$s (table_name, written, deleted)
    VALUES (TG_ARGV[0], written, nullif(deleted, written)) RETURNING id INTO noted;
    own := concat(current_setting(%4$L, true), ' ', noted);
    IF octet_length(own) < 8000 THEN
        own := set_config(%4$L, own, true);
    END IF;
    -- A small inbox is not even read, which could cost a SERIALIZABLE transaction its commit.
    IF mod(noted, 1000) = 0 AND pg_relation_size(inbox) > 40 * %3$s THEN
        BEGIN
            WITH trimmed AS (
                DELETE FROM %2$s WHERE id = ANY(ARRAY(
                    SELECT id FROM %2$s WHERE id <= noted - %3$s
                    ORDER BY id LIMIT 3000 FOR UPDATE SKIP LOCKED))
                RETURNING table_name
            ) INSERT INTO %2$s (table_name) SELECT DISTINCT table_name FROM trimmed;
        EXCEPTION WHEN OTHERS THEN
        END;
    END IF;
    RETURN NULL;
END"""


def adding(schema: str | None, table: str, key: str, own_schema: str | None) -> list[str]:
    """Names are resolved when it runs, so that one script serves every copy of a database."""
    inbox = literal(quoted(own_schema, "sqlnb_changes"))
    return [
        f"""DO $sqlnb$
DECLARE
    followed regclass := {literal(quoted(schema, table))};
    key text := {literal(key)};
    inbox text := (SELECT format('%s.%I', relnamespace::regnamespace, relname)
                   FROM pg_class WHERE oid = {inbox}::regclass);
    func text; noted_as text; spelling text; by_row boolean; event record;
BEGIN
    -- A statement on a partition does not fire its parent's triggers, nor the other way round.
    SELECT format('%I.%I', nspname, {literal(_function(table))}), nspname || '.' || relname,
           relkind = 'p' OR c.oid IN (SELECT inhrelid FROM pg_inherits)
    INTO func, noted_as, by_row
    FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace WHERE c.oid = followed;
    -- This fails if there is no such column. A setting costs each write, so most keys get none.
    EXECUTE format('SELECT pg_typeof((SELECT %I FROM %s LIMIT 0))::text', key, followed)
    INTO spelling;
    spelling := CASE WHEN spelling !~ '^(integer|bigint|uuid|text|character varying)$'
                THEN 'SET bytea_output = hex SET DateStyle = ISO' END;
    EXECUTE format(
        'CREATE OR REPLACE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER '
        'SET search_path = pg_catalog, pg_temp %s AS %L', func, spelling,
        format($body${_FUNCTION}$body$, key, inbox, {KEPT}, '{OWN_NOTES}'));
    EXECUTE format('REVOKE ALL ON FUNCTION %s() FROM PUBLIC', func);
    EXECUTE format('COMMENT ON FUNCTION %s() IS %L', func, {literal(table)});
    FOR event IN SELECT * FROM (VALUES
        ('insert', 'REFERENCING NEW TABLE AS new_rows'),
        ('update', 'REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows'),
        ('delete', 'REFERENCING OLD TABLE AS old_rows'),
        ('truncate', '')) AS events (name, rows)
    LOOP
        IF EXISTS (SELECT FROM pg_trigger WHERE tgrelid = followed
                   AND tgname = 'sqlnb_' || event.name) THEN
            EXECUTE format('DROP TRIGGER sqlnb_%s ON %s', event.name, followed);
        END IF;
        EXECUTE format(
            'CREATE TRIGGER sqlnb_%s AFTER %1$s ON %s %s EXECUTE FUNCTION %s(%L, %L)',
            event.name, followed,
            CASE WHEN by_row AND event.rows > '' THEN 'FOR EACH ROW' ELSE event.rows END,
            func, noted_as, key);
    END LOOP;
END $sqlnb$"""
    ]


def dropping(schema: str | None, table: str) -> list[str]:
    events = ("insert", "update", "delete", "truncate")
    return [
        *(f"DROP TRIGGER IF EXISTS sqlnb_{event} ON {quoted(schema, table)}" for event in events),
        f"DROP FUNCTION IF EXISTS {quoted(schema, _function(table))}() CASCADE",
    ]


def _function(table: str) -> str:
    """Postgres cuts a name at 63 bytes."""
    is_short = len(table.encode()) <= 50
    return f"sqlnb_note_{table if is_short else hashlib.blake2s(table.encode()).hexdigest()[:32]}"
