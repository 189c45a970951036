#include "gstore/format/image_builder.hpp"

#include <memory>
#include <set>

#include "gstore_support.hpp"
#include "plcuda/image.h"

namespace plcuda::gstore {
namespace {

using Form = Placement::Form;
using Part = Segment::Part;

constexpr uint32_t table_id = 16384;
constexpr ValueLayout layouts[] = {fixed_layout(4, 4), text_layout,       array_layout,
                                   fixed_layout(1, 1), vector_layout,     fixed_layout(6, 4),
                                   array_layout,       fixed_layout(3, 1)};

void require(bool condition, const char* what) {
  if (!condition) {
    throw std::logic_error(what);
  }
}

struct Contents {
  explicit Contents(std::vector<Values> columns) : values(std::move(columns)) {
    values.resize(std::size(layouts), Values(values.front().size()));
    for (size_t column = 0; column < values.size(); ++column) {
      segments.emplace_back(layouts[column], values[column]);
    }
  }

  std::vector<Values> values;
  std::vector<StoredSegment> segments;
};

// One state of a store.
struct Model {
  void add_column() {
    const size_t number = columns.size();
    columns.push_back({fmt::format("c{}", number), static_cast<uint32_t>(100 + number), -1,
                       layouts[number], number == 0, false});
  }

  void insert(size_t position, uint64_t id, std::vector<Values> values) {
    const uint32_t rows = values.front().size();
    const auto at = static_cast<ptrdiff_t>(position);
    chunks.insert(chunks.begin() + at, {0, id, ChunkHeader(rows, {}), RowSet(rows)});
    contents.insert(contents.begin() + at, std::make_shared<Contents>(std::move(values)));
  }

  void erase(size_t position) {
    chunks.erase(chunks.begin() + static_cast<ptrdiff_t>(position));
    contents.erase(contents.begin() + static_cast<ptrdiff_t>(position));
  }

  Values live(size_t column, size_t begin, size_t end) const {
    Values values;
    for (size_t i = begin; i < end; ++i) {
      for (uint32_t row = 0; row < chunks[i].header.rows(); ++row) {
        if (!chunks[i].dead.contains(row)) {
          values.push_back(contents[i]->values[column][row]);
        }
      }
    }
    return values;
  }

  template <class Condition>
  void delete_where(size_t column, Condition holds) {
    for (size_t i = 0; i < chunks.size(); ++i) {
      for (uint32_t row = 0; row < chunks[i].header.rows(); ++row) {
        if (holds(contents[i]->values[column][row])) {
          chunks[i].dead.add(row);
        }
      }
    }
  }

  std::vector<ImageColumn> columns;
  std::vector<Chunk> chunks;
  std::vector<std::shared_ptr<const Contents>> contents;
};

// Builds the image of a model, and throws if a piece is out of place.
class Build final : SegmentSource, ImageTarget {
 public:
  explicit Build(const Model& model, const Build* base = nullptr) : model_(model), base_(base) {
    plan = ImagePlan::make(model.columns, model.chunks, *this);
    image.resize(plan.bytes);
    written_.resize(plan.bytes);
    write_image_head(plan, model.columns, table_id, *this);
    write_image_columns(
        plan, base != nullptr ? ImagePlan::decode(base->plan.encode().bytes()) : ImagePlan(), *this,
        *this);
  }

  ImagePlan plan;
  std::string image;
  std::set<size_t> chunks_read;
  std::set<size_t> chunks_read_whole;
  size_t copies = 0;

 private:
  std::optional<Summary> summary(size_t chunk, size_t column) override {
    // This one stands for a column whose stored values have to be converted.
    if (column == 6) {
      return std::nullopt;
    }
    return model_.contents[chunk]->segments[column].summary;
  }

  const Segment& read(size_t chunk, size_t column, Part part) override {
    chunks_read.insert(chunk);
    if (part == Part::whole) {
      chunks_read_whole.insert(chunk);
    }
    model_.contents[chunk]->segments[column].read(segment_, part);
    return segment_;
  }

  void write(uint64_t offset, Bytes bytes) override {
    require(offset <= image.size() && bytes.size() <= image.size() - offset, "outside the image");
    require(std::memchr(&written_[offset], 1, bytes.size()) == nullptr, "pieces overlap");
    std::memset(&written_[offset], 1, bytes.size());
    std::copy(bytes.begin(), bytes.end(), reinterpret_cast<std::byte*>(&image[offset]));
  }

  void copy_from_base(uint64_t offset, uint64_t base_offset, uint64_t size) override {
    require(base_ != nullptr && size != 0 && base_offset + size <= base_->image.size(),
            "outside the base");
    write(offset, view(base_->image).subspan(base_offset, size));
    ++copies;
  }

  Model model_;
  const Build* base_;
  Segment segment_;
  std::string written_;
};

template <class T>
T read_at(std::string_view bytes, size_t offset) {
  require(offset + sizeof(T) <= bytes.size(), "read past the end");
  return load<T>(reinterpret_cast<const std::byte*>(bytes.data()) + offset);
}

kern_colmeta meta_of(const std::string& image, size_t column) {
  return read_at<kern_colmeta>(image, sizeof(kern_data_store) + column * sizeof(kern_colmeta));
}

// Reads as a classic program does, and checks the fields for strided access against that.
Values read_column(const std::string& image, size_t column) {
  const size_t rows = read_at<uint32_t>(image, offsetof(kern_data_store, nitems));
  const kern_colmeta meta = meta_of(image, column);
  const auto data = std::string_view(image).substr(meta.va_offset * 8, meta.va_length * 8);
  require(meta.va_offset * 8 % 256 == 0 && data.size() == meta.va_length * 8, "column misplaced");
  Values values(rows);
  for (size_t row = 0; meta.va_offset != 0 && row < rows; ++row) {
    size_t offset = 0;
    if (meta.attlen > 0) {
      const size_t width = round_up(meta.attlen, static_cast<uint8_t>(meta.attalign));
      const size_t bitmap = round_up(rows * width, 8);
      require((data.size() > bitmap) == (meta.null_count != 0), "a bitmap without NULLs");
      if (data.size() > bitmap && (read_at<uint8_t>(data, bitmap + row / 8) >> row % 8 & 1) == 0) {
        continue;
      }
      offset = row * width;
      values[row] = data.substr(offset, meta.attlen);
    } else if ((offset = size_t{read_at<uint32_t>(data, row * 4)} * 8) != 0) {
      values[row] = data.substr(offset, read_at<uint32_t>(data, offset) >> 2);
      const size_t payload = offset + meta.payload_offset;
      require(meta.stride == 0 || (payload % 16 == 0 && payload + meta.stride <= data.size()),
              "payload misplaced");
    } else {
      continue;
    }
    require(meta.stride == 0 || offset == meta.values_offset + row * meta.stride, "off its stride");
  }
  require(std::ranges::count(values, Value()) == meta.null_count, "wrong count of NULLs");
  return values;
}

void expect_image_of(const Model& model, const std::string& image) {
  const size_t count = model.columns.size();
  ASSERT_GE(image.size(), KDS_LEAST_LENGTH);
  ASSERT_EQ(read_at<size_t>(image, offsetof(kern_data_store, length)), image.size());
  ASSERT_EQ(read_at<uint32_t>(image, offsetof(kern_data_store, ncols)), count);
  ASSERT_EQ(read_at<uint32_t>(image, offsetof(kern_data_store, table_oid)), table_id);
  for (size_t i = 0; i < count; ++i) {
    const size_t name = sizeof(kern_data_store) + count * sizeof(kern_colmeta) + i * 64;
    const Values live = model.live(i, 0, model.chunks.size());
    ASSERT_EQ(&image[name], model.columns[i].name);
    ASSERT_TRUE(read_column(image, i) == (model.columns[i].type != 0 ? live : Values(live.size())))
        << "column " << i;
  }
}

// Changes a store at random.
class Writer {
 public:
  explicit Writer(uint32_t seed) : dice_(seed) {
    while (model.columns.size() < 5) {
      model.add_column();
    }
  }

  void append(uint32_t rows, bool irregular) {
    std::vector<Values> columns;
    for (const ImageColumn& column : model.columns) {
      const bool nulls = irregular && dice_.one_in(4);
      const bool odd = irregular && dice_.one_in(4);
      Values& values = columns.emplace_back(rows);
      for (uint32_t row = irregular && dice_.one_in(12) ? rows : 0; row < rows; ++row) {
        if (!nulls || !dice_.one_in(6)) {
          values[row] = value(column.layout, odd && dice_.one_in(6));
        }
      }
    }
    model.insert(model.chunks.size(), next_id_++, std::move(columns));
  }

  void change() {
    const size_t column = dice_.below(model.columns.size());
    const size_t chunk = model.chunks.empty() ? 0 : dice_.below(model.chunks.size());
    const uint32_t kind = model.chunks.empty() ? 0 : dice_.below(12);
    if (kind < 4) {
      append(dice_.one_in(3) ? 8 * (1 + dice_.below(8)) : 1 + dice_.below(40), true);
    } else if (kind == 4) {
      model.delete_where(0, [&](const Value&) { return dice_.one_in(10); });
    } else if (kind == 5) {
      model.delete_where(column, [](const Value& value) { return value.empty(); });
    } else if (kind == 6) {
      model.delete_where(2, [](const Value& value) { return is_odd_array(value); });
    } else if (kind == 7) {
      // The end of a chunk, or all of it.
      RowSet& dead = model.chunks[chunk].dead;
      for (uint32_t row = dice_.one_in(2) ? 0 : dice_.below(dead.rows()); row < dead.rows();) {
        dead.add(row++);
      }
    } else if (kind == 8) {
      model.chunks[chunk].dead = RowSet(model.chunks[chunk].header.rows());
    } else if (kind == 9) {
      join(chunk, std::min(chunk + 2, model.chunks.size()));
    } else if (kind == 10) {
      model.erase(chunk);
    } else if (model.columns.size() < std::size(layouts) && !dice_.one_in(3)) {
      model.add_column();
    } else {
      model.columns[column].type = model.columns[column].type == 0 ? 100 + column : 0;
    }
  }

  static bool is_odd_array(const Value& value) {
    return !value.empty() &&
           !value.starts_with(varlena(words({1, 0, 23, 3, 1, 0, 0, 0})).substr(0, 16));
  }

  Model model;

 private:
  Value value(ValueLayout layout, bool odd) {
    if (!layout.is_variable()) {
      return dice_.bytes(layout.length);
    }
    if (layout.shape != ValueLayout::Shape::array) {
      return varlena(dice_.bytes(odd ? dice_.below(30) : 16));
    }
    // Of the usual length but of another shape, compressed, or of another length.
    const uint32_t oddity = odd ? dice_.below(4) : 4;
    return varlena(words({oddity == 0 ? 2U : 1U, oddity == 1 ? 32U : 0U, 23, 3, 1}) +
                       dice_.bytes(oddity == 3 ? 16 + 4 * dice_.below(5) : 12),
                   oddity == 2);
  }

  void join(size_t begin, size_t end) {
    std::vector<Values> columns(model.columns.size());
    for (size_t column = 0; column < columns.size(); ++column) {
      columns[column] = model.live(column, begin, end);
    }
    while (end != begin) {
      model.erase(--end);
    }
    if (!columns.front().empty()) {
      model.insert(begin, next_id_++, std::move(columns));
    }
  }

  Dice dice_;
  uint64_t next_id_ = 1;
};

TEST(ImageBuilderTest, AnImageIsTheSameFromAnyBase) {
  std::set<std::pair<Form, Form>> changes_of_form;
  for (uint32_t seed = 0; seed < 40; ++seed) {
    Writer writer(seed);
    std::vector<Model> states;
    std::vector<Build> images;
    for (size_t step = 0; step < 16; ++step, writer.change()) {
      SCOPED_TRACE(fmt::format("seed {}, state {}", seed, step));
      images.emplace_back(states.emplace_back(writer.model));
      ASSERT_NO_FATAL_FAILURE(expect_image_of(writer.model, images.back().image));
    }
    // A later state is the base after a rollback, and for an old snapshot.
    for (size_t to = 0; to < states.size(); ++to) {
      for (size_t from = 0; from < states.size(); ++from) {
        SCOPED_TRACE(fmt::format("seed {}, state {} from {}", seed, to, from));
        ASSERT_TRUE(Build(states[to], &images[from]).image == images[to].image);
        changes_of_form.emplace(images[from].plan.columns[2].placement.form,
                                images[to].plan.columns[2].placement.form);
      }
    }
  }
  EXPECT_EQ(changes_of_form.size(), 9) << "between absent, strided and ragged";
}

TEST(ImageBuilderTest, AColumnIsStridedIfItsLiveValuesAllow) {
  for (uint32_t seed = 0; seed < 100; ++seed) {
    Writer writer(seed);
    writer.append(5, false);
    for (int i = 0; i < 4; ++i) {
      writer.append(20, true);
    }
    writer.model.delete_where(2, Writer::is_odd_array);
    ASSERT_EQ(meta_of(Build(writer.model).image, 2).stride, 48) << "seed " << seed;
  }
}

TEST(ImageBuilderTest, AnAppendReadsNoOldValues) {
  for (uint32_t seed = 0; seed < 50; ++seed) {
    Writer writer(seed);
    writer.append(5, false);
    writer.append(1 + seed, true);
    writer.append(21, true);
    const Build base(writer.model);
    writer.append(9, false);
    ASSERT_EQ(Build(writer.model, &base).chunks_read_whole, std::set<size_t>{3}) << "seed " << seed;
  }
}

TEST(ImageBuilderTest, AnAppendToRegularColumnsCopiesEachAtOnce) {
  Writer writer(1);
  for (int i = 0; i < 20; ++i) {
    writer.append(13, false);
  }
  const Build base(writer.model);
  writer.append(3, false);
  const Build next(writer.model, &base);
  EXPECT_EQ(next.chunks_read, std::set<size_t>{20});
  EXPECT_EQ(next.copies, 5 + 3) << "the values of five columns, and the offsets of three";

  writer.model.chunks[4].dead.add(6);
  EXPECT_TRUE(Build(writer.model, &next).chunks_read_whole.empty()) << "after a delete";
}

TEST(ImageBuilderTest, ADamagedSummaryIsRefusedOrStaysInTheImage) {
  Writer writer(3);
  writer.append(11, true);
  writer.append(11, false);
  writer.model.chunks[0].dead.add(4);
  const Build base(writer.model);
  writer.model.chunks[0].dead.add(7);
  for (size_t chunk = 0; chunk < 2; ++chunk) {
    for (size_t column = 0; column < writer.model.columns.size(); ++column) {
      // The high bytes of a size would only ask for a huge image.
      for (const size_t byte : {0, 1, 8, 9, 12, 13, 16, 17, 18}) {
        for (int bit = 0; bit < 8; ++bit) {
          Model model = writer.model;
          const auto contents = std::make_shared<Contents>(*model.contents[chunk]);
          reinterpret_cast<uint8_t*>(&contents->segments[column].summary)[byte] ^= 1U << bit;
          model.contents[chunk] = contents;
          SCOPED_TRACE(fmt::format("chunk {}, column {}, bit {}.{}", chunk, column, byte, bit));
          ASSERT_NO_THROW(test::error_of([&] { return Build(model).copies; }));
          ASSERT_NO_THROW(test::error_of([&] { return Build(model, &base).copies; }));
        }
      }
    }
  }
}

}  // namespace
}  // namespace plcuda::gstore
