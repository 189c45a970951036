// g++ puts these calls into a debug build for its sanitizers, whose own libraries are left out.
#include <cstring>

#include "device/access_checks.hpp"
#include "device/core.hpp"
#include "device/faults.hpp"

using namespace plcuda;
using namespace plcuda::device;
using access_checks::check;

namespace {

// As in UndefinedBehaviorSanitizer's interface.
struct SourceLocation {
  const char* file;
  uint32_t line;
  uint32_t column;
};

struct Type {
  uint16_t kind;
  uint16_t info;  // For an integer: twice the logarithm of its bits, and one if it is signed.
  char name[1];
};

struct BadIndex {
  SourceLocation location;
  const Type* array;
  const Type* index;
};

struct BadPointer {
  SourceLocation location;
  const Type* type;
  unsigned char log_alignment;
};

int64_t value_of(const Type& type, uint64_t bits) {
  const unsigned unused = 64 - std::min(64U, 1U << (type.info >> 1));
  return (type.info & 1) != 0 ? static_cast<int64_t>(bits << unused) >> unused
                              : static_cast<int64_t>(bits);
}

void refuse_in_kernel(std::string_view operation, std::string_view alternatives) {
  if (Core::current() != nullptr) {
    faults::fail(Error(sqlstate::external_routine_exception, "{}", operation)
                     .hint("Its result differs between a CPU and a GPU. That of {} does not.",
                           alternatives));
  }
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the names are the compiler's and the linker's.
#pragma GCC visibility push(default)
extern "C" {

#define PLCUDA_CHECKS_FOR(size)                                                          \
  void __asan_load##size##_noabort(uintptr_t address) { check({address, size, false}); } \
  void __asan_store##size##_noabort(uintptr_t address) { check({address, size, true}); }

PLCUDA_CHECKS_FOR(1)
PLCUDA_CHECKS_FOR(2)
PLCUDA_CHECKS_FOR(4)
PLCUDA_CHECKS_FOR(8)
PLCUDA_CHECKS_FOR(16)

void __asan_loadN_noabort(uintptr_t address, size_t size) { check({address, size, false}); }
void __asan_storeN_noabort(uintptr_t address, size_t size) { check({address, size, true}); }
void __asan_handle_no_return() {}
void __asan_before_dynamic_init(const char* /*module*/) {}
void __asan_after_dynamic_init() {}

void* __wrap_memmove(void* target, const void* source, size_t size) {
  check({number_of(source), size, false});
  check({number_of(target), size, true});
  return std::memmove(target, source, size);
}

void* __wrap_memcpy(void* target, const void* source, size_t size) {
  return __wrap_memmove(target, source, size);
}

void* __wrap_memset(void* target, int value, size_t size) {
  check({number_of(target), size, true});
  return std::memset(target, value, size);
}

// Shared, local and __device__ arrays lie side by side, so only their types show their bounds.
void __ubsan_handle_out_of_bounds(const BadIndex* what, uint64_t index) {
  if (Core::current() != nullptr) {
    faults::fail(Error(sqlstate::external_routine_exception, "out-of-bounds index {}",
                       value_of(*what->index, index))
                     .detail("The array's type is {}.", &what->array->name[0]));
  }
}

// C++ leaves these two undefined. A GPU clamps the result, and a CPU does not.
void __ubsan_handle_shift_out_of_bounds(const void* /*what*/, uint64_t /*value*/, uint64_t /*by*/) {
  refuse_in_kernel("a shift by a negative count, or by the width of its type or more",
                   "__funnelshift_lc and __funnelshift_rc");
}

void __ubsan_handle_float_cast_overflow(const void* /*what*/, uint64_t /*value*/) {
  refuse_in_kernel("a cast of a floating-point value that its integer type cannot hold",
                   "__float2int_rz and its kin");
}

void __ubsan_handle_type_mismatch_v1(const BadPointer* what, uintptr_t address) {
  if (Core::current() != nullptr) {
    faults::fail(Error(sqlstate::external_routine_exception, "misaligned address {:#x}", address)
                     .detail("The type {} needs a multiple of {}.", &what->type->name[0],
                             size_t{1} << what->log_alignment));
  }
}
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier)
