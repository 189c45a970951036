// What the typed interface asks of the worker. Internal, like plcuda/abi.h. The work is done there,
// so that functions need not compile it. These throw an exception that becomes an SQL error.
#pragma once

#include <cstdarg>
#include <cstddef>
#include <cstdint>

namespace plcuda::abi {

struct Element {
  enum class Kind : uint8_t { raw, boolean, signed_integer, unsigned_integer, floating };

  bool operator==(const Element&) const = default;

  Kind kind;
  uint32_t size;
};

// How an SQL type is laid out, and so which C++ type stands for it.
enum class Form : uint8_t {
  scalar,
  fixed,   // By reference, and of one length.
  opaque,  // Of variable length, and none of the following.
  array,   // Of scalars or fixed values.
  vector,  // pgvector's vector and halfvec.
  bytes,
  text,
  bits,
  strings,  // An array of text or bytes.
  table,
  row_mask,
  bit_strings,  // An array of bits, as an argument.
};

// The part of the worker's record of an array that inline code reads.
struct ArrayState {
  void* host;
  uint64_t open_to;  // The serial of the handle that may use `host` without asking.
};

struct Array {
  ArrayState* state = nullptr;
  uint64_t serial = 0;  // Tells a handle that has outlived its call.
  size_t height = 0;
  size_t width = 0;
  bool is_null = true;
  bool is_column_major = false;
};

// A list of strings, by its serial. 0 is NULL.
using Strings = uint64_t;

struct Chars {
  const char* data;  // Null for a NULL.
  size_t size;
};

struct Value {
  enum class Kind : uint8_t { null, word, pointer, chars, array, strings };

  Kind kind = Kind::null;
  uint64_t word = 0;  // Also the number of chars, or of an array's bits.
  const void* pointer = nullptr;
  Array array{};
};

struct OutputType {
  const char* name;
  Form form;
  uint32_t element_oid;
  uint32_t length;  // Of a scalar or fixed value.
  bool is_column_major;
  bool is_set;
};

struct ColumnRequest {
  enum class Reading : uint8_t { column, numbers, matrix, arrays, strings };

  Reading reading;
  Element element;
  bool allows_nulls;
};

// In device memory.
struct Column {
  const void* values;
  const void* presence;  // A bitmap for scalars, and else an offset a row. Null without NULLs.
  size_t rows;
  size_t width;
  size_t stride;         // In elements. With one, `values` leads to the elements of row 0.
  uint32_t header_size;  // Of each value, where there is a stride.
  uint32_t type;
  Form form;
};

struct ColumnFacts {
  uint32_t type;
  const char* type_name;
  size_t null_count;
};

struct ErrorFields {
  const char* sqlstate;
  const char* detail;
  const char* hint;
};

struct RowMask {
  const uint32_t* words = nullptr;
  size_t rows = 0;
  size_t accepted_rows = 0;
  bool is_null = true;
};

}  // namespace plcuda::abi

// A function that imports a name with "plcuda_gpu_" gets the GPU opened for it.
#pragma GCC visibility push(default)
extern "C" {

void plcuda_use_column_major();

void plcuda_require_value(int argument, const char* name);
void plcuda_register_variable(int argument, const void* variable);
bool plcuda_variable_is_null(const void* variable);

void plcuda_array_of_argument(plcuda::abi::Array* array, int argument, const char* name,
                              plcuda::abi::Form form, uint32_t element_size, bool is_column_major);
void plcuda_array_create(plcuda::abi::Array* array, size_t height, size_t width,
                         uint32_t element_size);
void plcuda_array_mask(plcuda::abi::Array* mask, const plcuda::abi::Array* array);
[[noreturn]] void plcuda_array_refuse_null(const plcuda::abi::Array* array);
[[noreturn]] void plcuda_array_refuse_place(const plcuda::abi::Array* array, size_t row,
                                            size_t column);
void* plcuda_array_element(const plcuda::abi::Array* array, size_t index);
void* plcuda_array_on_host(const plcuda::abi::Array* array, bool allows_nulls);
void* plcuda_gpu_array(const plcuda::abi::Array* array, bool allows_nulls);
bool plcuda_array_has_nulls(const plcuda::abi::Array* array);
bool plcuda_array_is_null_at(const plcuda::abi::Array* array, size_t index);

// Copies that end in a zero byte, and last as long as the call.
const char* plcuda_chars_copy(const char* data, size_t size);
__attribute__((format(printf, 1, 0))) plcuda::abi::Chars plcuda_chars_format(const char* format,
                                                                             va_list arguments);

plcuda::abi::Strings plcuda_strings_of_argument(int argument, const char* name);
plcuda::abi::Strings plcuda_strings_create(size_t size);
bool plcuda_strings_are_null(plcuda::abi::Strings list);
size_t plcuda_strings_size(plcuda::abi::Strings list);
plcuda::abi::Chars plcuda_strings_get(plcuda::abi::Strings list, size_t index, bool allows_null);
void plcuda_strings_set(plcuda::abi::Strings list, size_t index, plcuda::abi::Chars value);
void plcuda_strings_append(plcuda::abi::Strings list, plcuda::abi::Chars value);

bool plcuda_table_is_null(int argument);
size_t plcuda_table_rows(int argument, const char* name);
bool plcuda_table_has_column(int argument, const char* name, plcuda::abi::Chars column,
                             const plcuda::abi::ColumnRequest* request);
plcuda::abi::ColumnFacts plcuda_table_facts(int argument, const char* name,
                                            plcuda::abi::Chars column);
void plcuda_table_column(plcuda::abi::Column* found, int argument, const char* name,
                         plcuda::abi::Chars column, plcuda::abi::ColumnRequest request);

void plcuda_add_output(const plcuda::abi::OutputType* type, const plcuda::abi::Value* value);

[[noreturn]] __attribute__((format(printf, 1, 0))) void plcuda_raise(
    const char* format, va_list arguments, const plcuda::abi::ErrorFields* fields);
__attribute__((format(printf, 1, 0))) void plcuda_notice(const char* format, va_list arguments,
                                                         bool is_warning);
// `signature` is that of a function whose template argument is the status's type.
void plcuda_check(int status, const char* signature, const char* what, const char* file, int line);
void plcuda_progress(int64_t done, int64_t total);
bool plcuda_interrupted();

void* plcuda_gpu_allocate(size_t count, size_t element_size);
// Waits for the device, if the function has work that the default stream would not wait for.
void plcuda_gpu_join_streams();
void* plcuda_gpu_cublas();
void plcuda_gpu_row_mask(plcuda::abi::RowMask* mask, int argument);
}
#pragma GCC visibility pop
