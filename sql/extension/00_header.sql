\echo Use "CREATE EXTENSION plcuda" to load this file. \quit

