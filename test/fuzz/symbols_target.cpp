// A module or a cubin, and what is read off its symbols.
#include "base/files.hpp"
#include "compiler/concurrency.hpp"
#include "compiler/module_traits.hpp"
#include "target.hpp"

namespace plcuda::fuzz {
namespace {

bool lies_in(std::string_view part, std::string_view whole) {
  return part.data() >= whole.data() && part.data() + part.size() <= whole.data() + whole.size();
}

void run(std::string_view file) {
  std::vector<ElfSymbol> symbols;
  if (!accepts([&] { symbols = read_elf_symbols(file); })) {
    return;
  }
  for (const ElfSymbol& symbol : symbols) {
    expect(lies_in(symbol.name, file) && lies_in(symbol.section, file), "names lie in the file");
  }
  const channel::ModuleTraits traits = compiler::deduce_traits(symbols, symbols);
  // The file's own text stands in for the device code, since it has the names.
  expect(accepts([&] { compiler::require_concurrency({}, symbols, symbols, file); }) ||
             traits.has_statics || traits.must_run_alone ||
             std::any_of(symbols.begin(), symbols.end(),
                         [](const ElfSymbol& each) {
                           return each.section.empty() && compiler::changes_shared_state(each.name);
                         }),
         "a module is refused only for its state");
}

Seeds seeds() { return {read_file("build/fuzz/symbols_seed.o")}; }

const Target target("symbols", run, seeds);

}  // namespace
}  // namespace plcuda::fuzz
