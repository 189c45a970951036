// A compiled function, on its way to a worker.
#pragma once

#include <string>
#include <vector>

#include "channel/fields.hpp"
#include "channel/protocol.hpp"

namespace plcuda::channel {

// One from plcuda.include_path or plcuda.library_path, as it was when a module was built from it.
struct OwnFile {
  bool operator==(const OwnFile&) const = default;

  std::string path;
  std::string stamp;
  bool is_shared_library;
};

bool any_has_changed(const std::vector<OwnFile>& files);

struct ModuleImage {
  static ModuleImage decode(Bytes encoded);
  FieldWriter encode() const;

  std::string bytes;  // A shared object.
  ModuleTraits traits;
  std::vector<OwnFile> own_files;
};

}  // namespace plcuda::channel
