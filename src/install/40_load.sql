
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
