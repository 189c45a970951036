#pragma once

#include "base/bytes.hpp"

namespace plcuda::pg {

// CRC-32C, tuned for about a page.
uint32_t checksum(Bytes bytes);

}  // namespace plcuda::pg
