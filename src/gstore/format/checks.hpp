// Stored bytes are checked as they are decoded: a dump can be edited, and a disk can fail.
#pragma once

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace plcuda::gstore {

inline Error damaged(std::string_view why) {
  return Error(sqlstate::data_corrupted, "the data of a gstore_fdw table is damaged")
      .detail("{}", why)
      .hint("Restore it from a backup, or empty it with TRUNCATE and load it again.");
}

inline void require_intact(bool condition, const char* why) {
  if (!condition) {
    throw damaged(why);
  }
}

// Takes values from the front of a span.
class ByteReader {
 public:
  explicit ByteReader(Bytes bytes) : rest_(bytes) {}

  Bytes take(size_t size) {
    require_intact(size <= rest_.size(), "A record ends early.");
    return std::exchange(rest_, rest_.subspan(size)).first(size);
  }

  template <class T>
  T take() {
    return load<T>(take(sizeof(T)).data());
  }

  Bytes rest() const { return rest_; }

 private:
  Bytes rest_;
};

}  // namespace plcuda::gstore
