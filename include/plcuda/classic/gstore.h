// A gstore_fdw table as a function sees it.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include "plcuda/classic/postgres.h"
#include "plcuda/image.h"

// NOLINTBEGIN(bugprone-reserved-identifier): programs use these names.

struct GstoreIpcHandle {
  cl_uint __vl_len;
  cl_short device_id;
  cl_char format;
  cl_char __padding__;
  cl_long rawsize;
  union {
    CUipcMemHandle d;
    cudaIpcMemHandle_t r;
    char data[64];
  } ipc_mhandle;
};

struct GstoreIpcMapping {
  GstoreIpcHandle h;
  void* map;  // A kern_data_store, in device memory and read-only.
};

__host__ __device__ inline size_t __kds_unpack(cl_ulong units) {
  return units * plcuda::image::unit_bytes;
}

// NOLINTEND(bugprone-reserved-identifier)

#define KERN_DATA_STORE_ATTNAMES(kds) ((NameData*)((kds)->colmeta + (kds)->ncols))
#define KERN_DATA_STORE_HEAD_LENGTH(kds) \
  (sizeof(kern_data_store) + (sizeof(kern_colmeta) + sizeof(NameData)) * (kds)->ncols)

// Null for a NULL, and for a column or row that the table lacks.
__host__ __device__ inline void* kern_get_datum_column(const kern_data_store* kds, cl_uint column,
                                                       cl_uint row) {
  if (column >= kds->ncols || row >= kds->nitems || kds->colmeta[column].va_offset == 0) {
    return nullptr;
  }
  const kern_colmeta& meta = kds->colmeta[column];
  char* const start = (char*)kds + __kds_unpack(meta.va_offset);
  const size_t stride = meta.stride;
  if (stride == 0) {
    const cl_uint offset = reinterpret_cast<const cl_uint*>(start)[row];
    return offset != 0 ? start + __kds_unpack(offset) : nullptr;
  }
  if (meta.null_count != 0 &&
      (meta.attlen > 0 ? att_isnull(row, start + MAXALIGN(stride * kds->nitems))
                       : reinterpret_cast<const cl_uint*>(start)[row] == 0)) {
    return nullptr;
  }
  return start + meta.values_offset + stride * row;
}
