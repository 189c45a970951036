#include "compiler/disk_cache.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <vector>

#include "base/sha256.hpp"

namespace plcuda::compiler {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// A key's lock is one byte of this file, so that no lock files come and go.
constexpr std::string_view lock_file = "lock";
constexpr std::string_view scratch_suffix = ".tmp";

std::string checksum(const std::string& key, std::string_view value) {
  return Sha256().add(key).add(value).hex();
}

off_t lock_offset(std::string_view key) {
  constexpr size_t digits = 15;
  off_t offset = 0;
  std::from_chars(key.data(), key.data() + std::min(digits, key.size()), offset, 16);
  return offset;
}

}  // namespace

std::optional<std::string> DiskCache::get(const std::string& key) const {
  const Path path = directory_ / key;
  std::optional<std::string> entry = try_read_file(path);
  if (!entry || entry->size() < Sha256::hex_length) {
    return std::nullopt;
  }
  std::string value = entry->substr(Sha256::hex_length);
  if (!entry->starts_with(checksum(key, value))) {
    return std::nullopt;
  }
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return value;
}

void DiskCache::create_directory() const {
  const std::string action = fmt::format("create directory \"{}\"", directory_.native());
  if (mkdir(directory_.c_str(), 0700) != 0 && errno != EEXIST) {
    throw os_error(action);
  }
}

std::optional<DiskCache::Lock> DiskCache::try_lock(std::string_view key) const {
  create_directory();
  const Path path = directory_ / lock_file;
  UniqueFd file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  struct flock range {};
  range.l_type = F_WRLCK;
  range.l_start = lock_offset(key);
  range.l_len = 1;
  if (file && fcntl(file.get(), F_OFD_SETLK, &range) == 0) {
    return Lock(std::move(file));
  }
  const int code = errno;
  if (file && (code == EAGAIN || code == EACCES)) {
    return std::nullopt;
  }
  throw os_error(fmt::format("lock file \"{}\"", path.native()), code);
}

DiskCache::Lock DiskCache::lock(const std::string& key, Waiter& waiter) const {
  for (;;) {
    if (std::optional<Lock> lock = try_lock(key)) {
      return std::move(*lock);
    }
    waiter.wait(Waiter::no_descriptor, 25ms);
  }
}

ScratchDirectory DiskCache::scratch_directory(const std::string& key) const {
  return ScratchDirectory(directory_ / fmt::format("{}.{}{}", key, getpid(), scratch_suffix));
}

// Written in place and not synced: to a reader a half-written entry is a damaged one, and that
// sends it to the lock.
void DiskCache::put(const std::string& key, std::string_view value) const {
  const Path path = directory_ / key;
  std::error_code ignored;
  fs::remove_all(path, ignored);
  write_file(path, checksum(key, value).append(value));
  prune();
}

Path DiskCache::put_readable(const std::string& name, std::string_view contents) const {
  create_directory();
  write_file(directory_ / name, contents);
  prune();
  return directory_ / name;
}

void DiskCache::prune() const {
  struct File {
    fs::file_time_type last_use;
    uint64_t size;
    Path path;
  };
  std::vector<File> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory_, error)) {
    const std::string name = entry.path().filename();
    if (name.ends_with(scratch_suffix)) {
      // If nobody holds its lock, its builder was killed.
      if (const std::optional<Lock> lock = try_lock(name)) {
        fs::remove_all(entry.path(), error);
      }
    } else if (const uint64_t size = entry.file_size(error); !error && name != lock_file) {
      files.push_back({entry.last_write_time(error), size, entry.path()});
    }
  }

  std::sort(files.begin(), files.end(),
            [](const File& a, const File& b) { return a.last_use > b.last_use; });
  uint64_t kept = 0;
  for (const File& file : files) {
    // A file that could never fit must not push the others out.
    if (file.size > size_limit_ || (kept += file.size) > size_limit_) {
      fs::remove(file.path, error);
    }
  }
}

}  // namespace plcuda::compiler
