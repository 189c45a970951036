\echo Use "CREATE EXTENSION plcuda_ml" to load this file. \quit

GRANT USAGE ON SCHEMA plcuda_ml TO PUBLIC;

