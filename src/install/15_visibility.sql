
--
-- What the views are made of
--

CREATE FUNCTION autoloader.path_text(url bytea) RETURNS text
STABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_path_text';
COMMENT ON FUNCTION autoloader.path_text IS 'A stored path as text, with \xNN for bytes that are not';

CREATE FUNCTION autoloader.history_owner(target text) RETURNS pg_catalog.regclass
STABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_history_owner';
COMMENT ON FUNCTION autoloader.history_owner IS
    'The table that keeps this one''s history: itself, or its partition root';

CREATE FUNCTION autoloader.may_see_errors(target pg_catalog.regclass, loader pg_catalog.regrole)
RETURNS boolean STABLE PARALLEL SAFE
RETURN pg_catalog.pg_has_role(loader, 'USAGE')
    OR pg_catalog.pg_has_role((SELECT relowner FROM pg_catalog.pg_class WHERE oid = target), 'USAGE');
COMMENT ON FUNCTION autoloader.may_see_errors IS
    'Raw records and errors show only to the loading role and the table''s owner';

CREATE FUNCTION autoloader.may_see_history(target pg_catalog.regclass)
RETURNS boolean STABLE PARALLEL SAFE
RETURN pg_catalog.has_any_column_privilege(target, 'SELECT, INSERT');
COMMENT ON FUNCTION autoloader.may_see_history IS
    'File names and counts show to whoever may read or fill the table';
