
--
-- History
--

CREATE VIEW autoloader.files WITH (security_barrier) AS
SELECT
    f.target AS relation,
    f.target::text AS target,
    autoloader.path_text(f.url) AS path,
    f.size,
    f.modified AS create_time,
    f.discovered_at AS discovery_time,
    coalesce(c.claimed_at, f.processed_at) AS processed_time,
    f.committed_at AS commit_time,
    f.archived_at AS archive_time,
    f.archive_mode,
    autoloader.path_text(f.move_location) AS move_location,
    f.stream_name,
    CASE f.state
        WHEN 'p' THEN CASE WHEN c.claimed_at IS NULL THEN 'PENDING' ELSE 'PROCESSING' END
        WHEN 'i' THEN 'INGESTED' WHEN 'f' THEN 'FAILED' WHEN 'c' THEN 'CHANGED'
        WHEN 's' THEN 'SKIPPED' WHEN 'm' THEN 'SKIPPED_MISSING'
    END AS ingestion_state,
    f.rows_loaded,
    f.rows_rescued,
    f.rows_rejected,
    f.attempts + (c.claimed_at IS NOT NULL)::integer AS attempts,
    CASE WHEN f.error IS NOT NULL AND autoloader.may_see_errors(f.target, f.role) THEN f.error END
        AS error
FROM autoloader.file f
LEFT JOIN (
    SELECT target, url_hash, pg_catalog.max(claimed_at) AS claimed_at
    FROM autoloader.claim, pg_catalog.unnest(url_hashes) url_hash
    GROUP BY target, url_hash
) c ON (c.target, c.url_hash) = (f.target, f.url_hash) AND f.state = 'p'
WHERE f.state <> 'd' AND autoloader.may_see_history(f.target);
COMMENT ON VIEW autoloader.files IS 'What became of each file, for all tables';

CREATE FUNCTION autoloader.cloud_files_state(target text)
RETURNS TABLE (
    path text, size bigint, create_time timestamptz, discovery_time timestamptz,
    processed_time timestamptz, commit_time timestamptz, archive_time timestamptz,
    archive_mode text, move_location text, stream_name text, ingestion_state text,
    rows_loaded bigint, rows_rescued bigint, rows_rejected bigint, attempts integer, error text)
STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT f.path, f.size, f.create_time, f.discovery_time, f.processed_time, f.commit_time,
        f.archive_time, f.archive_mode, f.move_location, f.stream_name, f.ingestion_state,
        f.rows_loaded, f.rows_rescued, f.rows_rejected, f.attempts, f.error
    FROM autoloader.files f
    WHERE f.relation = (SELECT autoloader.history_owner(cloud_files_state.target));
END;
COMMENT ON FUNCTION autoloader.cloud_files_state IS 'What became of each file of a table';

CREATE VIEW autoloader.loads WITH (security_barrier) AS
SELECT
    l.load_id,
    l.target::text AS target,
    autoloader.path_text(l.url) AS path,
    l.stream_name,
    l.loaded_at,
    l.role AS loaded_by,
    l.rows_loaded,
    l.rows_rescued,
    l.rows_rejected,
    l.replaced
FROM (
    SELECT load_id, target, url, stream_name, loaded_at, role,
        rows_loaded, rows_rescued, rows_rejected, replaced
    FROM autoloader.load
    UNION ALL
    SELECT file_id, target, url, stream_name, committed_at, role,
        rows_loaded, rows_rescued, rows_rejected, false
    FROM autoloader.file
    WHERE is_load
) l
WHERE autoloader.may_see_history(l.target);
COMMENT ON VIEW autoloader.loads IS 'Each piece of a file that was loaded; load_id is its rows'' _load_id';

CREATE VIEW autoloader.bad_records WITH (security_barrier) AS
SELECT
    b.target::text AS target,
    autoloader.path_text(b.url) AS path,
    nullif(b.line, 0) AS line,
    b.raw,
    b.fields,
    b.reason,
    b.load_id,
    b.rejected_at
FROM autoloader.bad_record b
WHERE autoloader.may_see_errors(b.target, b.role);
COMMENT ON VIEW autoloader.bad_records IS 'Records that could not be parsed, or that their table refused';

CREATE VIEW autoloader.schema_history WITH (security_barrier) AS
SELECT
    v.target::text AS target,
    pg_catalog.row_number() OVER (PARTITION BY v.target ORDER BY v.id) AS version,
    v.changed_at,
    v.change,
    autoloader.path_text(v.url) AS path,
    v.columns
FROM autoloader.schema_version v
WHERE v.change IS NOT NULL AND autoloader.may_see_history(v.target);
COMMENT ON VIEW autoloader.schema_history IS 'Each change that loads made to a table''s columns';
