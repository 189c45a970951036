-- Looking up a table's columns by name.

CREATE FUNCTION attnum_of(regclass, text) RETURNS smallint
  AS 'MODULE_PATHNAME', 'plcuda_attnum_of' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION attnum_of(regclass, text) IS 'number of the named column';

CREATE FUNCTION attnums_of(regclass, text[]) RETURNS smallint[]
  AS 'MODULE_PATHNAME', 'plcuda_attnums_of' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION attnums_of(regclass, text[]) IS 'numbers of the named columns';

CREATE FUNCTION atttype_of(regclass, text) RETURNS regtype
  AS 'MODULE_PATHNAME', 'plcuda_atttype_of' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION atttype_of(regclass, text) IS 'type of the named column';

CREATE FUNCTION atttypes_of(regclass, text[]) RETURNS regtype[]
  AS 'MODULE_PATHNAME', 'plcuda_atttypes_of' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION atttypes_of(regclass, text[]) IS 'types of the named columns';

CREATE FUNCTION attrs_type_check(regclass, text[], regtype) RETURNS boolean
  AS 'MODULE_PATHNAME', 'plcuda_attrs_type_check' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION attrs_type_check(regclass, text[], regtype)
  IS 'whether all the named columns have the type';

CREATE FUNCTION attrs_types_check(regclass, text[], regtype[]) RETURNS boolean
  AS 'MODULE_PATHNAME', 'plcuda_attrs_types_check' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION attrs_types_check(regclass, text[], regtype[])
  IS 'whether each named column has the corresponding type';

