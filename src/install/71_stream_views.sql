
--
-- Monitoring streams
--

CREATE FUNCTION autoloader.flow_status(
    flow bigint,
    OUT scheduled boolean, OUT overdue interval, OUT failing boolean, OUT error text,
    OUT last_listed_at timestamptz, OUT queue_depth bigint, OUT slow boolean)
STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_flow_status';
COMMENT ON FUNCTION autoloader.flow_status IS 'What the workers know of a flow, which is kept in memory';

CREATE VIEW autoloader.streams WITH (security_barrier) AS
SELECT
    p.name,
    coalesce(f.target::text, CASE
        WHEN f.target_schema::name = ANY (pg_catalog.current_schemas(false)) THEN ''
        ELSE pg_catalog.quote_ident(f.target_schema) || '.'
    END || pg_catalog.quote_ident(f.target_name)) AS target,
    autoloader.path_text(f.path) AS path,
    CASE
        WHEN p.paused OR s.pipeline IS NULL THEN 'paused'
        WHEN pg_catalog.pg_is_in_recovery() THEN 'standby'
        WHEN g.state = 'f' THEN 'finished'
        WHEN g.state <> 'a' THEN 'held'
        WHEN p.schedule IS NULL THEN 'manual'
        ELSE 'running'
    END AS state,
    CASE
        WHEN r.oid IS NULL THEN 'its owner was dropped: call create_stream again to take it over'
        WHEN NOT p.paused AND s.pipeline IS NULL THEN
            'paused because the database was restored or copied: call autoloader.resume'
        WHEN g.refresh_reason IS NOT NULL THEN
            'needs a full refresh, as ' || g.refresh_reason || ': call autoloader.run with full_refresh'
        WHEN w.failing THEN 'failing: ' || coalesce(w.error, 'its owner can see why')
        WHEN expected AND NOT w.scheduled THEN
            'no worker runs it: call autoloader.resume, and check shared_preload_libraries and '
            'max_worker_processes'
        WHEN expected AND w.overdue > interval '15 seconds' THEN
            'waiting for a free worker: raise autoloader.max_workers or max_worker_processes'
        WHEN w.slow THEN 'a batch is taking longer than autoloader.slow_batch_time: see pg_stat_activity'
        WHEN l.retrying > 0 THEN
            l.retrying || ' file(s) will be tried again: ' || coalesce(l.retry_error, 'its owner can see why')
        WHEN l.failed > 0 THEN
            l.failed || ' file(s) FAILED: see cloud_files_state, then retry_files or skip_files'
        WHEN l.changed > 0 THEN
            l.changed || ' file(s) CHANGED: see cloud_files_state, then reload_files or skip_files'
        ELSE 'ok'
    END AS health,
    coalesce(w.error, l.retry_error, l.other_error) AS last_error,
    w.last_listed_at,
    g.last_loaded_at,
    l.oldest_pending_at,
    l.outstanding AS files_outstanding,
    l.bytes AS bytes_outstanding,
    l.failed AS files_failed,
    l.changed AS files_changed,
    g.rows_loaded,
    g.rows_rescued,
    g.rows_rejected,
    w.queue_depth,
    CASE
        WHEN p.schedule IS NULL THEN 'manual'
        WHEN p.schedule = interval '0' THEN 'continuous'
        ELSE p.schedule::text
    END AS schedule,
    p.owner,
    CASE WHEN trusted THEN f.options END AS options,
    CASE WHEN trusted THEN f.query END AS query,
    f.name AS flow
FROM autoloader.pipeline p
JOIN autoloader.flow f ON f.pipeline = p.id
LEFT JOIN autoloader.flow_progress g ON g.flow = f.id
LEFT JOIN pg_catalog.pg_roles r ON r.oid = p.owner
LEFT JOIN autoloader.started s ON s.pipeline = p.id AND s.database = (
    SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database())
CROSS JOIN LATERAL (
    SELECT
        coalesce(autoloader.may_see_errors(f.target, p.owner), false) AS trusted,
        NOT p.paused AND p.schedule IS NOT NULL AND g.state = 'a'
            AND NOT pg_catalog.pg_is_in_recovery() AS expected
) AS facts
CROSS JOIN LATERAL autoloader.flow_status(f.id) w
CROSS JOIN LATERAL (
    SELECT
        pg_catalog.count(*) FILTER (WHERE state = 'p') AS outstanding,
        coalesce(pg_catalog.sum(size) FILTER (WHERE state = 'p'), 0)::bigint AS bytes,
        pg_catalog.min(discovered_at) FILTER (WHERE state = 'p') AS oldest_pending_at,
        pg_catalog.count(error) FILTER (WHERE state = 'p') AS retrying,
        pg_catalog.count(*) FILTER (WHERE state = 'f') AS failed,
        pg_catalog.count(*) FILTER (WHERE state = 'c') AS changed,
        pg_catalog.min(error) FILTER (WHERE trusted AND state = 'p') AS retry_error,
        (pg_catalog.array_agg(error ORDER BY processed_at DESC)
            FILTER (WHERE trusted AND state IN ('f', 'c')))[1] AS other_error
    FROM autoloader.file
    WHERE target = coalesce(pg_catalog.pg_partition_root(f.target), f.target)
        AND state IN ('p', 'f', 'c') AND stream_name = f.name
) AS l
WHERE trusted OR autoloader.may_see_history(f.target)
    OR pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE');
COMMENT ON VIEW autoloader.streams IS 'Each stream, and each flow of a pipeline; health is ''ok'', or says what needs a person';
