// On the CPU device an image is a memory file, sealed against writing once it is filled.
#include <sys/mman.h>

#include "base/machine.hpp"
#include "base/memory_file.hpp"
#include "keeper/device.hpp"

namespace plcuda::keeper {
namespace {

class CpuBlock final : public Block {
 public:
  explicit CpuBlock(UniqueFd file)
      : file_(std::move(file)), mapping_(file_, FileMapping::Access::write) {
    // Faster than a fault for each page. Older kernels refuse, and then the faults do it.
    madvise(mapping_.data(), mapping_.bytes().size(), MADV_POPULATE_WRITE);
  }

  void fill(std::span<const Batch::Piece> pieces, Bytes data, const Block* base) override {
    for (const Batch::Piece& piece : pieces) {
      const std::byte* const source =
          piece.from_base ? static_cast<const CpuBlock*>(base)->mapping_.data() : data.data();
      std::memcpy(mapping_.data() + piece.target, source + piece.source, piece.size);
    }
  }

  // The seal spares our own mapping, and stops every later one from being made writable.
  void finish() override {
    if (fcntl(file_.get(), F_ADD_SEALS, F_SEAL_FUTURE_WRITE) != 0) {
      throw os_error("make an image read-only");
    }
  }

  const UniqueFd& file() const override { return file_; }
  uint64_t mapped_bytes() const override { return mapping_.bytes().size(); }

  // There is no CUDA here to share it through, so the handle is a path that opens it.
  void describe_export(ImageHandle& handle) const override {
    std::snprintf(handle.ipc_handle, sizeof handle.ipc_handle, "/proc/%d/fd/%d", getpid(),
                  file_.get());
  }

 private:
  UniqueFd file_;
  FileMapping mapping_;
};

class CpuDevice final : public Device {
 public:
  std::unique_ptr<Block> allocate(uint64_t bytes, bool /*for_export*/) override {
    UniqueFd file = create_memory_file("plcuda-image", bytes);
    // Taken now, so that a lack of memory is an error and not a SIGBUS.
    if (fallocate(file.get(), 0, 0, static_cast<off_t>(bytes)) != 0) {
      return nullptr;
    }
    return std::make_unique<CpuBlock>(std::move(file));
  }

  uint64_t capacity() const override { return memory_; }

  // This memory is the server's too.
  uint64_t default_limit() const override { return memory_ / 4; }

 private:
  uint64_t memory_ = usable_memory();
};

}  // namespace

std::unique_ptr<Device> open_cpu_device() { return std::make_unique<CpuDevice>(); }

}  // namespace plcuda::keeper
