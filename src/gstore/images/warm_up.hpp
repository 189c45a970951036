#pragma once

namespace plcuda::gstore {

// Has the resident stores of every database loaded once the server is up. Only while preloading.
void register_warm_up();

}  // namespace plcuda::gstore
