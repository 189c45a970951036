#pragma once

#include "channel/shared_buffer.hpp"
#include "worker/arguments.hpp"
#include "worker/typed/array.hpp"

namespace plcuda::worker::typed {

// Writes a function's typed values into the result buffer, in PostgreSQL's forms.
class ValueWriter {
 public:
  ValueWriter(channel::SharedBuffer& buffer, const Arguments& arguments)
      : buffer_(buffer), arguments_(arguments) {}

  size_t size() const { return size_; }

  // Adds bytes for the caller to fill in, at once: the buffer moves as it grows.
  std::byte* extend(size_t size);
  std::byte* at(size_t offset) const { return buffer_.data() + offset; }
  void align(size_t alignment);

  // Any but a NULL.
  void add_value(const abi::OutputType& type, const abi::Value& value);

  void add_chars(const abi::OutputType& type, abi::Chars chars);

  // The elements alone, row by row.
  void add_elements(Array& array);

  // One row of a matrix, as an array or a vector. `nulls` is from arrays::nulls_of.
  void add_row(const abi::OutputType& type, Array& matrix, const std::byte* nulls, size_t row);

 private:
  struct Selection;

  template <class T>
  void add(const T& plain);
  void start_varlena(const abi::OutputType& type, size_t size);
  void add_selection(const abi::OutputType& type, const Selection& selection,
                     std::span<const int32_t> bounds, uint32_t bit_count);
  void add_present_elements(const Selection& selection, size_t present);
  template <class IsNull>
  void start_array(const abi::OutputType& type, std::span<const int32_t> bounds, size_t count,
                   size_t data_size, bool has_nulls, IsNull is_null);
  void add_array(const abi::OutputType& type, Array& array, uint64_t bit_count);
  void add_strings(const abi::OutputType& type, std::span<const abi::Chars> items);

  channel::SharedBuffer& buffer_;
  const Arguments& arguments_;
  size_t size_ = 0;
  size_t limit_ = 0;  // Looked up only for a large result.
};

}  // namespace plcuda::worker::typed
