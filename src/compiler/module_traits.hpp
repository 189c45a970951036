#pragma once

#include <vector>

#include "base/elf_symbols.hpp"
#include "channel/protocol.hpp"

namespace plcuda::compiler {

// Reads off a module's symbols what its calls can leave behind. In doubt it errs toward the slower
// answer, which is always right.
channel::ModuleTraits deduce_traits(const std::vector<ElfSymbol>& host,
                                    const std::vector<ElfSymbol>& device);

bool is_host_static(const ElfSymbol& symbol);
bool is_device_static(const ElfSymbol& symbol);

// Whether the import changes what other calls in the same process would see.
bool changes_shared_state(std::string_view name);

}  // namespace plcuda::compiler
