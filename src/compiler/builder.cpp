#include "compiler/builder.hpp"

#include <cstring>

#include "base/sha256.hpp"
#include "base/text.hpp"
#include "compiler/cpu_compiler.hpp"
#include "compiler/nvcc.hpp"
#include "compiler/target.hpp"

namespace plcuda::compiler {
namespace {

// Part of every key. Raise it when an entry's layout or the meaning of the traits changes.
constexpr std::string_view entry_format = "2";

// An entry is the traits, a line "stamp path" for each outside header, a zero byte, the warnings,
// a zero byte, and the module.
std::string encode(const CompiledModule& module) {
  std::string entry(reinterpret_cast<const char*>(&module.image.traits),
                    sizeof module.image.traits);
  for (const std::string& header : module.outside_headers) {
    entry += fmt::format("{} {}\n", file_stamp(header), header);
  }
  return entry.append(1, '\0').append(module.warnings).append(1, '\0').append(module.image.bytes);
}

// Empty if there is no entry, or a header has changed since it was made.
std::optional<CompiledModule> decode_if_current(const std::optional<std::string>& entry) {
  CompiledModule module;
  if (!entry || entry->size() < sizeof module.image.traits) {
    return std::nullopt;
  }
  std::memcpy(&module.image.traits, entry->data(), sizeof module.image.traits);
  std::string_view rest = std::string_view(*entry).substr(sizeof module.image.traits);
  const auto next_field = [&rest] {
    const std::string_view field = rest.substr(0, rest.find('\0'));
    rest.remove_prefix(std::min(field.size() + 1, rest.size()));
    return field;
  };
  for (const std::string_view line : split(next_field(), '\n')) {
    const size_t space = line.find(' ');
    if (file_stamp(module.outside_headers.emplace_back(line.substr(space + 1))) !=
        line.substr(0, space)) {
      return std::nullopt;
    }
  }
  module.warnings = next_field();
  module.image.bytes = rest;
  return module;
}

std::string key_of(const Compiler& compiler, const Program& program) {
  return Sha256().add(entry_format).add(compiler.build_key(program)).hex();
}

std::unique_ptr<Compiler> compiler_for(const Builder::Options& options, const DiskCache& cache,
                                       Waiter& waiter) {
  if (options.device_type == DeviceType::cpu) {
    return std::make_unique<CpuCompiler>(find_host_compiler(), find_thrust(options.cuda_home),
                                         options.support, options.debug);
  }
  const Toolkit toolkit = Toolkit::locate(options.cuda_home);
  return std::make_unique<Nvcc>(
      toolkit, options.support,
      target_architecture(toolkit, options.support, options.device_id, cache, waiter),
      options.debug);
}

}  // namespace

Builder::Builder(const Options& options, DiskCache cache, Waiter& waiter)
    : cache_(std::move(cache)), waiter_(waiter), compiler_(compiler_for(options, cache_, waiter)) {}

CompiledModule Builder::build(const Program& program) const {
  const std::string key = key_of(*compiler_, program);
  if (auto cached = decode_if_current(cache_.get(key))) {
    return std::move(*cached);
  }
  const DiskCache::Lock lock = cache_.lock(key, waiter_);
  if (auto cached = decode_if_current(cache_.get(key))) {
    return std::move(*cached);
  }
  CompiledModule module =
      compiler_->compile(program, cache_.scratch_directory(key).path(), waiter_);
  cache_.put(key, encode(module));
  return module;
}

Path Builder::keep_source(const Program& program) const {
  return cache_.put_readable(key_of(*compiler_, program) + ".cu", program.source);
}

}  // namespace plcuda::compiler
