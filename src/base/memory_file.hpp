// Nameless files in memory, which pass between processes as descriptors.
#pragma once

#include "base/bytes.hpp"
#include "base/unique_fd.hpp"

namespace plcuda {

// Zero-filled and sparse. Its size is sealed, so that no mapping can lose its pages.
UniqueFd create_memory_file(const char* name, size_t size);

UniqueFd memory_file_with(const char* name, Bytes contents);

// Gives back the memory of a range, which then reads as zeros.
void free_pages(int file, size_t offset, size_t size);

// A shared mapping of a whole file.
class FileMapping {
 public:
  enum class Access { read, write };

  FileMapping() = default;
  FileMapping(const UniqueFd& file, Access access);
  FileMapping(FileMapping&& other) noexcept : range_(std::exchange(other.range_, {})) {}
  FileMapping& operator=(FileMapping&& other) noexcept {
    std::swap(range_, other.range_);
    return *this;
  }
  ~FileMapping();

  std::byte* data() const { return range_.data(); }
  Bytes bytes() const { return range_; }

 private:
  std::span<std::byte> range_;
};

}  // namespace plcuda
