-- Stores: filling and tidying.

CREATE FUNCTION plcuda.gstore_create(name text, query text) RETURNS reggstore
  AS 'MODULE_PATHNAME', 'plcuda_gstore_create' LANGUAGE c STRICT;
COMMENT ON FUNCTION plcuda.gstore_create(text, text)
  IS 'create and fill a store from a query, which it remembers';

CREATE FUNCTION plcuda.gstore_refresh(store reggstore) RETURNS bigint
  AS 'MODULE_PATHNAME', 'plcuda_gstore_refresh' LANGUAGE c STRICT;
COMMENT ON FUNCTION plcuda.gstore_refresh(reggstore) IS 'replace the rows of a store from its query';

CREATE FUNCTION plcuda.gstore_merge(store reggstore, key_columns text[], query text) RETURNS bigint
  AS 'MODULE_PATHNAME', 'plcuda_gstore_merge' LANGUAGE c STRICT;
COMMENT ON FUNCTION plcuda.gstore_merge(reggstore, text[], text)
  IS 'update the rows that have the keys of a query, and insert the others';

CREATE FUNCTION plcuda.gstore_compact(store reggstore) RETURNS bigint
  AS 'MODULE_PATHNAME', 'plcuda_gstore_compact' LANGUAGE c STRICT;
COMMENT ON FUNCTION plcuda.gstore_compact(reggstore) IS 'drop the dead rows of a store';

-- Images.

CREATE FUNCTION plcuda.gstore_prewarm(store reggstore) RETURNS bigint
  AS 'MODULE_PATHNAME', 'plcuda_gstore_prewarm' LANGUAGE c STRICT;
COMMENT ON FUNCTION plcuda.gstore_prewarm(reggstore) IS 'load the image of a store';

CREATE FUNCTION plcuda.gstore_evict(store reggstore) RETURNS integer
  AS 'MODULE_PATHNAME', 'plcuda_gstore_evict' LANGUAGE c STRICT;
COMMENT ON FUNCTION plcuda.gstore_evict(reggstore) IS 'free the images of a store that are not in use';

CREATE FUNCTION gstore_export_ipchandle(reggstore) RETURNS bytea
  AS 'MODULE_PATHNAME', 'plcuda_gstore_export' LANGUAGE c STRICT;
COMMENT ON FUNCTION gstore_export_ipchandle(reggstore)
  IS 'handle by which another process can open a copy of a store';

CREATE FUNCTION plcuda.gstore_export(store reggstore, columns text[] DEFAULT NULL) RETURNS bytea
  AS 'MODULE_PATHNAME', 'plcuda_gstore_export' LANGUAGE c;
COMMENT ON FUNCTION plcuda.gstore_export(reggstore, text[])
  IS 'handle by which another process can open a copy of some columns of a store';

CREATE FUNCTION plcuda.gstore_release(handle bytea) RETURNS void
  AS 'MODULE_PATHNAME', 'plcuda_gstore_release' LANGUAGE c STRICT;
COMMENT ON FUNCTION plcuda.gstore_release(bytea) IS 'free an export of this connection';

CREATE FUNCTION plcuda.gstore_export_host() RETURNS text
  AS 'MODULE_PATHNAME', 'plcuda_gstore_export_host' LANGUAGE c STABLE;
COMMENT ON FUNCTION plcuda.gstore_export_host()
  IS 'boot ID of the host on which CUDA can open an export; NULL with the CPU device';

CREATE FUNCTION plcuda.gstore_read_image(store reggstore, columns text[] DEFAULT NULL)
  RETURNS TABLE (start bigint, bytes bytea)
  AS 'MODULE_PATHNAME', 'plcuda_gstore_read_image' LANGUAGE c STABLE;
COMMENT ON FUNCTION plcuda.gstore_read_image(reggstore, text[])
  IS 'the bytes that an export would hold, in pieces';

-- Information.

CREATE FUNCTION gstore_fdw_nitems(reggstore) RETURNS bigint
  AS 'MODULE_PATHNAME', 'plcuda_gstore_nitems' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION gstore_fdw_nitems(reggstore) IS 'number of rows in a store';

CREATE FUNCTION gstore_fdw_nattrs(reggstore) RETURNS bigint
  AS 'MODULE_PATHNAME', 'plcuda_gstore_nattrs' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION gstore_fdw_nattrs(reggstore) IS 'number of columns in the image of a store';

CREATE FUNCTION gstore_fdw_rawsize(reggstore) RETURNS bigint
  AS 'MODULE_PATHNAME', 'plcuda_gstore_rawsize' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION gstore_fdw_rawsize(reggstore) IS 'bytes in the image of a store';

CREATE FUNCTION gstore_fdw_format(reggstore) RETURNS text
  AS 'MODULE_PATHNAME', 'plcuda_gstore_format' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION gstore_fdw_format(reggstore) IS 'format of the image of a store';

CREATE FUNCTION plcuda.gstore_show_stores()
  RETURNS TABLE (store reggstore, rows bigint, dead_rows bigint, disk_bytes bigint, loads bigint,
                 evictions bigint, last_refresh timestamptz)
  AS 'MODULE_PATHNAME', 'plcuda_gstore_show_stores' LANGUAGE c;
COMMENT ON FUNCTION plcuda.gstore_show_stores() IS 'internal to gstore_fdw';
CREATE VIEW plcuda.stores AS SELECT * FROM plcuda.gstore_show_stores();
COMMENT ON VIEW plcuda.stores IS 'the gstore_fdw tables of this database';

CREATE FUNCTION plcuda.gstore_show_images()
  RETURNS TABLE (store reggstore, device_type text, device integer, rows bigint, bytes bigint,
                 reference_count integer, last_use timestamptz, exported boolean)
  AS 'MODULE_PATHNAME', 'plcuda_gstore_show_images' LANGUAGE c;
COMMENT ON FUNCTION plcuda.gstore_show_images() IS 'internal to gstore_fdw';
CREATE VIEW plcuda.gstore_images AS SELECT * FROM plcuda.gstore_show_images();
COMMENT ON VIEW plcuda.gstore_images IS 'what the stores of this database have in device memory';

GRANT SELECT ON plcuda.stores, plcuda.gstore_images TO PUBLIC;

