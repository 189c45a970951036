#pragma once

#include "base/memory_file.hpp"
#include "channel/keeper_link.hpp"
#include "gstore/format/image_builder.hpp"

namespace plcuda::gstore {

// Fills an image that the keeper has set aside. It gathers one batch while the keeper applies
// another.
class BatchSender final : public ImageTarget {
 public:
  explicit BatchSender(channel::keeper::Link& link);

  // For the request that begins the image.
  int file() const { return file_.get(); }

  void write(uint64_t offset, Bytes bytes) override;
  void copy_from_base(uint64_t offset, uint64_t base_offset, uint64_t size) override;

  // Returns when all has been applied.
  void finish();

 private:
  using Batch = channel::keeper::Batch;

  Batch& batch() const { return reinterpret_cast<Batch*>(mapping_.data())[sent_ % Batch::count]; }
  void send();

  channel::keeper::Link& link_;
  UniqueFd file_;
  FileMapping mapping_;
  size_t sent_ = 0;
  size_t applied_ = 0;
};

}  // namespace plcuda::gstore
