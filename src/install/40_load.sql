
--
-- Loading
--

-- RETURNS TABLE, because with OUT parameters (copy_into(...)).* would run once a column.
CREATE FUNCTION autoloader.copy_into(
    target text, path text, format text DEFAULT NULL, options jsonb DEFAULT NULL,
    query text DEFAULT NULL)
RETURNS TABLE (
    files_loaded bigint, files_skipped bigint, files_failed bigint,
    rows_loaded bigint, rows_rescued bigint, rows_rejected bigint)
ROWS 1 LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_copy_into';
COMMENT ON FUNCTION autoloader.copy_into IS
    'Loads the files that the table does not have yet, and creates the table if need be';

CREATE FUNCTION autoloader.retry_files(target text, pattern text DEFAULT '*')
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_retry_files';
COMMENT ON FUNCTION autoloader.retry_files IS 'Has the next load try failed files again';

CREATE FUNCTION autoloader.skip_files(target text, pattern text DEFAULT '*')
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_skip_files';
COMMENT ON FUNCTION autoloader.skip_files IS 'Marks files as done without reading them';

CREATE FUNCTION autoloader.reload_files(target text, pattern text DEFAULT '*')
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_reload_files';
COMMENT ON FUNCTION autoloader.reload_files IS 'Has the next load replace the rows of these files';

CREATE FUNCTION autoloader.forget_files(target text, pattern text DEFAULT '*')
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_forget_files';
COMMENT ON FUNCTION autoloader.forget_files IS
    'Drops the history of files, so that they load as new; their rows stay';

CREATE FUNCTION autoloader.relocate_files(target text, old_prefix text, new_prefix text)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_relocate_files';
COMMENT ON FUNCTION autoloader.relocate_files IS
    'Has a table''s history and streams follow a source that moved';

CREATE FUNCTION autoloader.retry_bad_records(target text, options jsonb DEFAULT NULL)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_retry_bad_records';
COMMENT ON FUNCTION autoloader.retry_bad_records IS 'Loads the bad records that the table now takes';

CREATE FUNCTION autoloader.apply_rescued(target text, options jsonb DEFAULT NULL)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_apply_rescued';
COMMENT ON FUNCTION autoloader.apply_rescued IS
    'Moves rescued values into the columns that now take them';

-- Not in C, so that DROP TABLE works even if the library cannot be loaded.
CREATE FUNCTION autoloader.drop_history() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    dropped oid[] := ARRAY(
        SELECT objid FROM pg_event_trigger_dropped_objects()
        WHERE object_type = 'table' AND NOT is_temporary);
BEGIN
    DELETE FROM autoloader.file WHERE target = ANY (dropped);
    DELETE FROM autoloader.named_partition WHERE target = ANY (dropped);
    DELETE FROM autoloader.searchable WHERE target = ANY (dropped);
    DELETE FROM autoloader.schema_version WHERE target = ANY (dropped);
    IF FOUND THEN
        DELETE FROM autoloader.load WHERE target = ANY (dropped);
        DELETE FROM autoloader.bad_record WHERE target = ANY (dropped);
    END IF;
END
$$;
COMMENT ON FUNCTION autoloader.drop_history IS 'Drops the history of dropped tables';
REVOKE ALL ON FUNCTION autoloader.drop_history FROM PUBLIC;

CREATE EVENT TRIGGER autoloader_drop_history ON sql_drop EXECUTE FUNCTION autoloader.drop_history();
ALTER EVENT TRIGGER autoloader_drop_history ENABLE ALWAYS;
