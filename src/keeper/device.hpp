// The memory that images lie in, on a GPU or on the CPU device.
#pragma once

#include <memory>
#include <stdexcept>

#include "base/bytes.hpp"
#include "base/unique_fd.hpp"
#include "channel/keeper_protocol.hpp"

namespace plcuda::keeper {

using namespace channel::keeper;

// Unlike an Error, it ends the keeper. Backends then start another, and load their images again.
struct DeviceLost : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Zero until it is filled.
class Block {
 public:
  virtual ~Block() = default;

  // The pieces have been checked, and `base` is on the same device.
  virtual void fill(std::span<const Batch::Piece> pieces, Bytes data, const Block* base) = 0;
  virtual void finish() = 0;

  // What a worker maps, and how much of it.
  virtual const UniqueFd& file() const = 0;
  virtual uint64_t mapped_bytes() const = 0;

  // Only for a block that was allocated for export.
  virtual void describe_export(ImageHandle& handle) const = 0;
};

// It must outlive its blocks.
class Device {
 public:
  virtual ~Device() = default;

  // Null if there is too little memory.
  virtual std::unique_ptr<Block> allocate(uint64_t bytes, bool for_export) = 0;
  virtual uint64_t capacity() const = 0;
  virtual uint64_t default_limit() const = 0;
};

std::unique_ptr<Device> open_cpu_device();
std::unique_ptr<Device> open_gpu(int number);

}  // namespace plcuda::keeper
