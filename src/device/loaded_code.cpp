#include "device/loaded_code.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

#include <span>

#include "base/child_process.hpp"
#include "base/elf_symbols.hpp"
#include "base/machine.hpp"
#include "base/plain_waiter.hpp"
#include "base/text.hpp"

namespace plcuda::device::loaded_code {
namespace {

std::optional<Range> find_range(uintptr_t address, ElfW(Word) type, ElfW(Word) excluded_flags = 0) {
  struct Search {
    uintptr_t address;
    ElfW(Word) type;
    ElfW(Word) excluded_flags;
    std::optional<Range> found;
  } search{address, type, excluded_flags, std::nullopt};
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t /*size*/, void* data) {
        auto& [wanted, wanted_type, excluded, found] = *static_cast<Search*>(data);
        for (const ElfW(Phdr) & header : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
          const Range range{header.p_type == PT_TLS ? number_of(object->dlpi_tls_data)
                                                    : object->dlpi_addr + header.p_vaddr,
                            header.p_memsz};
          if (header.p_type == wanted_type && (header.p_flags & excluded) == 0 &&
              range.start != 0 && range.holds(wanted)) {
            found = range;
          }
        }
        return found ? 1 : 0;
      },
      &search);
  return search.found;
}

struct PlaceInModule {
  std::string path;
  uintptr_t offset;
};

// The worker loads modules from its own descriptors.
std::optional<PlaceInModule> place_in_module(uintptr_t address) {
  Dl_info object{};
  if (dladdr(reinterpret_cast<void*>(address), &object) == 0 ||
      !std::string_view(object.dli_fname).starts_with("/proc/")) {
    return std::nullopt;
  }
  return PlaceInModule{object.dli_fname, address - number_of(object.dli_fbase)};
}

// addr2line writes "directory/file:line", perhaps with a remark after it.
std::optional<std::string> unless_a_librarys(std::string_view place) {
  const size_t colon = place.rfind(':');
  if (colon == std::string_view::npos || place.starts_with("??") ||
      contains_any(place, {"/include/plcuda/", "/usr/include/", "/include/c++/", "/thrust/",
                           "/cuda/std/", "/function.cu:"})) {
    return std::nullopt;
  }
  std::string_view line = place.substr(colon + 1);
  line = line.substr(0, line.find(' '));
  if (line.empty() || !is_digit(line[0]) || line == "0") {
    return std::nullopt;
  }
  const std::string_view path = place.substr(0, colon);
  return fmt::format("line {} of {}", line, path.substr(path.rfind('/') + 1));
}

}  // namespace

std::optional<Range> segment_round(uintptr_t address) { return find_range(address, PT_LOAD); }

std::optional<Range> thread_variables_round(uintptr_t address) {
  return find_range(address, PT_TLS);
}

bool is_constant(uintptr_t address) {
  return find_range(address, PT_LOAD, PF_W) || find_range(address, PT_GNU_RELRO);
}

size_t variable_size(const void* start) {
  if (const std::optional<PlaceInModule> place = place_in_module(number_of(start))) {
    const std::string file = read_file(place->path);
    for (const ElfSymbol& symbol : read_elf_symbols(file)) {
      if (symbol.is_variable && symbol.offset == place->offset &&
          !is_one_of(symbol.section, {".tbss", ".tdata"})) {
        return symbol.size;
      }
    }
  }
  return 0;
}

std::vector<uintptr_t> call_stack() {
  constexpr size_t most_frames = 64;
  std::vector<uintptr_t> instructions;
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* data) {
        auto& found = *static_cast<std::vector<uintptr_t>*>(data);
        int interrupted = 0;
        const uintptr_t address = _Unwind_GetIPInfo(frame, &interrupted);
        // A return address can belong to the line after the call.
        found.push_back(interrupted != 0 ? address : address - 1);
        return found.size() < most_frames ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &instructions);
  return instructions;
}

std::vector<std::string> users_lines(const std::vector<uintptr_t>& instructions) {
  const std::optional<Path> program = find_program("addr2line", program_search_path());
  std::string module;
  std::vector<std::string> offsets;
  for (const uintptr_t instruction : instructions) {
    if (const std::optional<PlaceInModule> place = place_in_module(instruction)) {
      module = place->path;
      offsets.push_back(fmt::format("{:#x}", place->offset));
    }
  }
  if (!program || offsets.empty()) {
    return {};
  }
  Command command{.arguments = {*program, "--inlines", "--exe=" + module}, .environment = {}};
  command.arguments.insert(command.arguments.end(), offsets.begin(), offsets.end());
  std::vector<std::string> lines;
  try {
    PlainWaiter waiter;
    const CommandResult result = run_command(command, waiter);
    for (const std::string_view place : split(result.output, '\n')) {
      if (std::optional<std::string> line = unless_a_librarys(place)) {
        lines.push_back(std::move(*line));
      }
    }
  } catch (const Error&) {
    // The error that this was for matters more than its line.
  }
  return lines;
}

}  // namespace plcuda::device::loaded_code
