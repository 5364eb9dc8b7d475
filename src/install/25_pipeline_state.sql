
--
-- What only pipelines keep.  catalog/inbox.h says how flows follow tables.
--

CREATE TABLE autoloader.flow_input (
    input pg_catalog.regclass,
    flow bigint,
    PRIMARY KEY (input, flow)
);

CREATE TABLE autoloader.flow_inbox (
    flow bigint,
    kind "char",
    load_id bigint,
    PRIMARY KEY (flow, kind, load_id)
);

CREATE TABLE autoloader.expectation (
    flow bigint,
    name text,
    condition text NOT NULL,
    action "char" NOT NULL,
    position bigint NOT NULL,
    PRIMARY KEY (flow, name)
);

CREATE TABLE autoloader.expectation_count (
    flow bigint NOT NULL,
    name text NOT NULL,
    passed bigint NOT NULL,
    failed bigint NOT NULL
);
CREATE INDEX expectation_count_of ON autoloader.expectation_count (flow, name);

-- It has no key, and a publication of all tables would refuse deletes.
ALTER TABLE autoloader.expectation_count REPLICA IDENTITY FULL;

SELECT pg_catalog.pg_extension_config_dump('autoloader.flow_input', '');
SELECT pg_catalog.pg_extension_config_dump('autoloader.flow_inbox', '');
SELECT pg_catalog.pg_extension_config_dump('autoloader.expectation', '');
SELECT pg_catalog.pg_extension_config_dump('autoloader.expectation_count', '');

CREATE FUNCTION autoloader.forget_flows(flows bigint[]) RETURNS void
BEGIN ATOMIC
    DELETE FROM autoloader.flow WHERE id = ANY (flows);
    DELETE FROM autoloader.flow_progress WHERE flow = ANY (flows);
    DELETE FROM autoloader.claim WHERE flow = ANY (flows);
    DELETE FROM autoloader.flow_input WHERE flow = ANY (flows);
    DELETE FROM autoloader.flow_inbox WHERE flow = ANY (flows);
    DELETE FROM autoloader.expectation WHERE flow = ANY (flows);
    DELETE FROM autoloader.expectation_count WHERE flow = ANY (flows);
END;
COMMENT ON FUNCTION autoloader.forget_flows IS 'Deletes flows, and all that is kept for them';
REVOKE ALL ON FUNCTION autoloader.forget_flows FROM PUBLIC;
