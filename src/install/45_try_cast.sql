
-- Not parallel safe, because it catches errors in a subtransaction.
CREATE FUNCTION autoloader.try_cast(value text, type anyelement)
RETURNS anyelement STABLE LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_try_cast';
COMMENT ON FUNCTION autoloader.try_cast IS
    'Casts text to the type of the second argument, or gives NULL if it is no value of that type';
