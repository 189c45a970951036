// plcuda.devices.
#include "base/machine.hpp"
#include "pg/result_rows.hpp"
#include "settings/device.hpp"
#include "settings/settings.hpp"

namespace plcuda::monitoring {
namespace {

Datum show_devices(FunctionCallInfo fcinfo) {
  pg::ResultRows rows(fcinfo);
  if (settings::chosen_device_type() == compiler::DeviceType::cpu) {
    const uint64_t limit = settings::host_memory_bytes();
    const uint64_t memory = limit != 0 ? std::min(limit, usable_memory()) : usable_memory();
    for (int number = 0; number < settings::cpu_devices(); ++number) {
      rows.add({pg::text_or_null("cpu"),
                Int32GetDatum(number),
                pg::text_or_null("plcuda CPU device"),
                UInt64GetDatum(memory),
                {},
                {},
                BoolGetDatum(false),
                BoolGetDatum(false)});
    }
    return 0;
  }
  int number = 0;
  for (const compiler::Gpu& gpu : settings::gpus()) {
    rows.add({pg::text_or_null("gpu"), Int32GetDatum(number++), pg::text_or_null(gpu.name),
              UInt64GetDatum(gpu.memory_bytes), pg::text_or_null(gpu.compute_capability),
              pg::text_or_null(gpu.driver), BoolGetDatum(gpu.has_peer_access),
              BoolGetDatum(gpu.has_rdma)});
  }
  return 0;
}

}  // namespace

PLCUDA_EXPORT_FUNCTION(plcuda_show_devices, show_devices)

}  // namespace plcuda::monitoring
