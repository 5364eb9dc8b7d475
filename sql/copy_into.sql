-- Loads: each file once, a table that follows its files, and nothing lost.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS pg_autoloader;
RESET client_min_messages;
SET datestyle = 'ISO';

-- The server writes its own files, since it may not be able to read the checkout.
SELECT set_config('regress.root', '/tmp/pg_autoloader_copy_' || pg_backend_pid(), false) AS root \gset
\set make 'mkdir ' :root ' && cd ' :root ' && mkdir orders stock'
\set clean 'rm -r ' :root
COPY (SELECT WHERE false) TO PROGRAM :'make';

CREATE PROCEDURE put(name text, VARIADIC lines text[]) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('COPY (SELECT unnest(%L::text[])) TO %L',
                   lines, current_setting('regress.root') || '/' || name);
END $$;

-- The folder's name differs from run to run, so it is cut from errors, and warnings are not shown.
CREATE FUNCTION relative(text) RETURNS text RETURN replace($1, current_setting('regress.root') || '/', '');
CREATE FUNCTION load(target text, options jsonb DEFAULT '{}')
RETURNS TABLE (files bigint, skipped bigint, failed bigint, loaded bigint, rescued bigint, rejected bigint)
LANGUAGE plpgsql SET client_min_messages = error AS $$
DECLARE
    hint text;
BEGIN
    RETURN QUERY SELECT * FROM autoloader.copy_into(
        target, current_setting('regress.root') || '/' || target, options => options);
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    RAISE USING MESSAGE = relative(SQLERRM), HINT = hint;
END $$;
\set SHOW_CONTEXT never

-- The first load makes the table, and the second finds nothing new.
CALL put('orders/1.csv', 'Order ID;Zip;Total;Placed', '1;04510;1.234,50;25.03.2026', '2;10115;7,00;01.04.2026');
SELECT * FROM load('orders');
SELECT * FROM load('orders');

-- A new field becomes a column, and a value that does not fit is rescued.
CALL put('orders/2.json', '{"orderId": 3, "total": "n/a", "coupon": "X1"}', '{"orderId": 4.5, "total": 2}');
SELECT * FROM load('orders');
SELECT order_id, zip, total, placed, coupon, _rescued_data - '_file_path' AS rescued FROM orders;
SELECT version, change FROM autoloader.schema_history WHERE target = 'orders' ORDER BY version;

ALTER TABLE orders ALTER order_id TYPE numeric;
SELECT autoloader.apply_rescued('orders');
SELECT order_id, total, _rescued_data - '_file_path' AS rescued FROM orders ORDER BY order_id;

-- A file with other content is reported, until we say what to do with it.
CALL put('orders/2.json', '{"orderId": 3, "total": 9}');
SELECT * FROM load('orders');
SELECT relative(path), ingestion_state, rows_loaded FROM autoloader.cloud_files_state('orders') ORDER BY 1;
SELECT * FROM load('orders', '{"allowOverwrites": "replace"}');
SELECT order_id, total FROM orders ORDER BY order_id;

-- A table of our own sets aside what it will not take.
CREATE TABLE stock (sku text PRIMARY KEY, qty int CONSTRAINT in_stock CHECK (qty >= 0));
CALL put('stock/1.csv', 'SKU,Qty', 'a,5', 'b,2.5', 'c,-1', 'a,6', 'd', 'e,NULL', 'f,8');
SELECT * FROM load('stock', '{"mode": "FAILFAST"}');
SELECT * FROM load('stock', '{"maxBadRecords": 1}');
SELECT * FROM load('stock', '{"dryRun": true}');
SELECT count(*) FROM stock;
SELECT * FROM load('stock');
SELECT line, convert_from(raw, 'UTF8') AS raw, reason FROM autoloader.bad_records ORDER BY line;

ALTER TABLE stock DROP CONSTRAINT in_stock, ALTER qty TYPE numeric;
SELECT autoloader.retry_bad_records('stock');
SELECT * FROM stock ORDER BY sku;

-- It gets no new columns unless we ask for them.
CALL put('stock/2.csv', 'sku,qty,shelf', 'a,1,top', 'g,2,low');
SELECT * FROM load('stock');
SELECT * FROM load('stock', '{"mergeSchema": true, "mergeKeys": "sku"}');
SELECT * FROM stock WHERE shelf IS NOT NULL ORDER BY sku;

-- Slips
SELECT * FROM autoloader.copy_into('stock', :'root', '{"sep": ";"}');
SELECT * FROM autoloader.copy_into('stock', :'root', options => '{"delimeter": ";"}');
SELECT * FROM autoloader.copy_into('stock', 'stock.csv');
SELECT * FROM autoloader.copy_into('my stock', :'root');
CREATE TEMPORARY TABLE scratch (sku text);
SELECT * FROM autoloader.copy_into('scratch', :'root');

DROP TABLE orders, stock;
DROP ROUTINE put, load, relative;
COPY (SELECT WHERE false) TO PROGRAM :'clean';
