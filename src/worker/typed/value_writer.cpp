#include "worker/typed/value_writer.hpp"

#include <sys/resource.h>

#include "worker/result.hpp"
#include "worker/typed/arrays.hpp"
#include "worker/typed/layouts.hpp"
#include "worker/typed/strings.hpp"

namespace plcuda::worker::typed {
namespace {

using abi::Form;

std::string subject(const abi::OutputType& type) {
  return type.name != nullptr ? fmt::format("column \"{}\" of the result", type.name)
                              : "the result";
}

// An extent past this makes the value too large anyway, unless it is empty.
int32_t extent_of(size_t size) { return static_cast<int32_t>(std::min<size_t>(size, INT32_MAX)); }

}  // namespace

// Some of an array's elements, in the order in which they are to be written.
struct ValueWriter::Selection {
  static Selection all(Array& array, const std::byte* nulls, bool by_column) {
    const auto [height, width, element_size, is_column_major] = array.shape();
    if (by_column == is_column_major || height == 1 || width == 1) {
      return {array, nulls, array.size(), 0, 1, array.size()};
    }
    return {array, nulls, array.size(), 0, by_column ? width : height, by_column ? height : width};
  }

  size_t place(size_t index) const { return first + index % run * step + index / run; }
  bool is_null(size_t index) const {
    return nulls != nullptr && nulls[place(index)] != std::byte{0};
  }

  Array& array;
  const std::byte* nulls;
  size_t count;
  size_t first;
  size_t step;
  size_t run;  // After this many steps it starts again, one element further.
};

std::byte* ValueWriter::extend(size_t size) {
  // The kernel's limit on our memory does not count shared pages.
  if (size_ + size > channel::SharedBuffer::small_size && size_ + size > limit_) {
    rlimit limit{};
    getrlimit(RLIMIT_DATA, &limit);
    limit_ = std::min<size_t>(limit.rlim_cur, channel::max_rows_size);
    if (size_ + size > limit_) {
      throw Error(sqlstate::out_of_memory, "PL/CUDA function's result is too large")
          .detail("It needs more than {} bytes.", limit_)
          .hint("plcuda.host_memory_limit bounds it.");
    }
  }
  std::byte* const start = buffer_.allocate(size_ + size) + size_;
  size_ += size;
  return start;
}

void ValueWriter::align(size_t alignment) {
  const size_t padding = round_up(size_, alignment) - size_;
  std::fill_n(extend(padding), padding, std::byte{0});
}

template <class T>
void ValueWriter::add(const T& plain) {
  std::memcpy(extend(sizeof plain), &plain, sizeof plain);
}

void ValueWriter::start_varlena(const abi::OutputType& type, size_t size) {
  if (size > channel::max_value_size) {
    throw Error(sqlstate::program_limit_exceeded, "{} is too large", subject(type))
        .detail("A value of {} bytes is more than PostgreSQL's limit of 1 GB.", size)
        .hint("Return a set instead.");
  }
  add(length_header(size));
}

void ValueWriter::add_chars(const abi::OutputType& type, abi::Chars chars) {
  start_varlena(type, length_header_size + chars.size);
  std::memcpy(extend(chars.size), chars.data, chars.size);
}

void ValueWriter::add_present_elements(const Selection& selection, size_t present) {
  Array& array = selection.array;
  const size_t size = array.shape().element_size;
  if (present == 0) {
    return;
  }
  std::byte* target = extend(present * size);
  if (present == array.size() && selection.step == 1) {
    array.copy_to(target);
  } else if (present == selection.count && selection.step == 1) {
    std::memcpy(target, array.on_host() + selection.first * size, present * size);
  } else {
    const std::byte* const values = array.on_host();
    for (size_t i = 0; i < selection.count; ++i) {
      if (!selection.is_null(i)) {
        target = std::copy_n(values + selection.place(i) * size, size, target);
      }
    }
  }
}

void ValueWriter::add_elements(Array& array) {
  add_present_elements(Selection::all(array, nullptr, false), array.size());
}

template <class IsNull>
void ValueWriter::start_array(const abi::OutputType& type, std::span<const int32_t> bounds,
                              size_t count, size_t data_size, bool has_nulls, IsNull is_null) {
  bounds = bounds.first(count != 0 ? bounds.size() : 0);
  const size_t end_of_bounds = sizeof(ArrayHeader) + bounds.size_bytes();
  const size_t bitmap_size = has_nulls ? round_up((count + 7) / 8, array_data_alignment) : 0;
  start_varlena(type, end_of_bounds + bitmap_size + data_size);
  add(static_cast<int32_t>(bounds.size() / 2));
  add(static_cast<uint32_t>(has_nulls ? end_of_bounds + bitmap_size : 0));
  add(type.element_oid);
  for (const int32_t bound : bounds) {
    add(bound);
  }
  std::byte* const bitmap = extend(bitmap_size);
  std::fill_n(bitmap, bitmap_size, std::byte{0});
  for (size_t i = 0; has_nulls && i < count; ++i) {
    bitmap[i / 8] |= std::byte{!is_null(i)} << i % 8;
  }
}

void ValueWriter::add_selection(const abi::OutputType& type, const Selection& selection,
                                std::span<const int32_t> bounds, uint32_t bit_count) {
  size_t present = selection.count;
  for (size_t i = 0; selection.nulls != nullptr && i < selection.count; ++i) {
    present -= selection.is_null(i) ? 1 : 0;
  }
  const size_t data_size = present * selection.array.shape().element_size;
  if (type.form == Form::array) {
    start_array(type, bounds, selection.count, data_size, present != selection.count,
                [&](size_t index) { return selection.is_null(index); });
  } else if (present != selection.count) {
    throw Error(sqlstate::null_value_not_allowed, "{} cannot have NULL elements", subject(type));
  } else {
    start_varlena(type, header_size(type.form) + data_size);
    if (type.form == Form::vector) {
      // Of 16 bits, and 16 unused. The backend refuses one that is too long.
      add(static_cast<uint32_t>(std::min<size_t>(present, INT16_MAX)));
    } else if (type.form == Form::bits) {
      add(bit_count);
    }
  }
  add_present_elements(selection, present);
}

void ValueWriter::add_array(const abi::OutputType& type, Array& array, uint64_t bit_count) {
  const int32_t height = extent_of(array.shape().height);
  const int32_t width = extent_of(array.shape().width);
  if (type.form == Form::vector && height > 1 && width > 1) {
    throw Error(sqlstate::datatype_mismatch, "{} is a vector, and cannot take a {} x {} matrix",
                subject(type), height, width);
  }
  const int32_t of_column[] = {height, 1};
  const int32_t of_matrix[] = {height, width, 1, 1};
  std::span<const int32_t> bounds = array.bounds();
  if (bounds.empty()) {
    bounds = width == 1 ? std::span<const int32_t>(of_column) : of_matrix;
  }
  const bool by_column = type.is_column_major && bounds.size() == std::size(of_matrix);
  add_selection(type, Selection::all(array, arrays::nulls_of(array), by_column), bounds,
                static_cast<uint32_t>(std::min<uint64_t>(bit_count, UINT32_MAX)));
}

void ValueWriter::add_row(const abi::OutputType& type, Array& matrix, const std::byte* nulls,
                          size_t row) {
  const auto [height, width, element_size, is_column_major] = matrix.shape();
  const int32_t bounds[] = {extent_of(width), 1};
  add_selection(type,
                {matrix, nulls, width, is_column_major ? row : row * width,
                 is_column_major ? height : 1, width},
                bounds, 0);
}

void ValueWriter::add_strings(const abi::OutputType& type, std::span<const abi::Chars> items) {
  size_t data_size = 0;
  bool has_nulls = false;
  for (const abi::Chars& item : items) {
    has_nulls |= item.data == nullptr;
    data_size += item.data != nullptr
                     ? round_up(length_header_size + item.size, string_element_alignment)
                     : 0;
  }
  const int32_t bounds[] = {extent_of(items.size()), 1};
  start_array(type, bounds, items.size(), data_size, has_nulls,
              [items](size_t index) { return items[index].data == nullptr; });
  for (const abi::Chars& item : items) {
    if (item.data != nullptr) {
      add_chars(type, item);
      align(string_element_alignment);
    }
  }
}

void ValueWriter::add_value(const abi::OutputType& type, const abi::Value& value) {
  using Kind = abi::Value::Kind;
  if (value.kind == Kind::word) {
    std::memcpy(extend(type.length), &value.word, type.length);
  } else if (value.kind == Kind::pointer) {
    copy_pointed_to(value.pointer, type.length, arguments_,
                    [this](size_t size) { return extend(size); });
  } else if (value.kind == Kind::chars) {
    add_chars(type, {static_cast<const char*>(value.pointer), value.word});
  } else if (value.kind == Kind::array) {
    add_array(type, arrays::find(value.array), value.word);
  } else {
    add_strings(type, strings::items_of(value.word));
  }
}

}  // namespace plcuda::worker::typed
