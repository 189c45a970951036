#include "compiler/own_files.hpp"

#include <fstream>

#include "base/text.hpp"
#include "compiler/workspace.hpp"

namespace plcuda::compiler {
namespace {

std::vector<OwnFiles::Link> links_for(std::string_view search_path, std::string_view prefix) {
  std::vector<OwnFiles::Link> links;
  for (const std::string_view directory : split(search_path, ':')) {
    links.push_back({fmt::format("{}{}", prefix, links.size()), Path(directory) / ""});
  }
  return links;
}

// In pieces, since a library can be huge.
bool file_contains_any(const Path& path, std::initializer_list<std::string_view> parts) {
  constexpr size_t overlap = 64;
  std::ifstream file(path, std::ios::binary);
  std::string piece(size_t{1} << 20, '\0');
  while (file.read(&piece[overlap], static_cast<std::streamsize>(piece.size() - overlap)).gcount() >
         0) {
    if (contains_any(std::string_view(piece).substr(0, overlap + file.gcount()), parts)) {
      return true;
    }
    std::copy(piece.end() - overlap, piece.end(), piece.begin());
  }
  return false;
}

}  // namespace

bool OwnLibrary::needs_gpu() const {
  return file_contains_any(path, {".nvFatBinSegment", "libcudart.so"});
}

bool OwnLibrary::needs_device_link() const {
  return is_archive() && file_contains_any(path, {"__nv_relfatbin"});
}

OwnFiles::OwnFiles(std::string_view include_path, std::string_view library_path)
    : includes_(links_for(include_path, "include_path_")),
      libraries_(links_for(library_path, "library_path_")) {}

std::vector<OwnLibrary> OwnFiles::libraries_of(const Program& program) const {
  const auto find = [this](const std::string& name) -> std::optional<OwnLibrary> {
    for (const Link& link : libraries_) {
      for (const char* const extension : {".so", ".a"}) {
        const std::string file = "lib" + name + extension;
        if (std::error_code ignored; is_regular_file(link.directory / file, ignored)) {
          return OwnLibrary{name, link.directory / file, Path(link.name) / file};
        }
      }
    }
    return std::nullopt;
  };
  std::vector<OwnLibrary> found;
  for (const std::string& name : program.libraries) {
    if (std::optional<OwnLibrary> library = find(name)) {
      found.push_back(std::move(*library));
    }
  }
  return found;
}

std::string OwnFiles::identity(const Program& program) const {
  std::string identity;
  for (const Link& link : includes_) {
    add_item(identity, link.directory.native(), ":");
  }
  for (const OwnLibrary& library : libraries_of(program)) {
    add_item(identity, library.path.native(), "\n");
  }
  return identity;
}

std::vector<std::string> OwnFiles::include_flags() const {
  std::vector<std::string> flags;
  flags.reserve(includes_.size());
  for (const Link& link : includes_) {
    flags.push_back("-I" + link.name);
  }
  return flags;
}

std::vector<std::string> OwnFiles::link_flags(const Program& program) const {
  if (libraries_of(program).empty()) {
    return {};
  }
  // The old kind of search path also serves the libraries that these need.
  std::vector<std::string> flags{
      "-Wl,--disable-new-dtags",
      fmt::format("-Wl,--dependency-file={}", file_names::link_dependencies)};
  for (const Link& link : libraries_) {
    flags.insert(flags.end(), {"-L" + link.name, "-Xlinker", "-rpath=" + link.directory.native()});
  }
  return flags;
}

std::vector<OwnFiles::Link> OwnFiles::links() const {
  std::vector<Link> all = includes_;
  all.insert(all.end(), libraries_.begin(), libraries_.end());
  return all;
}

std::optional<std::string> OwnFiles::real_path(std::string_view path) const {
  if (path.starts_with('/')) {
    return std::string(path);
  }
  for (const Link& link : links()) {
    if (path.starts_with(link.name + "/")) {
      return link.directory.native() + std::string(path.substr(link.name.size() + 1));
    }
  }
  return std::nullopt;
}

bool OwnFiles::holds(std::string_view real_path) const {
  const auto is_above = [real_path](const Link& link) {
    return real_path.starts_with(link.directory.native());
  };
  return std::any_of(includes_.begin(), includes_.end(), is_above) ||
         std::any_of(libraries_.begin(), libraries_.end(), is_above);
}

void allow_for(const std::vector<OwnLibrary>& libraries, channel::ModuleTraits& traits) {
  for (const OwnLibrary& library : libraries) {
    traits.needs_full_waits = true;
    traits.uses_gpu |= !library.is_archive() || library.needs_gpu();
    traits.links_own_library |= !library.is_archive();
    traits.has_statics |= library.is_archive() && library.needs_gpu();
    traits.must_run_alone |= traits.links_own_library || traits.has_statics;
  }
}

}  // namespace plcuda::compiler
