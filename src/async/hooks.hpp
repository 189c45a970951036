#pragma once

namespace plcuda::async {

void install_hooks();

}  // namespace plcuda::async
