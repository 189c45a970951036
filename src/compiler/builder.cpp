#include "compiler/builder.hpp"

#include <cstring>

#include "base/build_id.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "compiler/cpu_compiler.hpp"
#include "compiler/gpus.hpp"
#include "compiler/nvcc.hpp"
#include "compiler/nvrtc.hpp"

namespace plcuda::compiler {
namespace {

// The compiler may have read a file before it changed, so such a file gets a stamp that never fits.
std::string stamp_as_built(const std::string& path, WallClock::time_point start) {
  const std::string stamp = file_stamp(path);
  return has_changed_since(path, start) ? "changed" : stamp;
}

// An entry is the traits, a line "stamp path" for each outside file, a zero byte, the warnings,
// a zero byte, and the module.
std::string encode(const CompiledModule& module, WallClock::time_point start) {
  std::string entry(reinterpret_cast<const char*>(&module.image.traits),
                    sizeof module.image.traits);
  for (const std::string& file : module.outside_files) {
    entry += fmt::format("{} {}\n", stamp_as_built(file, start), file);
  }
  return entry.append(1, '\0').append(module.warnings).append(1, '\0').append(module.image.bytes);
}

struct Entry {
  CompiledModule module;
  bool is_current = false;  // No file has changed since it was made.
};

Entry decode(std::string_view bytes, const OwnFiles& own_files) {
  Entry entry;
  channel::ModuleImage& image = entry.module.image;
  if (bytes.size() < sizeof image.traits) {
    return entry;
  }
  std::memcpy(&image.traits, bytes.data(), sizeof image.traits);
  bytes.remove_prefix(sizeof image.traits);
  const auto next_field = [&bytes] {
    const std::string_view field = bytes.substr(0, bytes.find('\0'));
    bytes.remove_prefix(std::min(field.size() + 1, bytes.size()));
    return field;
  };
  entry.is_current = true;
  for (const std::string_view line : split(next_field(), '\n')) {
    const std::string stamp(line.substr(0, line.find(' ')));
    const std::string path(line.substr(line.find(' ') + 1));
    entry.is_current = entry.is_current && file_stamp(path) == stamp;
    if (own_files.holds(path)) {
      const std::string name = Path(path).filename();
      image.own_files.push_back({path, stamp, name.ends_with(".so") || contains(name, ".so.")});
    }
  }
  entry.module.warnings = next_field();
  image.bytes = bytes;
  return entry;
}

std::string key_of(const Compiler& compiler, const Program& program) {
  Sha256 hash;
  hash.add(build_id).add(compiler.build_key(program));
  hash.add(program.is_concurrent ? "concurrent" : "alone");
  return hash.add(program.may_be_classic ? "classic" : "typed").hex();
}

std::unique_ptr<Compiler> compiler_for(const Builder::Options& options, const DiskCache& cache,
                                       Waiter& waiter) {
  if (options.device_type == DeviceType::cpu || options.kind == Program::Kind::row) {
    return std::make_unique<CpuCompiler>(options.kind, find_host_compiler(),
                                         find_thrust(options.cuda_home), options.support,
                                         options.own_files, options.debug);
  }
  const Toolkit toolkit = Toolkit::locate(options.cuda_home);
  const int architecture =
      target_architecture(toolkit, options.support, options.device_id, cache, waiter);
  if (options.kind == Program::Kind::query) {
    return std::make_unique<Nvrtc>(toolkit, options.support, architecture, options.debug);
  }
  return std::make_unique<Nvcc>(toolkit, options.support, options.own_files, architecture,
                                options.debug);
}

}  // namespace

Builder::Builder(const Options& options, DiskCache cache, Waiter& waiter)
    : cache_(std::move(cache)),
      own_files_(options.own_files),
      waiter_(waiter),
      compiler_(compiler_for(options, cache_, waiter)) {}

CompiledModule Builder::build(const Program& program) const {
  const std::string key = key_of(*compiler_, program);
  if (Entry cached = decode(cache_.get(key).value_or(""), own_files_); cached.is_current) {
    return std::move(cached.module);
  }
  const DiskCache::Lock lock = cache_.lock(key, waiter_);
  if (Entry cached = decode(cache_.get(key).value_or(""), own_files_); cached.is_current) {
    return std::move(cached.module);
  }
  const WallClock::time_point start = WallClock::now();
  const std::string entry =
      encode(compiler_->compile(program, cache_.scratch_directory(key).path(), waiter_), start);
  cache_.put(key, entry);
  return decode(entry, own_files_).module;
}

Path Builder::keep_source(const Program& program) const {
  return cache_.put_readable(key_of(*compiler_, program) + ".cu", program.source);
}

}  // namespace plcuda::compiler
