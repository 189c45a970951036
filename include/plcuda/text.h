// Text, and lists of it. Apart from typed.h because of what <string_view> costs to compile.
#pragma once

#include <string_view>

#include "plcuda/typed.h"

namespace plcuda {

// Its characters last as long as the call, so one that is made from another string has a copy.
// The attribute has g++ report an unused variable, as it would a scalar's.
class __attribute__((warn_unused)) text : public std::string_view {
 public:
  text() = default;
  text(null_t /*null*/) {}
  explicit text(abi::Chars lasting) : std::string_view(lasting.data, lasting.size) {}

  text(const char* string) {
    if (string != nullptr) {
      *this = std::string_view(string);
    }
  }

  template <detail::characters String>
  text(const String& string)
      : std::string_view(plcuda_chars_copy(string.data(), string.size()), string.size()) {}

  bool is_null() const { return data() == nullptr; }

  const char* c_str() const {
    return is_null() ? "" : data()[size()] == '\0' ? data() : plcuda_chars_copy(data(), size());
  }

  // A new copy each time.
  view<const char> device() const { return make_array<char>(*this).device(); }

  abi::Value as_value() const {
    return {is_null() ? abi::Value::Kind::null : abi::Value::Kind::chars, size(), data()};
  }
};

// NOLINTNEXTLINE(modernize-avoid-variadic-functions): the compilers check only C's kind of format.
__attribute__((format(printf, 1, 2))) inline text format(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const text formatted(plcuda_chars_format(format, arguments));
  va_end(arguments);
  return formatted;
}

template <class... Values>
requires detail::any_object<Values...> text format(const char* format, const Values&... values) {
  return plcuda::format(format, detail::printable(values)...);
}

// An array of text or bytea, or a column of them in a set. A handle, like plcuda::array.
class strings {
 public:
  class iterator {
   public:
    iterator(abi::Strings list, size_t index) : list_(list), index_(index) {}
    text operator*() const { return text(plcuda_strings_get(list_, index_, false)); }
    iterator& operator++() { return ++index_, *this; }
    bool operator==(const iterator&) const = default;

   private:
    abi::Strings list_;
    size_t index_;
  };

  strings() = default;
  strings(null_t /*null*/) {}
  explicit strings(abi::Strings list) : list_(list) {}

  bool is_null() const { return plcuda_strings_are_null(list_); }
  size_t size() const { return plcuda_strings_size(list_); }
  bool empty() const { return size() == 0; }
  iterator begin() const { return {list_, 0}; }
  iterator end() const { return {list_, size()}; }

  // NOLINTNEXTLINE(readability-const-return-type): an assignment to it would be lost.
  const text operator[](size_t index) const { return *iterator(list_, index); }
  bool is_null(size_t index) const {
    return plcuda_strings_get(list_, index, true).data == nullptr;
  }

  void set(size_t index, const text& value) const {
    plcuda_strings_set(list_, index, {value.data(), value.size()});
  }
  void push_back(const text& value) {
    list_ = is_null() ? plcuda_strings_create(0) : list_;
    plcuda_strings_append(list_, {value.data(), value.size()});
  }

  abi::Value as_value() const {
    return {is_null() ? abi::Value::Kind::null : abi::Value::Kind::strings, list_};
  }

 private:
  abi::Strings list_ = 0;
};

// An argument that is an array of bit strings.
class bit_strings {
 public:
  bit_strings(abi::Strings list, const void* value) : items_(list), value_(value) {}

  bool is_null() const { return items_.is_null(); }
  bool is_null(size_t index) const { return items_.is_null(index); }
  size_t size() const { return items_.size(); }
  bool empty() const { return items_.empty(); }

  // A copy. An item is its number of bits, and then its bytes.
  bits operator[](size_t index) const {
    const text item = items_[index];
    uint32_t size = 0;
    __builtin_memcpy(&size, item.data(), sizeof size);
    return {make_array<uint8_t>(item.substr(sizeof size)), size};
  }

  // So that it can be returned.
  operator const void*() const { return value_; }

 private:
  strings items_;
  const void* value_;
};

// Full of NULLs.
inline strings make_strings(size_t size = 0) { return strings(plcuda_strings_create(size)); }

namespace detail {

inline text text_argument(const void* value) {
  return value != nullptr ? text(abi::Chars{VARDATA(value), VARSIZE(value) - VARHDRSZ}) : text();
}

}  // namespace detail
}  // namespace plcuda
