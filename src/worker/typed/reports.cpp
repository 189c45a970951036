// plcuda::error, notice, warning, check, progress and interrupted.
#include <cstdio>

#include "base/text.hpp"
#include "channel/output_lines.hpp"
#include "worker/cpu_device.hpp"
#include "worker/gpu.hpp"
#include "worker/running_call.hpp"
#include "worker/typed/arrays.hpp"
#include "worker/typed/strings.hpp"

namespace plcuda::worker::typed {
namespace {

struct Library {
  std::string_view status_type;
  std::string_view name;
  int out_of_memory;
  const char* status_namer;  // A function of the library, if it has one.
};

// The driver's type comes first, since its name starts with the runtime's.
constexpr Library libraries[] = {
    {"cudaError_enum", "CUDA driver", 2, nullptr},
    {"cublasStatus", "cuBLAS", 3, "cublasGetStatusName"},
    {"cudnnStatus", "cuDNN", 0, "cudnnGetErrorString"},
    {"cufftResult", "cuFFT", 2, nullptr},
    {"curandStatus", "cuRAND", 102, nullptr},
    {"cusolverStatus", "cuSOLVER", 2, nullptr},
    {"cusparseStatus", "cuSPARSE", 2, "cusparseGetErrorName"},
    {"ncclResult", "NCCL", 0, "ncclGetErrorString"},
};

// A program can have a library's statuses from its header alone.
std::string describe(const Library& library, int status) {
  try {
    if (library.status_namer != nullptr) {
      return LibraryFunction<const char*(int)>(library.status_namer)(status);
    }
  } catch (const Error&) {
  }
  return fmt::format("{} status {}", library.name, status);
}

Error status_error(int status, std::string_view signature, const char* what) {
  const auto failed = [what](std::string_view library) {
    return what != nullptr ? fmt::format("{} failed", what)
                           : fmt::format("{} call failed", library);
  };
  for (const Library& library : libraries) {
    if (contains(signature, library.status_type)) {
      return {status == library.out_of_memory ? sqlstate::out_of_memory
                                              : sqlstate::external_routine_exception,
              "{}: {}", failed(library.name), describe(library, status)};
    }
  }
  if (contains(signature, "cudaError")) {
    return gpu::error(failed("CUDA"), status);
  }
  return {sqlstate::external_routine_exception, "{}: status {}", failed("library"), status};
}

// The classes 00, 01 and 02 are those of success, warnings and no data.
Error error_with(const abi::ErrorFields& fields, std::string_view message) {
  const auto or_empty = [](const char* text) { return std::string_view(text ? text : ""); };
  const std::string_view code = or_empty(fields.sqlstate);
  SqlState state{};
  if (code.size() != state.size() - 1 || starts_with_any(code, {"00", "01", "02"}) ||
      code.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") != std::string_view::npos) {
    return Error(sqlstate::external_routine_exception, "{}", message)
        .detail("It was raised with \"{}\", which is not the SQLSTATE of an error.", code);
  }
  code.copy(state.data(), code.size());
  return Error(state, "{}", message)
      .detail("{}", or_empty(fields.detail))
      .hint("{}", or_empty(fields.hint));
}

// g++ lets a kernel call these, and nothing can be thrown out of one.
[[noreturn]] void raise(Error&& error) {
  cpu_device::fail_if_in_kernel(error);
  throw std::move(error);
}

}  // namespace
}  // namespace plcuda::worker::typed

using namespace plcuda;
using namespace plcuda::worker;

void plcuda_raise(const char* format, va_list arguments, const plcuda::abi::ErrorFields* fields) {
  const std::string message(trim(typed::strings::formatted(format, arguments)));
  typed::raise(fields != nullptr ? typed::error_with(*fields, message)
                                 : Error(sqlstate::external_routine_exception, "{}", message));
}

void plcuda_notice(const char* format, va_list arguments, bool is_warning) {
  const std::string text =
      channel::as_output(typed::strings::formatted(format, arguments), is_warning);
  std::fwrite(text.data(), 1, text.size(), stdout);
}

void plcuda_check(int status, const char* signature, const char* what, const char* file, int line) {
  if (status != 0) {
    Error error = typed::status_error(status, signature, what);
    const bool is_in_program = file != nullptr && !contains(file, "include/plcuda/");
    typed::raise(is_in_program ? std::move(error).detail("Raised at line {} of {}.", line, file)
                               : std::move(error));
  }
  // What was checked may be a library's launch.
  typed::arrays::return_to_device();
}

void plcuda_progress(int64_t done, int64_t total) {
  running_call::backend().show_progress({done, total});
}

bool plcuda_interrupted() { return running_call::backend().is_interrupted(); }
