\echo Use "CREATE EXTENSION pg_autoloader" to load this file. \quit
