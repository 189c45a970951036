#pragma once

#include <vector>

#include "base/elf_symbols.hpp"

namespace plcuda::compiler {

// Throws if the symbols of a program's own object show that it breaks the promise of
// #plcuda_concurrent.
void require_concurrency(const std::vector<ElfSymbol>& host, const std::vector<ElfSymbol>& device);

}  // namespace plcuda::compiler
