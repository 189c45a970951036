#pragma once

#include <cstdint>

namespace plcuda::channel {

// A GPU's number, or below zero for a CPU device.
using DeviceId = int32_t;

constexpr DeviceId cpu_device(int number) { return -1 - number; }
constexpr bool is_cpu(DeviceId device) { return device < 0; }

// Among those of its type.
constexpr int number_of(DeviceId device) { return is_cpu(device) ? -1 - device : device; }
constexpr const char* type_of(DeviceId device) { return is_cpu(device) ? "cpu" : "gpu"; }

// The devices that a call can choose from.
struct DeviceRange {
  DeviceId at(int number) const { return are_cpus ? cpu_device(number) : number; }
  bool holds(DeviceId device) const {
    return is_cpu(device) == are_cpus && number_of(device) < count;
  }

  bool are_cpus = false;
  int count = 1;
};

}  // namespace plcuda::channel
