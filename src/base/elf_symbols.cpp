#include "base/elf_symbols.hpp"

#include <elf.h>

#include <cstring>

#include "base/error.hpp"

namespace plcuda {
namespace {

void require(bool well_formed) {
  if (!well_formed) {
    throw Error(sqlstate::system_error, "the compiler produced a malformed ELF file");
  }
}

std::string_view slice(std::string_view bytes, size_t offset, size_t size) {
  require(offset <= bytes.size() && size <= bytes.size() - offset);
  return bytes.substr(offset, size);
}

template <class Record>
Record record_at(std::string_view table, size_t index) {
  Record record;
  std::memcpy(&record, slice(table, index * sizeof record, sizeof record).data(), sizeof record);
  return record;
}

std::string_view string_at(std::string_view table, size_t offset) {
  const size_t end = table.find('\0', offset);
  require(end != std::string_view::npos);
  return table.substr(offset, end - offset);
}

}  // namespace

std::vector<ElfSymbol> read_elf_symbols(std::string_view file) {
  const auto header = record_at<Elf64_Ehdr>(file, 0);
  require(file.starts_with(ELFMAG) && header.e_ident[EI_CLASS] == ELFCLASS64);
  const std::string_view sections =
      slice(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  const auto contents = [&](size_t index) {
    const auto section = record_at<Elf64_Shdr>(sections, index);
    return slice(file, section.sh_offset, section.sh_size);
  };
  const std::string_view section_names = contents(header.e_shstrndx);

  std::vector<ElfSymbol> symbols;
  for (size_t index = 0; index < header.e_shnum; ++index) {
    const auto table = record_at<Elf64_Shdr>(sections, index);
    if (table.sh_type != SHT_SYMTAB) {
      continue;
    }
    const std::string_view entries = contents(index);
    const std::string_view names = contents(table.sh_link);
    for (size_t entry = 1; entry < entries.size() / sizeof(Elf64_Sym); ++entry) {
      const auto symbol = record_at<Elf64_Sym>(entries, entry);
      if (symbol.st_shndx >= SHN_LORESERVE) {
        continue;
      }
      const auto home = record_at<Elf64_Shdr>(sections, symbol.st_shndx);
      const std::string_view name = string_at(names, symbol.st_name);
      const int type = ELF64_ST_TYPE(symbol.st_info);
      symbols.push_back({
          .name = name.substr(0, name.find('@')),
          .section = string_at(section_names, home.sh_name),
          .is_variable = type != STT_FUNC && type != STT_SECTION && symbol.st_size > 0,
          .is_writable = (home.sh_flags & SHF_WRITE) != 0,
          .offset = symbol.st_value,
          .size = symbol.st_size,
      });
    }
  }
  require(!symbols.empty());
  return symbols;
}

}  // namespace plcuda
