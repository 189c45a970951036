#pragma once

namespace plcuda::device::launches {

void begin_call();

}  // namespace plcuda::device::launches
