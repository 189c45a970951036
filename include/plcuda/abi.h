// How a compiled function and the worker call each other. Internal: programs use the macros built
// on it, and are recompiled whenever it changes.
#pragma once

#include <cstdint>

namespace plcuda::abi {

inline constexpr int max_arguments = 100;  // PostgreSQL's FUNC_MAX_ARGS
inline constexpr int null_exit_status = 1;

// A value of any argument or result type, in the first bytes of a word.
struct Call {
  const uint64_t* arguments;
  uint64_t result;
  bool result_is_null;
};

using EntryPoint = void(Call*);

template <class T>
T from_word(const uint64_t& word) {
  T value;
  __builtin_memcpy(&value, &word, sizeof value);
  return value;
}

template <class T>
uint64_t to_word(T value) {
  uint64_t word = 0;
  __builtin_memcpy(&word, &value, sizeof(T));
  return word;
}

}  // namespace plcuda::abi

#pragma GCC visibility push(default)
extern "C" {

// Defined by the function's generated source.
void plcuda_entry(plcuda::abi::Call* call);

// Defined by the worker.
bool plcuda_argument_is_null(long index);
void plcuda_note_error_check(const char* file);
[[noreturn]] void plcuda_exit(int status);
[[noreturn]] void plcuda_fail(const char* file, int line, int cuda_status, const char* format, ...)
    __attribute__((format(printf, 4, 5)));
}
#pragma GCC visibility pop
