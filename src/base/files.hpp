#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace plcuda {

using Path = std::filesystem::path;

std::optional<std::string> try_read_file(const Path& path);
std::string read_file(const Path& path);

// Creates or replaces a file that only its owner can read.
void write_file(const Path& path, std::string_view contents);
void write_all(int fd, std::string_view contents, const std::string& what);

// Size and times of last change: what tells versions of a file apart without reading it.
// Empty if there is no such file.
std::string file_stamp(const Path& path);

using WallClock = std::chrono::system_clock;

// A time in the future does not count: it comes from another machine's clock.
bool has_changed_since(const Path& path, WallClock::time_point start);

// Only if it is known not to exist: being out of reach is not enough.
bool is_removed(const char* path);

// The executable of that name in a colon-separated list of directories.
std::optional<Path> find_program(std::string_view name, std::string_view search_path);

// A directory that starts empty and goes with its owner.
class ScratchDirectory {
 public:
  explicit ScratchDirectory(Path path);
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  const Path& path() const { return path_; }

 private:
  Path path_;
};

}  // namespace plcuda
