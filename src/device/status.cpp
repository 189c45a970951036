#include "device/status.hpp"

#include <algorithm>
#include <utility>

#include "device/core.hpp"

namespace {

struct Description {
  cudaError_t status;
  const char* name;
  const char* text;
};

#define PLCUDA_DESCRIPTION(name, number, text) {name, #name, text},
constexpr Description descriptions[] = {PLCUDA_CPU_ERRORS(PLCUDA_DESCRIPTION)};

Description describe(cudaError_t status) {
  const auto* const found = std::find_if(std::begin(descriptions), std::end(descriptions),
                                         [=](const auto& each) { return each.status == status; });
  constexpr const char* unknown = "unrecognized error code";
  return found != std::end(descriptions) ? *found : Description{status, unknown, unknown};
}

// A kernel's is apart from that of the host thread that runs it.
cudaError_t& last_error() {
  thread_local cudaError_t hosts = cudaSuccess;
  plcuda::device::Core* const core = plcuda::device::Core::current();
  return core != nullptr ? core->last_error() : hosts;
}

}  // namespace

cudaError_t plcuda_cpu_refuse(cudaError_t status) { return last_error() = status; }

cudaError_t cudaGetLastError() { return std::exchange(last_error(), cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error(); }
const char* cudaGetErrorName(cudaError_t status) { return describe(status).name; }
const char* cudaGetErrorString(cudaError_t status) { return describe(status).text; }
