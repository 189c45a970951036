#include "worker/gpu_list.hpp"

#include <fmt/core.h>

#include "driver/driver.hpp"

namespace plcuda::worker {
namespace {

void check(driver::Status status) { driver::check(status, "list the GPUs"); }

int attribute_of(int device, int attribute) {
  int value = 0;
  check(driver::device_attribute(&value, attribute, device));
  return value;
}

bool reaches_a_peer(int device, int count) {
  int reaches = 0;
  for (int peer = 0; peer < count && reaches == 0; ++peer) {
    if (peer != device) {
      check(driver::can_access_peer(&reaches, device, peer));
    }
  }
  return reaches != 0;
}

}  // namespace

void print_gpu_list() {
  int count = 0;
  int version = 0;
  check(driver::initialize(0));
  check(driver::device_count(&count));
  check(driver::version(&version));
  for (int device = 0; device < count; ++device) {
    char name[256] = {};
    size_t memory = 0;
    check(driver::device_name(name, sizeof name - 1, device));
    check(driver::total_memory(&memory, device));
    fmt::print("\ngpu\t{}\t{}\t{}.{}\t{}.{}\t{:d}\t{:d}\n", name, memory,
               attribute_of(device, driver::attribute_major),
               attribute_of(device, driver::attribute_minor), version / 1000, version % 1000 / 10,
               reaches_a_peer(device, count), attribute_of(device, driver::attribute_rdma) != 0);
  }
}

}  // namespace plcuda::worker
