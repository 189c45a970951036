// The plcuda.* settings.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "channel/dispatcher_protocol.hpp"

namespace plcuda::settings {

void define();

enum class DeviceChoice { automatic, gpu, cpu };

bool is_enabled();
void require_enabled();
channel::dispatcher::Policy policy();

DeviceChoice device_type();
std::string_view cuda_home();
std::string_view include_path();  // Directories, with colons between.
std::string_view library_path();  // Likewise.
std::optional<int> device_id();
int cpu_devices();
bool debug();
channel::ManagedMemory managed_memory();
uint32_t idle_timeout_ms();
bool is_pushdown_enabled();
int64_t pushdown_min_rows();
uint64_t cache_bytes();
uint64_t call_memory_bytes();                   // 0 for no limit.
uint64_t host_memory_bytes();                   // 0 for no limit.
std::optional<uint64_t> gstore_memory_bytes();  // Empty for the device's default.

}  // namespace plcuda::settings
