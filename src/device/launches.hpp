#pragma once

namespace plcuda::device::launches {

void begin_call();
void forget_attributes();

}  // namespace plcuda::device::launches
