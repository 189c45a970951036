// plcuda.diagnose. Each check returns what it found, or throws what is wrong and how to mend it.
#include "base/child_process.hpp"
#include "base/machine.hpp"
#include "base/text.hpp"
#include "handler/invocation.hpp"
#include "pg/descriptor_quota.hpp"
#include "pg/latch_waiter.hpp"
#include "pg/result_rows.hpp"
#include "settings/device.hpp"
#include "settings/settings.hpp"

namespace plcuda::monitoring {
namespace {

constexpr int oldest_cuda = 12;
constexpr int oldest_gcc = 12;

constexpr std::string_view test_program = R"(
#plcuda_decl
__global__ void square(int* values) { values[threadIdx.x] = threadIdx.x * threadIdx.x; }
#plcuda_begin
int *on_device, values[32];
plcuda::check(cudaMalloc(&on_device, sizeof values));
square<<<1, 32>>>(on_device);
plcuda::check(cudaMemcpy(values, on_device, sizeof values, cudaMemcpyDeviceToHost));
for (int i = 0; i < 32; i++) {
  if (values[i] != i * i) plcuda::error("the test kernel gave a wrong answer");
}
#plcuda_end
)";

Error faulty(std::string_view message, std::string_view hint) {
  return Error(sqlstate::object_not_in_prerequisite_state, "{}", message).hint("{}", hint);
}

// What follows `marker` in the program's output, as far as it is a version number.
std::string version_of(const Path& program, const char* option, std::string_view marker, int oldest,
                       std::string_view cure) {
  const pg::DescriptorQuota descriptors(pg::descriptors_for_a_child);
  const CommandResult result =
      run_command({{program, option}, inherited_environment()}, pg::latch_waiter());
  const size_t found = result.output.find(marker);
  if (!result.status.succeeded() || found == std::string::npos) {
    throw faulty(fmt::format("\"{}\" does not work", program.native()), cure)
        .detail("It {}: {}", result.status.describe(), trim(result.output));
  }
  std::string version = result.output.substr(found + marker.size());
  version = version.substr(0, version.find_first_not_of("0123456789."));
  if (std::atoi(version.c_str()) < oldest) {
    throw faulty(fmt::format("\"{}\" is version {}, which is too old", program.native(), version),
                 cure);
  }
  return version;
}

std::string check_driver() {
  if (!compiler::has_nvidia_gpu()) {
    throw faulty("no NVIDIA GPU found",
                 "Give the machine or its container a GPU and NVIDIA's driver, or set "
                 "plcuda.device_type to \"cpu\".");
  }
  const std::vector<compiler::Gpu> gpus = settings::gpus();
  std::string names;
  for (const compiler::Gpu& gpu : gpus) {
    add_item(names, gpu.name);
  }
  return fmt::format("{}, with {}", gpus.front().driver, names);
}

std::string check_toolkit() {
  const auto toolkit = compiler::Toolkit::locate(settings::cuda_home());
  const std::string version =
      version_of(toolkit.nvcc(), "--version", "release ", oldest_cuda,
                 "Install CUDA 12 or later, and set plcuda.cuda_home to its directory.");
  toolkit.find_nvrtc();
  return fmt::format("CUDA {} in {}", version, toolkit.home.native());
}

std::string check_compiler() {
  const Path compiler = compiler::find_host_compiler();
  return fmt::format("g++ {} at {}",
                     version_of(compiler, "-dumpfullversion", "", oldest_gcc,
                                "Install g++ 12 or later, first on the server's PATH."),
                     compiler.native());
}

std::string check_kernel() {
  settings::require_enabled();
  const language::Procedure procedure{std::string(test_program)};
  FmgrInfo info{};
  info.fn_mcxt = CurrentMemoryContext;
  FunctionCallInfoBaseData call{};
  call.flinfo = &info;
  channel::CallTimes times;
  handler::invoke(procedure, procedure.as_is, &call, times);
  const bool is_on_cpu = settings::chosen_device_type() == compiler::DeviceType::cpu;
  return fmt::format("ran on the {}", is_on_cpu ? "CPU device" : "GPU");
}

struct Check {
  const char* component;
  std::string (*run)();
  bool is_for_gpu;
};

constexpr Check checks[] = {{"driver", check_driver, true},
                            {"toolkit", check_toolkit, true},
                            {"compiler", check_compiler, false},
                            {"kernel", check_kernel, false}};

Datum diagnose(FunctionCallInfo fcinfo) {
  pg::ResultRows rows(fcinfo);
  for (const Check& check : checks) {
    bool is_ok = true;
    bool matters = true;
    std::string finding;
    std::string cure;
    try {
      finding = check.run();
    } catch (const Error& error) {
      is_ok = false;
      matters = !check.is_for_gpu || settings::device_type() != settings::DeviceChoice::cpu;
      finding = error.message() + (error.detail().empty() ? "" : ". ") + error.detail();
      cure = !error.hint().empty()
                 ? error.hint()
                 : "Mend any other component first. The server's log may say more.";
    }
    rows.add({pg::text_or_null(check.component),
              matters ? std::optional(BoolGetDatum(is_ok)) : std::nullopt,
              pg::text_or_null(finding), pg::text_or_null(cure)});
  }
  return 0;
}

}  // namespace

PLCUDA_EXPORT_FUNCTION(plcuda_diagnose, diagnose)

}  // namespace plcuda::monitoring
