\echo Use "CREATE EXTENSION pg_autoloader" to load this file. \quit
-- Whoever owns the schema can put code of their own in the way of the extension's.
DO $$
BEGIN
    IF NOT (SELECT r.rolsuper FROM pg_catalog.pg_namespace n, pg_catalog.pg_roles r
            WHERE n.nspname = 'autoloader'::pg_catalog.name AND r.oid = n.nspowner)
    THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'schema "autoloader" already exists, and no superuser owns it',
            HINT = 'Drop or rename it.';
    END IF;
END
$$;

