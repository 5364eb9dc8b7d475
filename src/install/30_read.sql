
--
-- Reading
--

CREATE FUNCTION autoloader.fdw_handler() RETURNS fdw_handler
STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_fdw_handler';
COMMENT ON FUNCTION autoloader.fdw_handler IS 'The wrapper''s callbacks';

CREATE FUNCTION autoloader.fdw_validator(text[], oid) RETURNS void
STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_fdw_validator';
COMMENT ON FUNCTION autoloader.fdw_validator IS
    'Checks the options of servers, user mappings and foreign tables';

CREATE FOREIGN DATA WRAPPER autoloader
    HANDLER autoloader.fdw_handler VALIDATOR autoloader.fdw_validator;
COMMENT ON FOREIGN DATA WRAPPER autoloader IS 'Folders and buckets of files';

CREATE FUNCTION autoloader.infer_foreign_table() RETURNS event_trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_infer_foreign_table';
COMMENT ON FUNCTION autoloader.infer_foreign_table IS
    'Gives a new foreign table with an empty column list the columns of its files';

CREATE EVENT TRIGGER autoloader_infer_foreign_table ON ddl_command_end
    WHEN TAG IN ('CREATE FOREIGN TABLE') EXECUTE FUNCTION autoloader.infer_foreign_table();
ALTER EVENT TRIGGER autoloader_infer_foreign_table ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER autoloader_infer_foreign_table IS 'Infers an empty column list';

CREATE FUNCTION autoloader.read_support(internal) RETURNS internal
STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_read_support';
COMMENT ON FUNCTION autoloader.read_support IS
    'Loads the library in time to plan read_files as a scan that streams';

CREATE FUNCTION autoloader.read_files(
    path text, format text DEFAULT NULL, options jsonb DEFAULT NULL)
RETURNS SETOF record STABLE PARALLEL SAFE SUPPORT autoloader.read_support
LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_read_files';
COMMENT ON FUNCTION autoloader.read_files IS
    'Reads files into the columns listed after AS, without loading or remembering them';

CREATE FUNCTION autoloader.read_files_as(
    row_type anyelement, path text, format text DEFAULT NULL, options jsonb DEFAULT NULL)
RETURNS SETOF anyelement STABLE PARALLEL SAFE SUPPORT autoloader.read_support
LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_read_files';
COMMENT ON FUNCTION autoloader.read_files_as IS
    'Reads files into the columns of a table or composite type, given as NULL::name';

CREATE FUNCTION autoloader.list_files(path text, options jsonb DEFAULT NULL)
RETURNS TABLE (path text, size bigint, modification_time timestamptz)
LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_list_files';
COMMENT ON FUNCTION autoloader.list_files IS 'Lists the files that a path stands for';

CREATE FUNCTION autoloader.infer_schema(
    path text, format text DEFAULT NULL, options jsonb DEFAULT NULL)
RETURNS TABLE (column_name text, data_type text, fields text[])
ROWS 20 LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_infer_schema';
COMMENT ON FUNCTION autoloader.infer_schema IS
    'Shows the columns that a table for these files would get';

CREATE FUNCTION autoloader.preview(
    path text, format text DEFAULT NULL, options jsonb DEFAULT NULL, max_rows bigint DEFAULT 100)
RETURNS SETOF jsonb
ROWS 100 LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_preview';
COMMENT ON FUNCTION autoloader.preview IS 'Shows the first records as they would be loaded';
