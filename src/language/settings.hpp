// The plcuda.* settings.
#pragma once

#include <cstdint>
#include <string_view>

#include "channel/protocol.hpp"

namespace plcuda::language::settings {

void define();

enum class DeviceChoice { automatic, gpu, cpu };

DeviceChoice device_type();
std::string_view cuda_home();
int device_id();
bool debug();
channel::ManagedMemory managed_memory();
uint32_t idle_timeout_ms();
uint64_t cache_bytes();
uint64_t host_memory_bytes();  // 0 for no limit.

}  // namespace plcuda::language::settings
