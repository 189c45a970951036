#pragma once

#include <vector>

#include "base/elf_symbols.hpp"
#include "compiler/program.hpp"

namespace plcuda::compiler {

// Throws if the symbols of a program's own object show that it breaks the promise of
// #plcuda_concurrent. A cubin does not say which variables are const, so `device_code` is what nvcc
// translated the kernels into.
void require_concurrency(const Program& program, const std::vector<ElfSymbol>& host,
                         const std::vector<ElfSymbol>& device = {},
                         std::string_view device_code = {});

}  // namespace plcuda::compiler
