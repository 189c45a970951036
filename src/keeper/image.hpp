#pragma once

#include <vector>

#include "base/memory_file.hpp"
#include "keeper/device.hpp"

namespace plcuda::keeper {

using Clock = std::chrono::steady_clock;

// One worker's leases. A function can overwrite them by mistake, which harms only that worker.
class LeaseTable {
 public:
  explicit LeaseTable(const UniqueFd& file);

  Lease& at(size_t index) const;
  const UniqueFd& revocation_event() const { return event_; }
  void announce_revocation() const;

 private:
  FileMapping mapping_;
  UniqueFd event_;
};

struct Image {
  // A retired image cannot be found, and holds its memory until every worker has unmapped it.
  enum class State { filling, ready, retired };

  struct Holder {
    const LeaseTable* table;
    size_t index;
  };

  // Pins, and calls that are running.
  uint32_t references() const;
  Clock::time_point last_use() const;

  // Lets go of one lease of a worker, or of all of them.
  void drop_holders(const LeaseTable& table, std::optional<size_t> index);

  // True once no worker has it mapped.
  bool revoke_leases();

  ImageKey key;
  uint64_t rows;
  uint64_t bytes;
  bool exported;
  bool outdated;  // It was so already when it was made.
  std::unique_ptr<Block> block;
  UniqueFd plan{-1};
  State state = State::filling;
  uint32_t pins = 0;
  Clock::time_point touched = Clock::now();
  Clock::time_point published = touched;
  // NOLINTNEXTLINE(readability-redundant-member-init): g++ then lets an initialiser omit it.
  std::vector<Holder> holders{};
};

// Keeps an image from going.
class Pin {
 public:
  explicit Pin(Image& image) : image_(&image) { ++image.pins; }
  Pin(Pin&& other) noexcept : image_(std::exchange(other.image_, nullptr)) {}
  Pin& operator=(Pin&& other) noexcept {
    std::swap(image_, other.image_);
    return *this;
  }
  ~Pin() {
    if (image_ != nullptr) {
      --image_->pins;
    }
  }

  Image& operator*() const { return *image_; }
  Image* operator->() const { return image_; }

 private:
  Image* image_;
};

}  // namespace plcuda::keeper
