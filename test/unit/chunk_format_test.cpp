#include "gstore_support.hpp"

namespace plcuda::gstore {
namespace {

using Part = Segment::Part;

constexpr uint32_t edge_counts[] = {1, 7, 8, 9, 63, 64, 65, 128, 129};
constexpr auto damaged = "the data of a gstore_fdw table is damaged";

std::string hex(Bytes bytes) {
  std::string text;
  for (size_t i = 0; i < bytes.size(); ++i) {
    text += fmt::format("{}{:02x}", i != 0 && i % 8 == 0 ? " " : "", static_cast<int>(bytes[i]));
  }
  return text;
}

RowSet every(uint32_t step, uint32_t rows) {
  RowSet set(rows);
  for (uint32_t row = (rows - 1) % step; row < rows; row += step) {
    set.add(row);
  }
  return set;
}

// By way of the gaps.
std::vector<bool> members(const RowSet& set) {
  std::vector<bool> found(set.rows(), true);
  set.for_each_gap([&](uint32_t begin, uint32_t end) {
    for (uint32_t row = begin; row < end; ++row) {
      found.at(row) = false;
    }
  });
  return found;
}

// Row `first_null` and every `null_step`th after it are NULL.
Values column(ValueLayout layout, uint32_t rows, bool ragged, uint32_t first_null,
              uint32_t null_step) {
  Dice dice(rows);
  Values values;
  while (values.size() < rows) {
    values.push_back(layout.is_variable() ? varlena(dice.bytes(ragged ? dice.below(20) : 9))
                                          : dice.bytes(layout.length));
  }
  for (uint32_t row = first_null; row < rows; row += null_step) {
    values[row].clear();
  }
  return values;
}

Values values_of(const Segment& segment, ValueLayout layout) {
  Values values;
  for (uint32_t row = 0; row < segment.rows(); ++row) {
    const Value padded = segment.is_null(row) ? "" : copy_of(segment.value(row));
    values.push_back(layout.is_variable() ? padded : padded.substr(0, layout.length));
  }
  return values;
}

// Calls read(bytes) with each byte changed in several ways, and cut short at each byte.
template <class Read>
void damage(const std::string& intact, Read read) {
  Dice dice(1);
  int refused = 0;
  const auto attempt = [&](const std::string& bytes) {
    refused += test::error_of([&] { read(bytes); }) != "no error";
  };
  for (size_t i = 0; i < intact.size(); ++i) {
    for (const uint32_t flip : {0x01U, 0x08U, 0x80U, 1 + dice.below(255)}) {
      std::string bytes = intact;
      bytes[i] = static_cast<char>(bytes[i] ^ flip);
      attempt(bytes);
    }
    attempt(intact.substr(0, i));
  }
  EXPECT_GT(refused, 0);
}

TEST(RowSetTest, SurvivesEncodingAtEveryDensity) {
  for (const uint32_t rows : {1U, 63U, 64U, 65U, 128U, 129U, most_chunk_rows}) {
    EXPECT_TRUE(RowSet::decode(RowSet(rows).encode().bytes(), rows).empty());
    // At one in 16, the list would be as long as the bitmap.
    for (const uint32_t step : {1U, 2U, 15U, 16U, 17U, 64U, rows}) {
      std::vector<bool> expected(rows);
      for (uint32_t row = 0; row < rows; ++row) {
        expected[row] = (rows - 1 - row) % step == 0;
      }
      const RowSet decoded = RowSet::decode(every(step, rows).encode().bytes(), rows);
      ASSERT_TRUE(members(decoded) == expected && decoded == every(step, rows))
          << "one in " << step << " of " << rows;
    }
  }
}

TEST(RowSetTest, AUnionCountsEachRowOnce) {
  RowSet set(130);
  for (const RowSet& other : {every(2, 130), RowSet(130), every(3, 130)}) {
    set.add(other);
  }
  set.add(129);
  EXPECT_EQ(set.count(), 87);
  EXPECT_TRUE(set.includes(every(3, 130)));
  EXPECT_FALSE(set.includes(every(5, 130)));
  EXPECT_FALSE(RowSet(130).includes(set));
  EXPECT_EQ(test::error_of([&] { set.add(RowSet(131)); }), damaged);
}

TEST(RowSetTest, DamageIsRefusedOrStaysInTheChunk) {
  for (const uint32_t step : {2, 30}) {
    damage(copy_of(every(step, 65).encode().bytes()), [](const std::string& bytes) {
      const RowSet set = RowSet::decode(view(bytes), 65);
      EXPECT_EQ(std::ranges::count(members(set), true), set.count());
    });
  }
}

TEST(SegmentTest, ValuesAndNullsComeBack) {
  // One for all, since a reader uses its own again.
  Segment whole;
  Segment head;
  const auto round_trip = [&](ValueLayout layout, const Values& values) {
    const StoredSegment stored(layout, values);
    ASSERT_EQ(stored.bytes.size(), stored.summary.total_bytes(stored.rows));
    stored.read(whole, Part::whole);
    stored.read(head, Part::head);
    ASSERT_EQ(values_of(whole, layout), values);
    for (uint32_t row = 0; row < stored.rows; ++row) {
      ASSERT_TRUE(head.is_null(row) == values[row].empty() &&
                  head.offset(row + 1) == whole.offset(row + 1) &&
                  whole.offset(row) % layout.alignment == 0);
    }
  };
  for (const ValueLayout layout : {fixed_layout(1, 1), fixed_layout(3, 1), fixed_layout(6, 4),
                                   fixed_layout(12, 8), text_layout}) {
    for (const uint32_t rows : edge_counts) {
      for (const auto& [first, step] :
           {std::pair{rows, 1U}, {0, 1}, {1, 1}, {0, 3}, {rows - 1, 1}}) {
        SCOPED_TRACE(fmt::format("{} rows of {}, NULL from {}", rows, layout.length, first));
        round_trip(layout, column(layout, rows, false, first, step));
        round_trip(layout, column(layout, rows, true, first, step));
      }
    }
  }
}

TEST(SegmentTest, AWordGivesOnlyItsFirstBytes) {
  SegmentBuilder builder(fixed_layout(2, 2));
  builder.add_word(0xffffffffffff6261);
  builder.add_null();
  builder.add_word(0x6463);
  Segment segment;
  segment.load(builder, 3, fixed_layout(2, 2));
  EXPECT_EQ(values_of(segment, fixed_layout(2, 2)), (Values{"ab", "", "cd"}));
  EXPECT_EQ(hex(builder.values()), "616200006364");
}

TEST(SegmentTest, OnlyValuesOfOneShapeHaveAPayloadOffset) {
  const auto offset = [](const Values& values) {
    return StoredSegment(array_layout, values).summary.payload_offset;
  };
  const Value flat = varlena(words({1, 0, 23, 4, 1, 5, 6, 7, 8}));
  const Value square = varlena(words({2, 0, 23, 1, 2, 1, 1, 5, 6}));
  EXPECT_EQ(offset({"", flat, flat}), 24);
  EXPECT_EQ(offset({square}), 32);
  EXPECT_EQ(offset({flat, square, flat}), 0);
  EXPECT_EQ(offset({varlena(words({1, 32, 23, 2, 1, 1, 0, 5}))}), 0) << "with a NULL element";
  EXPECT_EQ(offset({varlena(flat.substr(4), true)}), 0);
}

TEST(SegmentTest, IsNotReadWithAnotherLayout) {
  StoredSegment stored(fixed_layout(4, 4), {"abcd", "efgh"});
  Segment segment;
  for (const ValueLayout layout : {fixed_layout(8, 8), fixed_layout(2, 2), text_layout}) {
    stored.layout = layout;
    EXPECT_EQ(test::error_of([&] { stored.read(segment, Part::whole); }), damaged);
  }
}

// Stores hold these bytes. To change them is to make a new format.
TEST(ChunkFormatTest, TheBytesOfFormat1) {
  const StoredSegment fixed(fixed_layout(2, 2), {"ab", "", "cd"});
  const StoredSegment ragged(text_layout, {varlena("x"), varlena("hello", true), ""});
  const StoredSegment regular(vector_layout, Values(3, varlena("dim.wxyz")));
  const StoredSegment nulls(text_layout, Values(3));
  EXPECT_EQ(hex(view(fixed.bytes)), "0500000000000000 616200006364");
  EXPECT_EQ(hex(view(ragged.bytes)),
            "0300000000000000 0500000009000000 0000000000000000 "
            "1400000078000000 2600000068656c6c 6f00000000000000");
  EXPECT_EQ(hex(view(regular.bytes)),
            "3000000064696d2e 7778797a00000000 3000000064696d2e 7778797a00000000 "
            "3000000064696d2e 7778797a00000000");
  EXPECT_EQ(nulls.bytes, "");

  const ChunkHeader header(3, {fixed.summary, ragged.summary, regular.summary, nulls.summary});
  EXPECT_EQ(hex(header.encode().bytes()),
            "0100040003000000 "
            "0600000000000000 0100000002000000 0000000000000000 "
            "1800000000000000 0100000000000000 0000030000000000 "
            "3000000000000000 000000000c000000 0800010000000000 "
            "0000000000000000 0300000000000000 0000000000000000");
  EXPECT_EQ(hex(every(256, 300).encode().bytes()), "2b002b01");
  EXPECT_EQ(hex(every(2, 10).encode().bytes()), "aa02000000000000");
}

TEST(ChunkFormatTest, ATypedSegmentTakesNoRoomBetweenTheOthers) {
  const Summary plain{.value_bytes = 12, .value_size = 4};
  const Summary typed{.value_bytes = 24, .value_size = 8, .flags = Summary::typed};
  const auto header = ChunkHeader::decode(ChunkHeader(3, {plain, typed, plain}).encode().bytes());
  EXPECT_EQ(header.offset(2), 12);
  EXPECT_EQ(header.bytes(), 48);
  EXPECT_EQ(header.summary(3).nulls, 3) << "a newer slot";
}

TEST(ChunkFormatTest, AnImpossibleHeaderIsRefused) {
  const auto error = [](const std::string& bytes) {
    return test::error_of([&] { ChunkHeader::decode(view(bytes)); });
  };
  EXPECT_EQ(error(words({1, most_chunk_rows})), "no error");
  EXPECT_EQ(error(words({1, most_chunk_rows + 1})), damaged);
  EXPECT_EQ(error(words({1, 0})), damaged);
  EXPECT_EQ(error(words({1, 5, 0})), damaged);
  EXPECT_EQ(error(words({2, 5})), "gstore_fdw chunk format 2 is not supported");
}

TEST(ChunkFormatTest, DamageIsRefusedOrStaysInTheSegment) {
  Segment segment;
  const auto read_chunk = [&](StoredSegment stored, const std::string& bytes) {
    const size_t header_bytes = std::min(bytes.size(), 8 + sizeof(Summary));
    const auto header = ChunkHeader::decode(view(bytes).first(header_bytes));
    stored.rows = header.rows();
    stored.summary = header.summary(0);
    stored.bytes = bytes.substr(header_bytes);
    for (const Part part : {Part::head, Part::whole}) {
      stored.read(segment, part);
      for (uint32_t row = 0; row < stored.rows; ++row) {
        ASSERT_LE(segment.offset(row) + segment.size(row), stored.summary.value_bytes);
      }
    }
    for (const Value& value : values_of(segment, stored.layout)) {
      ASSERT_TRUE(value.empty() || !stored.layout.is_variable() ||
                  load<uint32_t>(view(value).data()) >> 2 == value.size());
    }
  };
  for (const auto& [layout, ragged] :
       {std::pair{fixed_layout(6, 4), false}, {text_layout, false}, {text_layout, true}}) {
    for (const auto& [first, step] : {std::pair{11U, 1U}, {0, 1}, {1, 3}}) {
      const StoredSegment stored(layout, column(layout, 11, ragged, first, step));
      damage(copy_of(ChunkHeader(11, {stored.summary}).encode().bytes()) + stored.bytes,
             [&](const std::string& bytes) { read_chunk(stored, bytes); });
    }
  }
}

}  // namespace
}  // namespace plcuda::gstore
