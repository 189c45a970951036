#include "settings/settings.hpp"

#include <climits>

#include "base/machine.hpp"
#include "base/text.hpp"
#include "pg/init_process.hpp"

extern "C" {
#include <utils/guc.h>
#include <utils/timestamp.h>
}

namespace plcuda::settings {
namespace {

using channel::ManagedMemory;

constexpr int any_device = -1;
constexpr int most_cpu_devices = 16;
constexpr int half_of_memory = -1;
constexpr int share_of_device = -1;

int device_type_value = static_cast<int>(DeviceChoice::automatic);
char* cuda_home_value = nullptr;
char* include_path_value = nullptr;
char* library_path_value = nullptr;
bool enabled_value = true;
int max_workers_value = 8;
int device_id_value = any_device;
int cpu_devices_value = 1;
int memory_limit_value = 0;
bool debug_value = false;
int managed_memory_value = static_cast<int>(ManagedMemory::requested);
int idle_timeout_value = 60'000;
int cache_size_value = 256 * 1024;
int host_memory_limit_value = half_of_memory;
int gstore_memory_limit_value = share_of_device;
bool enable_pushdown_value = true;
int pushdown_min_rows_value = 100'000;

const config_enum_entry device_type_names[] = {
    {"auto", static_cast<int>(DeviceChoice::automatic), false},
    {"gpu", static_cast<int>(DeviceChoice::gpu), false},
    {"cpu", static_cast<int>(DeviceChoice::cpu), false},
    {nullptr, 0, false},
};

const config_enum_entry managed_memory_names[] = {
    {"never", static_cast<int>(ManagedMemory::never), false},
    {"requested", static_cast<int>(ManagedMemory::requested), false},
    {"always", static_cast<int>(ManagedMemory::always), false},
    {nullptr, 0, false},
};

bool check_cuda_home(char** value, void** /*extra*/, GucSource /*source*/) {
  if (**value == '\0' || is_absolute_path(*value)) {
    return true;
  }
  GUC_check_errdetail("It must be an absolute path, or empty.");
  return false;
}

bool check_search_path(char** value, void** /*extra*/, GucSource /*source*/) {
  const std::string_view path = *value;
  bool is_valid = path.empty() || (path.starts_with('/') && !contains(path, "\n"));
  for (size_t i = 0; i < path.size(); ++i) {
    is_valid = is_valid && (path[i] != ':' || path.substr(i).starts_with(":/"));
  }
  if (!is_valid) {
    GUC_check_errdetail("It must be absolute paths with colons between, or empty.");
  }
  return is_valid;
}

void define_search_path(const char* name, const char* description, char*& value) {
  DefineCustomStringVariable(name, description, "Absolute paths, with colons between.", &value, "",
                             PGC_SUSET, 0, check_search_path, nullptr, nullptr);
}

void define_integer(const char* name, const char* description, const char* more, int& value,
                    int least, int unit) {
  DefineCustomIntVariable(name, description, more, &value, value, least, INT_MAX, PGC_SUSET, unit,
                          nullptr, nullptr, nullptr);
}

void define_for_planner() {
  DefineCustomBoolVariable("plcuda.enable_pushdown", "Lets queries on stores run on the device.",
                           nullptr, &enable_pushdown_value, enable_pushdown_value, PGC_USERSET,
                           GUC_EXPLAIN, nullptr, nullptr, nullptr);
  DefineCustomIntVariable("plcuda.pushdown_min_rows",
                          "Fewest rows of a store whose queries run on the device.", nullptr,
                          &pushdown_min_rows_value, pushdown_min_rows_value, 0, INT_MAX,
                          PGC_USERSET, GUC_EXPLAIN, nullptr, nullptr, nullptr);
}

}  // namespace

// All but the planner's choose what runs, where, or within which limits, so they are for
// superusers.
void define() {
  define_for_planner();
  DefineCustomBoolVariable("plcuda.enabled", "Allows PL/CUDA to run.",
                           "Turning it off ends every process that uses a GPU.", &enabled_value,
                           enabled_value, PGC_SIGHUP, 0, nullptr, nullptr, nullptr);
  DefineCustomIntVariable("plcuda.max_workers", "Most private workers in the whole server.",
                          nullptr, &max_workers_value, max_workers_value, 1,
                          channel::dispatcher::most_private_workers, PGC_SIGHUP, 0, nullptr,
                          nullptr, nullptr);
  DefineCustomEnumVariable("plcuda.device_type", "What kernels run on.",
                           "auto takes the CPU only where the machine has no NVIDIA GPU.",
                           &device_type_value, device_type_value, device_type_names, PGC_SUSET, 0,
                           nullptr, nullptr, nullptr);
  DefineCustomStringVariable("plcuda.cuda_home", "Directory of the CUDA toolkit.",
                             "If empty, the usual places are searched.", &cuda_home_value, "",
                             PGC_SUSET, 0, check_cuda_home, nullptr, nullptr);
  define_search_path("plcuda.include_path", "Directories of headers for functions.",
                     include_path_value);
  define_search_path("plcuda.library_path", "Directories of libraries for functions.",
                     library_path_value);
  define_integer("plcuda.device_id", "Number of the GPU that functions run on.",
                 "-1 chooses one for each call.", device_id_value, any_device, 0);
  DefineCustomIntVariable("plcuda.cpu_devices", "Number of CPU devices.",
                          "More than one simulates a machine with several GPUs.",
                          &cpu_devices_value, cpu_devices_value, 1, most_cpu_devices, PGC_SUSET, 0,
                          nullptr, nullptr, nullptr);
  define_integer("plcuda.memory_limit", "Device memory that one call can allocate.",
                 "0 means no limit.", memory_limit_value, 0, GUC_UNIT_KB);
  DefineCustomBoolVariable("plcuda.debug",
                           "Builds functions for debugging, and keeps their source.", nullptr,
                           &debug_value, debug_value, PGC_SUSET, 0, nullptr, nullptr, nullptr);
  DefineCustomEnumVariable("plcuda.managed_memory", "When CUDA managed memory is used.", nullptr,
                           &managed_memory_value, managed_memory_value, managed_memory_names,
                           PGC_SUSET, 0, nullptr, nullptr, nullptr);
  define_integer("plcuda.idle_timeout", "Time after its last call at which a worker exits.",
                 "0 keeps it for the life of the connection.", idle_timeout_value, 0, GUC_UNIT_MS);
  define_integer("plcuda.cache_size", "Disk space for compiled functions.", nullptr,
                 cache_size_value, 0, GUC_UNIT_KB);
  define_integer("plcuda.host_memory_limit", "Host memory that a worker can allocate.",
                 "-1 means half of the machine's memory, and 0 no limit.", host_memory_limit_value,
                 half_of_memory, GUC_UNIT_KB);
  define_integer("plcuda.gstore_memory_limit", "Memory for the images of stores, on each device.",
                 "-1 means three quarters of a GPU, or a quarter of the machine's memory on the "
                 "CPU device, and 0 no limit.",
                 gstore_memory_limit_value, share_of_device, GUC_UNIT_KB);
  MarkGUCPrefixReserved("plcuda");
}

bool is_enabled() { return enabled_value; }

void require_enabled() {
  pg::require_init_process();
  if (!enabled_value) {
    throw channel::dispatcher::disabled();
  }
}

channel::dispatcher::Policy policy() {
  return {.read_at = PgReloadTime,
          .max_workers = static_cast<uint32_t>(max_workers_value),
          .is_enabled = enabled_value};
}

std::optional<int> device_id() {
  return device_id_value != any_device ? std::optional(device_id_value) : std::nullopt;
}

DeviceChoice device_type() { return static_cast<DeviceChoice>(device_type_value); }
std::string_view cuda_home() { return cuda_home_value; }
std::string_view include_path() { return include_path_value; }
std::string_view library_path() { return library_path_value; }
int cpu_devices() { return cpu_devices_value; }
uint64_t call_memory_bytes() { return static_cast<uint64_t>(memory_limit_value) << 10; }
bool debug() { return debug_value; }
ManagedMemory managed_memory() { return static_cast<ManagedMemory>(managed_memory_value); }
uint32_t idle_timeout_ms() { return idle_timeout_value; }
bool is_pushdown_enabled() { return enable_pushdown_value; }
int64_t pushdown_min_rows() { return pushdown_min_rows_value; }
uint64_t cache_bytes() { return static_cast<uint64_t>(cache_size_value) << 10; }

uint64_t host_memory_bytes() {
  static const uint64_t automatic = usable_memory() / 2;
  return host_memory_limit_value == half_of_memory
             ? automatic
             : static_cast<uint64_t>(host_memory_limit_value) << 10;
}

std::optional<uint64_t> gstore_memory_bytes() {
  if (gstore_memory_limit_value == share_of_device) {
    return std::nullopt;
  }
  return gstore_memory_limit_value == 0 ? UINT64_MAX
                                        : static_cast<uint64_t>(gstore_memory_limit_value) << 10;
}

}  // namespace plcuda::settings
