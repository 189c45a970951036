#pragma once

#include <string_view>
#include <vector>

namespace plcuda::compiler {

// The views point into the file's bytes.
struct ElfSymbol {
  std::string_view name;     // Without its version.
  std::string_view section;  // Empty if the file does not define the symbol.
  bool is_variable;
  bool is_writable;
};

// The symbol table of a 64-bit ELF file: a shared object or a cubin. Throws if it is malformed.
std::vector<ElfSymbol> read_elf_symbols(std::string_view file);

}  // namespace plcuda::compiler
