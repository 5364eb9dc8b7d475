-- Files as tables: looking at them, reading them, and the wrapper.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS pg_autoloader;
RESET client_min_messages;
SET datestyle = 'ISO';

-- The server writes its own files, since it may not be able to read the checkout.
SELECT '/tmp/pg_autoloader_read_' || pg_backend_pid() AS root \gset
\set orders :root '/orders'
\set make 'mkdir ' :root ' ' :orders ' && cd ' :orders ' && mkdir year=2025 year=2026'
\set old :orders '/year=2025/a.csv'
\set new :orders '/year=2026/b.csv'
\set clean 'rm -r ' :root
COPY (SELECT WHERE false) TO PROGRAM :'make';
COPY (VALUES ('Order ID,Qty,Shipped'), ('1,5,2025-12-30'), ('2,n/a,')) TO :'old';
COPY (VALUES ('qty;order_id'), ('7;3')) TO :'new';

SELECT replace(path, :'root', '') AS path, size FROM autoloader.list_files(:'orders');
SELECT * FROM autoloader.infer_schema(:'orders');
SELECT record #- '{_rescued_data,_file_path}' AS record FROM autoloader.preview(:'orders') record;

SELECT order_id, qty, _rescued_data ->> 'Qty' AS misfit, _file_name, _row_number
FROM autoloader.read_files(:'orders')
    AS t(order_id int, qty int, _rescued_data jsonb, _file_name text, _row_number bigint);

CREATE TYPE sale AS (order_id int, qty int, year int);
SELECT * FROM autoloader.read_files_as(NULL::sale, :'orders', options => '{"nullValue": "n/a"}');

CREATE SERVER shop FOREIGN DATA WRAPPER autoloader OPTIONS (url :'root');
CREATE FOREIGN TABLE inferred () SERVER shop OPTIONS (path 'orders', mode 'DROPMALFORMED');
SELECT * FROM inferred;

-- The file with the misfit is not opened.
IMPORT FOREIGN SCHEMA "." FROM SERVER shop INTO public;
SELECT * FROM orders WHERE year = 2026;

CREATE FOREIGN TABLE misspelled () SERVER shop OPTIONS (heder 'true');

DROP FOREIGN TABLE inferred, orders;
DROP SERVER shop;
DROP TYPE sale;
COPY (SELECT WHERE false) TO PROGRAM :'clean';
