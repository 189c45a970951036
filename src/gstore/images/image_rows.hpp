// An image as a function's result: a row of (start, bytes) for each piece.
#pragma once

#include "gstore/format/image_builder.hpp"
#include "pg/result_rows.hpp"

namespace plcuda::gstore {

class ImageRows final : public ImageTarget {
 public:
  explicit ImageRows(FunctionCallInfo fcinfo) : rows_(fcinfo) {}

  void write(uint64_t offset, Bytes bytes) override;
  void copy_from_base(uint64_t offset, uint64_t base_offset, uint64_t size) override;

  // Ends the piece that is being gathered.
  void flush();

 private:
  pg::ResultRows rows_;
  uint64_t start_ = 0;
  std::vector<std::byte> piece_;
};

}  // namespace plcuda::gstore
