
--
-- Pipelines
--

CREATE FUNCTION autoloader.create_pipeline(
    name text, definition text, vars jsonb DEFAULT NULL, schedule text DEFAULT 'continuous',
    dry_run boolean DEFAULT false)
RETURNS TABLE (flow text, target text, kind text, reads text, action text)
ROWS 10 LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_create_pipeline';
COMMENT ON FUNCTION autoloader.create_pipeline IS
    'Declares streaming tables, materialized views and their flows, or alters them; gives the plan';

CREATE FUNCTION autoloader.execute(statement text)
RETURNS TABLE (
    files_loaded bigint, files_skipped bigint, files_failed bigint,
    rows_loaded bigint, rows_rescued bigint, rows_rejected bigint)
ROWS 1 LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_execute';
COMMENT ON FUNCTION autoloader.execute IS 'Runs a COPY INTO statement as copy_into would';

CREATE FUNCTION autoloader.note_change() RETURNS trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_note_change';
COMMENT ON FUNCTION autoloader.note_change IS 'Tells materialized views that a table of theirs has changed';
REVOKE ALL ON FUNCTION autoloader.note_change FROM PUBLIC;

CREATE VIEW autoloader.expectations WITH (security_barrier) AS
SELECT
    p.name AS pipeline,
    coalesce(f.target::text, pg_catalog.quote_ident(f.target_name)) AS target,
    e.name,
    e.condition,
    CASE e.action WHEN 'c' THEN 'count' WHEN 'd' THEN 'DROP ROW' WHEN 'f' THEN 'FAIL UPDATE' END
        AS on_violation,
    coalesce(pg_catalog.sum(c.passed), 0)::bigint AS rows_passed,
    coalesce(pg_catalog.sum(c.failed), 0)::bigint AS rows_failed
FROM autoloader.expectation e
JOIN autoloader.flow f ON f.id = e.flow
JOIN autoloader.pipeline p ON p.id = f.pipeline
LEFT JOIN autoloader.expectation_count c ON c.flow = e.flow AND c.name = e.name
WHERE autoloader.may_see_errors(f.target, p.owner) OR autoloader.may_see_history(f.target)
GROUP BY 1, 2, 3, 4, 5;
COMMENT ON VIEW autoloader.expectations IS 'How many rows met each expectation, and how many did not';
