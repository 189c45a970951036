// Strings in sequence, each after its length, for passing between our own processes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace plcuda::channel {

inline Bytes as_bytes(std::string_view text) { return bytes_at(text.data(), text.size()); }

class FieldWriter {
 public:
  static constexpr uint64_t null_length = UINT64_MAX;

  void add(std::optional<std::string_view> text) {
    add_value<uint64_t>(text ? text->size() : null_length);
    bytes_.append(as_bytes(text.value_or("")));
  }

  template <class T>
  void add_value(const T& value) {
    bytes_.append(bytes_of(value));
  }

  Bytes bytes() const { return bytes_.bytes(); }

 private:
  ByteBuffer bytes_;
};

class FieldReader {
 public:
  explicit FieldReader(Bytes bytes) : rest_(bytes) {}

  bool at_end() const { return rest_.empty(); }

  std::optional<std::string_view> take_nullable() {
    const auto length = take_value<uint64_t>();
    if (length == FieldWriter::null_length) {
      return std::nullopt;
    }
    return std::string_view(reinterpret_cast<const char*>(advance(length)), length);
  }

  std::string take() { return std::string(take_nullable().value_or("")); }

  template <class T>
  T take_value() {
    return load<T>(advance(sizeof(T)));
  }

 private:
  const std::byte* advance(size_t size) {
    if (size > rest_.size()) {
      throw Error(sqlstate::internal_error, "a message between PL/CUDA's processes is cut short");
    }
    return std::exchange(rest_, rest_.subspan(size)).data();
  }

  Bytes rest_;
};

}  // namespace plcuda::channel
