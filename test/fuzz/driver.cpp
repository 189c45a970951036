// libFuzzer's entry points: fuzzer --target=NAME [--write-seeds=DIRECTORY] [its own arguments]
#include <cstdio>
#include <map>

#include "base/files.hpp"
#include "target.hpp"

namespace plcuda::fuzz {
namespace {

struct Functions {
  void (*run)(std::string_view input);
  Seeds (*seeds)();
};

std::map<std::string_view, Functions>& targets() {
  static std::map<std::string_view, Functions> all;
  return all;
}

Functions chosen;

// libFuzzer ignores what starts with two dashes.
std::string_view option(std::span<char*> arguments, std::string_view prefix) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(prefix)) {
      return argument.substr(prefix.size());
    }
  }
  return {};
}

void start(std::span<char*> arguments) {
  const auto found = targets().find(option(arguments, "--target="));
  if (found == targets().end()) {
    std::fputs("Give --target=NAME, where test/fuzz/NAME_target.cpp exists.\n", stderr);
    std::exit(2);
  }
  chosen = found->second;
  if (const Path directory = option(arguments, "--write-seeds="); !directory.empty()) {
    int number = 0;
    for (const std::string& seed : chosen.seeds()) {
      write_file(directory / fmt::format("seed-{}", ++number), seed);
    }
  }
}

}  // namespace

Target::Target(std::string_view name, void (*run)(std::string_view input), Seeds (*seeds)()) {
  targets()[name] = {run, seeds};
}

void expect(bool holds, const char* invariant) {
  if (!holds) {
    std::fprintf(stderr, "Broken invariant: %s\n", invariant);
    std::abort();
  }
}

Seeds example_bodies() {
  Seeds bodies;
  for (const auto& file : std::filesystem::directory_iterator("examples")) {
    const std::string sql = file.is_regular_file() ? read_file(file.path()) : "";
    for (size_t at = 0; (at = sql.find("#plcuda_", at)) != std::string::npos;) {
      const size_t end = sql.find("$$", at);
      bodies.push_back(sql.substr(at, end - at));
      at = end;
    }
  }
  expect(!bodies.empty(), "examples/ has function bodies");
  std::sort(bodies.begin(), bodies.end());
  return bodies;
}

}  // namespace plcuda::fuzz

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  plcuda::fuzz::start({*arguments, static_cast<size_t>(*count)});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  plcuda::fuzz::chosen.run({data, size});
  return 0;
}
