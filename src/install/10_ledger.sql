
--
-- The ledger.  Users read it through the views; the library writes it.
--

-- A row a file.  catalog/ledger_row.c reads and writes the columns by position.
CREATE TABLE autoloader.file (
    url_hash uuid NOT NULL,
    target pg_catalog.regclass NOT NULL,
    role pg_catalog.regrole NOT NULL,
    size bigint NOT NULL,
    modified timestamptz NOT NULL,
    discovered_at timestamptz,
    processed_at timestamptz,
    committed_at timestamptz,
    retry_at timestamptz,
    archived_at timestamptz,
    queued_identity bigint,  -- while it is PENDING

    -- The part whose rows are in the table
    file_id bigint,
    identity bigint,
    loaded_size bigint,
    content_hash uuid,
    resume_offset bigint,
    resume_line bigint,
    records bigint,
    rows_loaded bigint NOT NULL,
    rows_rescued bigint NOT NULL,
    rows_rejected bigint NOT NULL,
    attempts integer NOT NULL,
    resume_ending smallint,
    crashes smallint NOT NULL,

    state "char" NOT NULL,
    held_back boolean NOT NULL,
    reload boolean NOT NULL,
    content_indexed boolean NOT NULL,
    is_load boolean NOT NULL,  -- its only load gets a row of its own when this one changes
    url bytea NOT NULL,  -- a file's name need not be text
    version text NOT NULL,
    stream_name text,
    error text,
    archive_mode text,
    move_location bytea,
    CONSTRAINT file_pkey PRIMARY KEY (target, url_hash)
);
CREATE UNIQUE INDEX file_identity ON autoloader.file (identity, target) WHERE identity IS NOT NULL;
CREATE INDEX file_content ON autoloader.file (content_hash, target) WHERE content_indexed;
CREATE INDEX file_unsettled ON autoloader.file (target, state, modified)
    WHERE state IN ('p', 'f', 'c');

-- The tables that have all their contents in file_content.  A restored one finds that out anew.
CREATE TABLE autoloader.searchable (target pg_catalog.regclass PRIMARY KEY);

-- A row for each piece of a file that was loaded.  catalog/ledger_row.c fills the columns by position.
CREATE SEQUENCE autoloader.load_id;
CREATE TABLE autoloader.load (
    load_id bigint PRIMARY KEY,
    file_id bigint,  -- the file's first load
    loaded_at timestamptz NOT NULL,
    rows_loaded bigint NOT NULL,
    rows_rescued bigint NOT NULL,
    rows_rejected bigint NOT NULL,
    target pg_catalog.regclass NOT NULL,
    role pg_catalog.regrole NOT NULL,
    replaced boolean NOT NULL,
    url bytea,
    stream_name text,
    recipe jsonb,  -- if anything was rescued or rejected: the path, options and query of the load
    made_from bigint  -- for a flow that reads tables: the load that it read, or 0
);
CREATE INDEX load_later_piece ON autoloader.load (file_id) WHERE file_id <> load_id;
CREATE INDEX load_made_from ON autoloader.load (made_from) WHERE made_from IS NOT NULL;

-- catalog/history.c writes the columns by position.
CREATE TABLE autoloader.bad_record (
    load_id bigint NOT NULL,
    row_number bigint NOT NULL,
    line bigint NOT NULL,
    rejected_at timestamptz NOT NULL,
    target pg_catalog.regclass NOT NULL,
    role pg_catalog.regrole NOT NULL,
    url bytea NOT NULL,
    raw bytea,
    fields jsonb,
    reason text NOT NULL,
    PRIMARY KEY (load_id, row_number)
);

-- The latest row of a scope is the mapping in force.  Rows are only added, so loads never queue here.
-- A table with no row here has no history.  catalog/history.c reads the columns by position.
CREATE SEQUENCE autoloader.schema_version_id;
CREATE TABLE autoloader.schema_version (
    id bigint NOT NULL DEFAULT pg_catalog.nextval('autoloader.schema_version_id'),
    changed_at timestamptz NOT NULL DEFAULT pg_catalog.clock_timestamp(),
    target pg_catalog.regclass NOT NULL,
    made_table boolean NOT NULL,
    scope bytea NOT NULL,  -- empty for the table's own columns; else names a query's "source"
    columns jsonb NOT NULL,
    change text,  -- NULL if only the mapping grew
    url bytea,
    PRIMARY KEY (target, id)
);

-- Partitions that loads have named: detached, they would lack their history.  The key has a
-- transaction's id so that two loads need not wait for each other.
CREATE TABLE autoloader.named_partition (
    target pg_catalog.regclass NOT NULL,
    noted_by pg_catalog.xid8 NOT NULL DEFAULT pg_catalog.pg_current_xact_id(),
    PRIMARY KEY (target, noted_by)
);

SELECT pg_catalog.pg_extension_config_dump('autoloader.file', '');
SELECT pg_catalog.pg_extension_config_dump('autoloader.named_partition', '');
SELECT pg_catalog.pg_extension_config_dump('autoloader.load', '');
SELECT pg_catalog.pg_extension_config_dump('autoloader.load_id', '');
SELECT pg_catalog.pg_extension_config_dump('autoloader.bad_record', '');
SELECT pg_catalog.pg_extension_config_dump('autoloader.schema_version', '');
SELECT pg_catalog.pg_extension_config_dump('autoloader.schema_version_id', '');
