// The errors and notices that several of the functions share.
#pragma once

#include "plcuda/text.h"

namespace plcuda_ml {

inline plcuda::error_code bad_data() { return plcuda::error_code("22000"); }
inline plcuda::error_code bad_argument() { return plcuda::error_code("22023"); }
inline plcuda::error_code wrong_type() { return plcuda::error_code("42804"); }
inline plcuda::error_code too_large() { return plcuda::error_code("54000"); }

inline void require_range(const char* name, long long value, long long least, long long most) {
  if (value < least || value > most) {
    plcuda::error(bad_argument(), "%s must be from %lld to %lld, not %lld", name, least, most,
                  value);
  }
}

inline void require_nonnegative(const char* name, double value) {
  if (!std::isfinite(value) || value < 0) {
    plcuda::error(bad_argument(), "%s must be finite and not negative, not %g", name, value);
  }
}

template <class T>
void require_finite(const char* name, const plcuda::array<T>& values) {
  if (values.has_nulls()) {
    plcuda::error(plcuda::error_code("22004"), "%s must not contain NULL", name);
  }
  for (const T value : values) {
    if (!std::isfinite(value)) {
      plcuda::error(bad_argument(), "%s must not contain NaN or infinity", name);
    }
  }
}

[[noreturn]] inline void refuse_type(const plcuda::table& store, plcuda::text column,
                                     const char* hint) {
  plcuda::error(wrong_type().hint(hint), "column \"%s\" has type %s", column,
                store.type_name(column));
}

inline void report_skipped(size_t rows) {
  if (rows != 0) {
    plcuda::notice("skipped %zu %s with NULLs", rows, rows == 1 ? "row" : "rows");
  }
}

// Ending the call at this point saves its worker, and the other calls in it.
inline void stop_if_cancelled() {
  if (plcuda::interrupted()) {
    plcuda::error(plcuda::error_code("57014"), "the call was cancelled");
  }
}

inline void report_progress(size_t done, size_t total) {
  plcuda::progress(static_cast<int64_t>(done), static_cast<int64_t>(total));
  stop_if_cancelled();
}

}  // namespace plcuda_ml
