
--
-- Definitions.  A stream is a pipeline of one flow.
--

CREATE SEQUENCE autoloader.definition_id;

CREATE TABLE autoloader.pipeline (
    id bigint PRIMARY KEY DEFAULT pg_catalog.nextval('autoloader.definition_id'),
    name text NOT NULL UNIQUE,
    owner pg_catalog.regrole NOT NULL,
    schedule interval,  -- zero for continuous, NULL for manual
    paused boolean NOT NULL DEFAULT false,
    search_path text NOT NULL,
    time_zone text NOT NULL,
    revision timestamptz NOT NULL DEFAULT pg_catalog.clock_timestamp()  -- workers start afresh at each
);

CREATE TABLE autoloader.flow (
    id bigint PRIMARY KEY DEFAULT pg_catalog.nextval('autoloader.definition_id'),
    pipeline bigint NOT NULL,
    name text NOT NULL,  -- the ledger's stream_name
    target pg_catalog.regclass,  -- NULL until the table exists; till then the next two name it
    target_schema text NOT NULL,
    target_name text NOT NULL,
    path bytea,  -- with the options, NULL if it reads tables
    options jsonb,
    query text,
    kind "char" NOT NULL,
    position integer NOT NULL,  -- after the flows that it reads from
    declaration text,  -- its table's statement and its own; NULL for a stream
    UNIQUE (pipeline, name)
);

-- Apart from the flow, so that loads and changes to the definition do not queue on one row.
CREATE TABLE autoloader.flow_progress (
    flow bigint PRIMARY KEY,
    last_loaded_at timestamptz,
    rows_loaded bigint NOT NULL DEFAULT 0,
    rows_rescued bigint NOT NULL DEFAULT 0,
    rows_rejected bigint NOT NULL DEFAULT 0,
    state "char" NOT NULL DEFAULT 'a',
    refresh_reason text,  -- why it needs a full refresh
    creation_crashes integer NOT NULL DEFAULT 0  -- blame for deaths while making the table
);

-- A batch of PENDING files that a process has taken on, which makes them PROCESSING.  pg_dump leaves
-- this table out.
CREATE TABLE autoloader.claim (
    claimed_at timestamptz PRIMARY KEY,
    flow bigint NOT NULL,
    target pg_catalog.regclass NOT NULL,
    url_hashes uuid[] NOT NULL
);
ALTER TABLE autoloader.claim ALTER url_hashes SET STORAGE EXTERNAL;

-- A pipeline runs only where it was started.  pg_dump leaves this table out and a copied database
-- has another OID, so copies come up paused; pg_upgrade and standbys keep both.
CREATE TABLE autoloader.started (
    pipeline bigint PRIMARY KEY,
    database oid NOT NULL
);

-- A logical replica is a copy too, and its database may well have the same OID.
CREATE FUNCTION autoloader.keep_unreplicated() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM pg_stat_subscription WHERE pid = pg_backend_pid()) THEN
        RETURN NULL;
    END IF;
    RETURN NEW;
END
$$;
COMMENT ON FUNCTION autoloader.keep_unreplicated IS 'Keeps streams from running on a logical replica';

CREATE TRIGGER keep_unreplicated BEFORE INSERT OR UPDATE ON autoloader.started
FOR EACH ROW EXECUTE FUNCTION autoloader.keep_unreplicated();
ALTER TABLE autoloader.started ENABLE REPLICA TRIGGER keep_unreplicated;

SELECT pg_catalog.pg_extension_config_dump('autoloader.definition_id', '');
SELECT pg_catalog.pg_extension_config_dump('autoloader.pipeline', '');
SELECT pg_catalog.pg_extension_config_dump('autoloader.flow', '');
SELECT pg_catalog.pg_extension_config_dump('autoloader.flow_progress', '');
