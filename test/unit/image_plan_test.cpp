#include "gstore/format/image_plan.hpp"

#include "gstore_support.hpp"

namespace plcuda::gstore {
namespace {

using Form = Placement::Form;

constexpr uint64_t gigabyte = uint64_t{1} << 30;

// A store of one column that has summaries and no values, so it can be of any size.
class ImagePlanTest : public testing::Test, SegmentSource {
 protected:
  void add(size_t count, uint32_t rows, const Summary& summary) {
    while (count-- != 0) {
      chunks_.push_back({0, chunks_.size(), ChunkHeader(rows, {summary}), RowSet(rows)});
    }
  }

  void add_vectors(size_t count, uint32_t rows, uint32_t size, uint32_t nulls = 0) {
    add(count, rows, {(rows - nulls) * round_up(size, 8), nulls, size, 8, Summary::variable});
  }

  void add_ragged(size_t count, uint64_t bytes) {
    add(count, 2, {.value_bytes = bytes, .flags = Summary::variable});
  }

  void delete_first_row() { chunks_.front().dead.add(0); }

  ImagePlan plan(ValueLayout layout) {
    const ImageColumn column{"c", 100, -1, layout, false, false};
    return ImagePlan::make({&column, 1}, chunks_, *this);
  }

  Placement placement(ValueLayout layout) { return plan(layout).columns.front().placement; }

 private:
  std::optional<Summary> summary(size_t chunk, size_t column) override {
    return chunks_[chunk].header.summary(column);
  }

  const Segment& read(size_t /*chunk*/, size_t /*column*/, Segment::Part /*part*/) override {
    throw std::logic_error("the summary should have been enough");
  }

  std::vector<Chunk> chunks_;
};

TEST_F(ImagePlanTest, ARaggedColumnEndsWhereItsOffsetsDo) {
  constexpr uint64_t offsets_bytes = 512;
  add_ragged(31, gigabyte);
  add_ragged(1, gigabyte - offsets_bytes - 24);
  add_ragged(1, 16);
  EXPECT_EQ(placement(text_layout).length, uint64_t{UINT32_MAX} * 8);
  add_ragged(1, 16);
  EXPECT_EQ(test::error_of([&] { plan(text_layout); }), "column \"c\" is too large for an image");
}

TEST_F(ImagePlanTest, LiveRowsMustFit32Bits) {
  const auto bytes = [](uint32_t rows) { return Summary{.value_bytes = rows, .value_size = 1}; };
  constexpr uint64_t rows = uint64_t{1} << 32;
  add(rows / most_chunk_rows, most_chunk_rows, bytes(most_chunk_rows));
  add(1, rows % most_chunk_rows, bytes(rows % most_chunk_rows));
  EXPECT_EQ(test::error_of([&] { plan(fixed_layout(1, 1)); }),
            "table has too many rows for an image");
  delete_first_row();
  EXPECT_EQ(placement(fixed_layout(1, 1)).length, rows);
}

TEST_F(ImagePlanTest, AStridedColumnHasNoLimitOfItsOwn) {
  add_vectors(10'000, 2000, 4104);
  const ImagePlan large = plan(vector_layout);
  EXPECT_EQ(large.columns[0].placement.form, Form::strided);
  EXPECT_EQ(large.values_start(0, 9999) - large.values_start(0, 0), uint64_t{9999} * 2000 * 4112);
  EXPECT_GT(large.bytes, large.values_start(0, 9999) + uint64_t{2000} * 4112);

  add_vectors(1, 1, 16);
  EXPECT_EQ(test::error_of([&] { plan(vector_layout); }), "column \"c\" is too large for an image");
}

TEST_F(ImagePlanTest, ALargeSparseColumnGivesItsNullsNoRoom) {
  add_vectors(1, 1000, 4104, 999);
  EXPECT_EQ(placement(vector_layout).form, Form::strided);
  add(100, 60'000, Summary::all_null(60'000));
  EXPECT_EQ(placement(vector_layout).form, Form::ragged);
  EXPECT_LT(plan(vector_layout).bytes, 5 * 6'001'000);
  add_vectors(3100, 2000, 4104);
  EXPECT_EQ(placement(vector_layout).form, Form::strided) << "once most rows have a value";
}

TEST_F(ImagePlanTest, SurvivesEncoding) {
  add_vectors(1, 70, 16);
  add_ragged(5, gigabyte);
  delete_first_row();
  const ImagePlan original = plan(text_layout);
  const ByteBuffer bytes = original.encode();
  const ImagePlan decoded = ImagePlan::decode(bytes.bytes());
  EXPECT_EQ(decoded.rows, 79);
  EXPECT_EQ(decoded.bytes, original.bytes);
  ASSERT_EQ(decoded.parts.size(), 6);
  for (size_t i = 0; i < 6; ++i) {
    const ImagePlan::Part& part = original.parts[i];
    EXPECT_TRUE(decoded.parts[i].chunk_id == part.chunk_id && decoded.parts[i].dead == part.dead &&
                decoded.parts[i].first_row == part.first_row &&
                decoded.values_start(0, i) == original.values_start(0, i));
  }
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THROW(ImagePlan::decode(bytes.bytes().first(size)), Error);
  }
}

TEST_F(ImagePlanTest, DecodingTakesNoCountOnTrust) {
  // The rows, bytes, parts and columns, and then a part whose chunk has no rows.
  const std::vector<uint64_t> plans[] = {
      {0, 0, UINT64_MAX, 0}, {0, 0, 0, UINT64_MAX}, {0, 0, 1, 0, 1, 0, 0, 0}};
  for (const std::vector<uint64_t>& numbers : plans) {
    EXPECT_THROW(ImagePlan::decode(std::as_bytes(std::span(numbers))), Error);
  }
}

}  // namespace
}  // namespace plcuda::gstore
