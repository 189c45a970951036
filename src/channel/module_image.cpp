#include "channel/module_image.hpp"

#include "base/files.hpp"

namespace plcuda::channel {

bool any_has_changed(const std::vector<OwnFile>& files) {
  return std::any_of(files.begin(), files.end(),
                     [](const OwnFile& file) { return file_stamp(file.path) != file.stamp; });
}

ModuleImage ModuleImage::decode(Bytes encoded) {
  FieldReader fields(encoded);
  ModuleImage image{fields.take(), fields.take_value<ModuleTraits>(), {}};
  while (!fields.at_end()) {
    image.own_files.push_back({fields.take(), fields.take(), fields.take_value<uint8_t>() != 0});
  }
  return image;
}

FieldWriter ModuleImage::encode() const {
  FieldWriter fields;
  fields.add(bytes);
  fields.add_value(traits);
  for (const OwnFile& file : own_files) {
    fields.add(file.path);
    fields.add(file.stamp);
    fields.add_value(file.is_shared_library);
  }
  return fields;
}

}  // namespace plcuda::channel
