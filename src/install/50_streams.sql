
--
-- Streams
--

CREATE FUNCTION autoloader.create_stream(
    target text, path text, format text DEFAULT NULL, options jsonb DEFAULT NULL,
    query text DEFAULT NULL, schedule text DEFAULT 'continuous', name text DEFAULT NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_create_stream';
COMMENT ON FUNCTION autoloader.create_stream IS
    'Loads new files in the background from now on, or alters the stream that does; gives its name';

CREATE PROCEDURE autoloader.run(name text, full_refresh boolean DEFAULT false, force boolean DEFAULT false)
LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_run';
COMMENT ON PROCEDURE autoloader.run IS 'Processes all that is there now, committing as it goes';

CREATE FUNCTION autoloader.pause(name text)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_pause';
COMMENT ON FUNCTION autoloader.pause IS 'Stops a stream or pipeline once its current batch is done';

CREATE FUNCTION autoloader.resume(name text)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_resume';
COMMENT ON FUNCTION autoloader.resume IS 'Starts a stream or pipeline, or has it look for work now';

CREATE FUNCTION autoloader.drop(name text, if_exists boolean DEFAULT false)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_drop';
COMMENT ON FUNCTION autoloader.drop IS 'Drops a stream or pipeline; its tables and their history stay';

-- Not in C, so that DROP TABLE works even if the library cannot be loaded.
CREATE FUNCTION autoloader.drop_flows() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    dropped oid[] := ARRAY(
        SELECT objid FROM pg_event_trigger_dropped_objects() WHERE object_type = 'table');
    flows bigint[] := ARRAY(SELECT id FROM autoloader.flow WHERE target = ANY (dropped));
BEGIN
    WITH followers AS (DELETE FROM autoloader.flow_input WHERE input = ANY (dropped) RETURNING flow)
    INSERT INTO autoloader.flow_inbox SELECT DISTINCT flow, 'e'::"char", 0 FROM followers
    ON CONFLICT DO NOTHING;
    IF flows <> '{}' THEN
        PERFORM autoloader.forget_flows(flows);
        DELETE FROM autoloader.pipeline WHERE id NOT IN (SELECT pipeline FROM autoloader.flow);
        DELETE FROM autoloader.started WHERE pipeline NOT IN (SELECT id FROM autoloader.pipeline);
    END IF;
END
$$;
COMMENT ON FUNCTION autoloader.drop_flows IS 'Drops the streams of dropped tables';
REVOKE ALL ON FUNCTION autoloader.drop_flows FROM PUBLIC;

-- By its name it fires before autoloader_drop_history, which then sees what the flows last wrote.
CREATE EVENT TRIGGER autoloader_drop_flows ON sql_drop EXECUTE FUNCTION autoloader.drop_flows();
ALTER EVENT TRIGGER autoloader_drop_flows ENABLE ALWAYS;
