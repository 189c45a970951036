#include "base/files.hpp"

#include <sys/stat.h>

#include "base/text.hpp"
#include "base/unique_fd.hpp"

namespace plcuda {

std::optional<std::string> try_read_file(const Path& path) {
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) {
    return std::nullopt;
  }
  std::string contents;
  char chunk[65536];
  for (;;) {
    const ssize_t count = read(file.get(), chunk, sizeof chunk);
    if (count == 0) {
      return contents;
    }
    if (count > 0) {
      contents.append(chunk, count);
    } else if (errno != EINTR) {
      return std::nullopt;
    }
  }
}

std::string read_file(const Path& path) {
  std::optional<std::string> contents = try_read_file(path);
  if (!contents) {
    const int code = errno;
    throw os_error(fmt::format("read file \"{}\"", path.native()), code);
  }
  return std::move(*contents);
}

void write_file(const Path& path, std::string_view contents) {
  const std::string what = fmt::format("file \"{}\"", path.native());
  const UniqueFd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!file) {
    throw os_error("create " + what);
  }
  write_all(file.get(), contents, what);
}

void write_all(int fd, std::string_view contents, const std::string& what) {
  while (!contents.empty()) {
    const ssize_t count = write(fd, contents.data(), contents.size());
    if (count >= 0) {
      contents.remove_prefix(count);
    } else if (errno != EINTR) {
      throw os_error("write " + what);
    }
  }
}

std::string file_stamp(const Path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) {
    return {};
  }
  return fmt::format("{}:{}.{}:{}.{}", status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

// Not by the coarse clock: since Linux 6.13, a file's time can be ahead of that one.
bool has_changed_since(const Path& path, WallClock::time_point start) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) {
    return false;
  }
  const WallClock::time_point change(std::chrono::seconds(status.st_ctim.tv_sec) +
                                     std::chrono::nanoseconds(status.st_ctim.tv_nsec));
  return start < change && change <= WallClock::now();
}

bool is_removed(const char* path) { return access(path, F_OK) != 0 && errno == ENOENT; }

std::optional<Path> find_program(std::string_view name, std::string_view search_path) {
  for (const std::string_view directory : split(search_path, ':')) {
    Path candidate = Path(directory) / name;
    if (candidate.is_absolute() && access(candidate.c_str(), X_OK) == 0) {
      return candidate;
    }
  }
  return std::nullopt;
}

ScratchDirectory::ScratchDirectory(Path path) : path_(std::move(path)) {
  const std::string action = fmt::format("create directory \"{}\"", path_.native());
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
  if (mkdir(path_.c_str(), 0700) != 0) {
    throw os_error(action);
  }
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace plcuda
