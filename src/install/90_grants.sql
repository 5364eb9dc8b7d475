
-- The installing role's default privileges must not open the tables, which hold raw records.
DO $$
DECLARE
    command text;
BEGIN
    FOR command IN
        SELECT DISTINCT pg_catalog.format('REVOKE ALL ON %s FROM %s', c.oid::regclass,
            CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END)
        FROM pg_catalog.pg_class c, pg_catalog.aclexplode(c.relacl) a
        WHERE c.relnamespace = 'autoloader'::regnamespace AND a.grantee <> c.relowner
            AND EXISTS (SELECT FROM pg_catalog.pg_depend
                WHERE (classid, objid, deptype) = (c.tableoid, c.oid, 'e'))
    LOOP
        EXECUTE command;
    END LOOP;
END
$$;

-- The calls check the user's rights on the table and the files; the views show only what is theirs.
GRANT USAGE ON SCHEMA autoloader TO PUBLIC;
GRANT SELECT ON autoloader.streams, autoloader.expectations, autoloader.files, autoloader.loads,
    autoloader.bad_records, autoloader.schema_history
TO PUBLIC;
