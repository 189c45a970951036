// The ways in which a function ends its call early: EEXIT, CUEXIT, assert and exit.
#include <cstdarg>
#include <cstdio>

#include "base/text.hpp"
#include "worker/gpu.hpp"
#include "worker/intercept.hpp"
#include "worker/running_call.hpp"

namespace plcuda::worker {
namespace {

Error raised_at(Error&& error, const char* file, unsigned line) {
  return std::move(error).detail("Raised at line {} of {}.", line, file);
}

Error user_error(const char* file, int line, cuda::Status status, std::string_view text) {
  return raised_at(status != cuda::success
                       ? gpu::error(text, status)
                       : Error(sqlstate::external_routine_exception, "{}", text),
                   file, line);
}

Error assertion_error(const char* condition, const char* file, unsigned line) {
  return raised_at(Error(sqlstate::assert_failure, "assertion failed: {}", condition), file, line);
}

Error device_function_on_host() {
  return Error(sqlstate::external_routine_exception, "host code called a device function")
      .hint("Look for a __host__ __device__ or STATIC_INLINE template that uses one.");
}

}  // namespace

// See plcuda/classic/call.h.
PLCUDA_INTERCEPT(void, exit, int status) {
  if (status == abi::null_exit_status) {
    running_call::fail(device_function_on_host());
  }
  running_call::exit_with(status);
}

PLCUDA_INTERCEPT(void, quick_exit, int status) { running_call::exit_with(status); }
PLCUDA_INTERCEPT(void, _exit, int status) { running_call::exit_with(status); }
PLCUDA_INTERCEPT(void, _Exit, int status) { running_call::exit_with(status); }

PLCUDA_INTERCEPT(void, __assert_fail, const char* condition, const char* file, unsigned line,
                 const char* /*function*/) {
  running_call::fail(assertion_error(condition, file, line));
}

// What atexit calls. The handlers run when their module is unloaded.
PLCUDA_INTERCEPT(int, __cxa_atexit, void (*handler)(void*), void* argument, void* module) {
  running_call::unload_module();
  return PLCUDA_ORIGINAL(__cxa_atexit)(handler, argument, module);
}

}  // namespace plcuda::worker

void plcuda_exit(int status) { plcuda::worker::running_call::exit_with(status); }

void plcuda_fail(const char* file, int line, int cuda_status, const char* format, ...) {
  char text[1024];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  plcuda::worker::running_call::fail(
      plcuda::worker::user_error(file, line, cuda_status, plcuda::trim(text)));
}
