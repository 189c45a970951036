// Where everything goes in the image of one state of a store.
#pragma once

#include <optional>
#include <string>

#include "gstore/format/chunk.hpp"

namespace plcuda::gstore {

struct ImageColumn {
  std::string name;
  uint32_t type;  // 0 for a column that is dropped or left out.
  int32_t type_modifier;
  ValueLayout layout;
  bool by_value;
  bool compressed;
};

// The contents of the chunks that an image is made from. Both are numbered as in its plan.
class SegmentSource {
 public:
  virtual ~SegmentSource() = default;

  // Empty if only reading the segment will tell.
  virtual std::optional<Summary> summary(size_t chunk, size_t column) = 0;

  // Valid until the next read.
  virtual const Segment& read(size_t chunk, size_t column, Segment::Part part) = 0;
};

struct Placement {
  enum class Form : uint8_t { absent, fixed, strided, ragged };

  // Together with its number, these say that two images have a column in common.
  uint32_t type;
  bool compressed;

  Form form = Form::absent;
  uint16_t payload_offset = 0;
  uint32_t stride = 0;
  uint32_t nulls = 0;
  uint64_t start = 0;
  uint64_t length = 0;
  uint64_t values = 0;  // From `start`.

  // The index is a bitmap of NULLs, or an offset for each row.
  bool has_bitmap() const { return form == Form::fixed && nulls != 0; }
  bool has_offsets() const { return form == Form::strided || form == Form::ragged; }
  uint64_t index_start(uint64_t rows) const {
    return has_offsets() ? start : start + round_up(rows * stride, value_alignment);
  }
};

struct ImagePlan {
  struct Part {
    uint64_t chunk_id;
    uint64_t first_row;
    RowSet dead;
  };

  struct Column {
    Placement placement;
    std::vector<uint64_t> part_offsets;  // From the first value. Only for a ragged column.
  };

  // Throws if a column or the number of rows is past what an image can describe.
  static ImagePlan make(std::span<const ImageColumn> columns, std::span<const Chunk> chunks,
                        SegmentSource& source);

  // The keeper holds this beside the image, so that any connection can derive the next one.
  static ImagePlan decode(Bytes bytes);
  ByteBuffer encode() const;

  // Where the values of a part's rows start in the image.
  uint64_t values_start(size_t column, size_t part) const;

  uint64_t rows = 0;
  uint64_t bytes = 0;
  std::vector<Part> parts;  // One for each chunk.
  std::vector<Column> columns;
};

}  // namespace plcuda::gstore
