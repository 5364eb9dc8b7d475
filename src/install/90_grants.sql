
-- The calls check the user's rights on the table and the files; the views show only what is theirs.
GRANT USAGE ON SCHEMA autoloader TO PUBLIC;
