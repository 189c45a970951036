#include "base/memory_file.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/files.hpp"

namespace plcuda {

UniqueFd create_memory_file(const char* name, size_t size) {
  UniqueFd file(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file || ftruncate(file.get(), static_cast<off_t>(size)) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0) {
    throw os_error("create shared memory for PL/CUDA");
  }
  return file;
}

UniqueFd memory_file_with(const char* name, Bytes contents) {
  UniqueFd file = create_memory_file(name, contents.size());
  write_all(file.get(), {reinterpret_cast<const char*>(contents.data()), contents.size()},
            "shared memory for PL/CUDA");
  return file;
}

void free_pages(int file, size_t offset, size_t size) {
  fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
            static_cast<off_t>(size));
}

FileMapping::FileMapping(const UniqueFd& file, Access access) {
  struct stat status {};
  if (fstat(file.get(), &status) != 0) {
    throw os_error("examine shared memory for PL/CUDA");
  }
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) {
    return;
  }
  const int protection = access == Access::write ? PROT_READ | PROT_WRITE : PROT_READ;
  void* const start = mmap(nullptr, size, protection, MAP_SHARED, file.get(), 0);
  if (start == MAP_FAILED) {
    throw os_error("map shared memory for PL/CUDA");
  }
  range_ = {static_cast<std::byte*>(start), size};
}

FileMapping::~FileMapping() {
  if (!range_.empty()) {
    munmap(range_.data(), range_.size());
  }
}

}  // namespace plcuda
