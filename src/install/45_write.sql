
-- Not parallel safe, because it catches errors in a subtransaction.
CREATE FUNCTION autoloader.try_cast(value text, type anyelement)
RETURNS anyelement STABLE LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_try_cast';
COMMENT ON FUNCTION autoloader.try_cast IS
    'Casts text to the type of the second argument, or gives NULL if it is no value of that type';

CREATE FUNCTION autoloader.current_batch()
RETURNS SETOF record LANGUAGE c AS 'MODULE_PATHNAME', 'autoloader_current_batch';
COMMENT ON FUNCTION autoloader.current_batch IS
    'Internal: the rows that a load is inserting into a table that another extension manages';
