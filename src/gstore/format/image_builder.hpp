// Fills an image, taking from an earlier one all that the two have in common.
#pragma once

#include "gstore/format/image_plan.hpp"

namespace plcuda::gstore {

// The new image, which starts out zero.
class ImageTarget {
 public:
  virtual ~ImageTarget() = default;

  virtual void write(uint64_t offset, Bytes bytes) = 0;
  virtual void copy_from_base(uint64_t offset, uint64_t base_offset, uint64_t size) = 0;
};

void write_image_head(const ImagePlan& plan, std::span<const ImageColumn> columns, uint32_t table,
                      ImageTarget& target);

// `base` is an image of any other state of the same store. An empty plan stands for none.
void write_image_columns(const ImagePlan& plan, const ImagePlan& base, SegmentSource& source,
                         ImageTarget& target);

}  // namespace plcuda::gstore
