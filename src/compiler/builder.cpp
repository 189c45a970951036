#include "compiler/builder.hpp"

#include <cstring>

#include "base/sha256.hpp"
#include "base/text.hpp"
#include "compiler/target.hpp"

namespace plcuda::compiler {
namespace {

// Part of every key. Raise it when an entry's layout or the meaning of the traits changes.
constexpr std::string_view entry_format = "1";

// An entry is the traits, a line "stamp path" for each outside header, a zero byte, and the module.
std::string encode(const CompiledModule& module) {
  std::string entry(reinterpret_cast<const char*>(&module.image.traits),
                    sizeof module.image.traits);
  for (const std::string& header : module.outside_headers) {
    entry += fmt::format("{} {}\n", file_stamp(header), header);
  }
  return entry.append(1, '\0').append(module.image.bytes);
}

// Empty if there is no entry, or a header has changed since it was made.
std::optional<channel::ModuleImage> decode_if_current(const std::optional<std::string>& entry) {
  channel::ModuleImage image;
  const size_t start = sizeof image.traits;
  const size_t end = entry ? entry->find('\0', start) : std::string::npos;
  if (end == std::string::npos) {
    return std::nullopt;
  }
  const std::string_view headers = std::string_view(*entry).substr(start, end - start);
  for (const std::string_view line : split(headers, '\n')) {
    const size_t space = line.find(' ');
    if (file_stamp(line.substr(space + 1)) != line.substr(0, space)) {
      return std::nullopt;
    }
  }
  std::memcpy(&image.traits, entry->data(), sizeof image.traits);
  image.bytes = entry->substr(end + 1);
  return image;
}

std::string key_of(const Nvcc& nvcc, const Program& program) {
  return Sha256().add(entry_format).add(nvcc.build_key(program)).hex();
}

}  // namespace

Builder::Builder(const Options& options, DiskCache cache, Waiter& waiter)
    : cache_(std::move(cache)),
      waiter_(waiter),
      nvcc_(
          options.toolkit, options.support,
          target_architecture(options.toolkit, options.support, options.device_id, cache_, waiter),
          options.debug) {}

channel::ModuleImage Builder::build(const Program& program) const {
  const std::string key = key_of(nvcc_, program);
  if (auto image = decode_if_current(cache_.get(key))) {
    return std::move(*image);
  }
  const DiskCache::Lock lock = cache_.lock(key, waiter_);
  if (auto image = decode_if_current(cache_.get(key))) {
    return std::move(*image);
  }
  CompiledModule module = nvcc_.compile(program, cache_.scratch_directory(key).path(), waiter_);
  cache_.put(key, encode(module));
  return std::move(module.image);
}

Path Builder::keep_source(const Program& program) const {
  return cache_.put_readable(key_of(nvcc_, program) + ".cu", program.source);
}

}  // namespace plcuda::compiler
