// A stored chunk, from its header, dead rows and segments to an image. The input is
//
//   | the header's length | the header | the dead rows' length | the dead rows | the segments |
#include "gstore/format/checks.hpp"
#include "gstore/format/image_builder.hpp"
#include "target.hpp"

namespace plcuda::fuzz {
namespace {

using namespace gstore;
using Shape = ValueLayout::Shape;

constexpr ValueLayout layouts[] = {
    {4, 4, Shape::opaque},  {-1, 4, Shape::opaque}, {-1, 4, Shape::array},
    {-1, 4, Shape::vector}, {12, 8, Shape::opaque},
};

// More would only be slower.
constexpr uint32_t most_rows = 300;

class StoredChunk final : SegmentSource, ImageTarget {
 public:
  StoredChunk(const ChunkHeader& header, Bytes segments) : header_(header), segments_(segments) {}

  // What a segment yields must be what a writer could have put in.
  void check_values(size_t column) {
    const Segment& segment = read(0, column, Segment::Part::whole);
    SegmentBuilder builder(layouts[column]);
    for (uint32_t row = 0; row < segment.rows(); ++row) {
      segment.is_null(row) ? builder.add_null() : builder.add(segment.value(row));
    }
    Segment copy;
    expect(accepts([&] { copy.load(builder, segment.rows(), layouts[column]); }),
           "values that were read can be written");
    for (uint32_t row = 0; row < segment.rows(); ++row) {
      expect(segment.is_null(row) ? copy.is_null(row)
                                  : text_of(copy.value(row)) == text_of(segment.value(row)),
             "values survive a rewrite");
    }
  }

  // Once from nothing, and once from an image in which no row is dead.
  void check_images(const RowSet& dead) {
    const Image base = build(RowSet(header_.rows()), {});
    const Image derived = build(dead, base);
    const Image fresh = build(dead, {});
    expect(fresh.plan.rows == header_.rows() - dead.count(), "an image has the live rows");
    expect(derived.bytes == fresh.bytes, "a derived image equals a fresh one");
  }

 private:
  struct Image {
    ImagePlan plan;
    std::string bytes;
  };

  Image build(const RowSet& dead, const Image& base) {
    std::vector<ImageColumn> columns;
    for (const ValueLayout layout : layouts) {
      columns.push_back({"c", 1, -1, layout, false, false});
    }
    const Chunk chunk{1, 1, header_, dead};
    const ImagePlan plan = ImagePlan::make(columns, {&chunk, 1}, *this);
    if (plan.bytes > 1 << 20) {
      throw Error(sqlstate::out_of_memory, "the image does not fit");
    }
    image_.assign(plan.bytes, '\0');
    base_ = base.bytes;
    write_image_head(plan, columns, 1, *this);
    write_image_columns(plan, base.plan, *this, *this);
    return {ImagePlan::decode(plan.encode().bytes()), image_};
  }

  std::optional<Summary> summary(size_t /*chunk*/, size_t column) override {
    return header_.summary(column);
  }

  const Segment& read(size_t /*chunk*/, size_t column, Segment::Part part) override {
    const Summary stored = header_.summary(column);
    require_intact(stored.value_bytes <= segments_.size(), "A page is missing.");
    segment_.load(stored, header_.rows(), layouts[column], part, [&](std::span<std::byte> room) {
      ByteReader pages(segments_);
      pages.take(header_.offset(column));
      std::memcpy(room.data(), pages.take(room.size()).data(), room.size());
    });
    return segment_;
  }

  void write(uint64_t offset, Bytes bytes) override {
    expect(offset <= image_.size() && bytes.size() <= image_.size() - offset,
           "a piece lies in its image");
    image_.replace(offset, bytes.size(), text_of(bytes));
  }

  void copy_from_base(uint64_t offset, uint64_t base_offset, uint64_t size) override {
    expect(base_offset <= base_.size() && size <= base_.size() - base_offset,
           "a copy comes from within the base");
    write(offset, bytes_in(base_.substr(base_offset, size)));
  }

  const ChunkHeader& header_;
  Bytes segments_;
  Segment segment_;
  std::string image_;
  std::string_view base_;
};

void check_dead_rows(const RowSet& dead) {
  expect(RowSet::decode(dead.encode().bytes(), dead.rows()) == dead, "dead rows survive a rewrite");
  uint32_t live = 0;
  dead.for_each_gap([&](uint32_t begin, uint32_t end) { live += end - begin; });
  expect(live + dead.count() == dead.rows(), "each row is live or dead");
}

void run(std::string_view input) {
  accepts([&] {
    ByteReader reader(bytes_in(input));
    const Bytes stored_header = reader.take(reader.take<uint8_t>());
    const ChunkHeader header = ChunkHeader::decode(stored_header);
    expect(text_of(header.encode().bytes()) == text_of(stored_header),
           "a header survives a rewrite");
    const RowSet dead = RowSet::decode(reader.take(reader.take<uint8_t>()), header.rows());
    check_dead_rows(dead);
    if (header.rows() <= most_rows) {
      StoredChunk chunk(header, reader.rest());
      for (size_t column = 0; column < std::size(layouts); ++column) {
        accepts([&] { chunk.check_values(column); });
      }
      chunk.check_images(dead);
    }
  });
}

// As an array it has one dimension.
void add_value(SegmentBuilder& builder, ValueLayout layout, uint32_t elements) {
  const uint32_t size = layout.is_variable() ? 24 + 4 * elements : layout.length;
  const uint32_t words[] = {size << 2, 1, 0, 23, elements, 1, 7, 8, 9};
  builder.add(bytes_at(words, size));
}

std::string seed(uint32_t rows, bool has_nulls, bool is_ragged) {
  std::vector<Summary> summaries;
  std::string segments;
  for (const ValueLayout layout : layouts) {
    SegmentBuilder builder(layout);
    for (uint32_t row = 0; row < rows; ++row) {
      has_nulls&& row % 2 == 1 ? builder.add_null()
                               : add_value(builder, layout, is_ragged && row == 0 ? 3 : 1);
    }
    summaries.push_back(builder.summary());
    segments += text_of(builder.head().bytes()) + text_of(builder.values());
  }
  RowSet dead(rows);
  for (uint32_t row = 0; row < rows; row += 2 + rows % 2) {
    dead.add(row);
  }
  std::string input;
  for (const ByteBuffer& part : {ChunkHeader(rows, summaries).encode(), dead.encode()}) {
    input += static_cast<char>(part.size()) + text_of(part.bytes());
  }
  return input + segments;
}

Seeds seeds() {
  return {seed(1, false, false), seed(3, false, false), seed(3, true, false), seed(3, false, true),
          seed(8, true, true)};
}

const Target target("chunks", run, seeds);

}  // namespace
}  // namespace plcuda::fuzz
