#pragma once

#include <string_view>
#include <vector>

namespace plcuda {

// The views point into the file's bytes.
struct ElfSymbol {
  std::string_view name;     // Without its version.
  std::string_view section;  // Empty if the file does not define the symbol.
  bool is_variable;
  bool is_writable;
  size_t offset = 0;  // From where the file is loaded.
  size_t size = 0;
};

// The symbol table of a 64-bit ELF file: a shared object or a cubin. Throws if it is malformed.
std::vector<ElfSymbol> read_elf_symbols(std::string_view file);

}  // namespace plcuda
