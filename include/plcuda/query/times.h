// Operations on dates and timestamps: days and microseconds since the start of 2000. The ends of
// each integer type stand for the infinities.
#pragma once

#include "plcuda/row/values.h"

namespace plcuda::query::operations {

inline constexpr int64_t microseconds_in_day = 86'400'000'000;

// An end is the first day that is out of range.
inline constexpr int64_t first_day = -2'451'545;
inline constexpr int64_t end_of_dates = 2'145'031'949;
inline constexpr int64_t end_of_timestamp_days = 106'751'983;

template <class T>
__forceinline__ bool is_finite(bool& /*fails*/, T time) {
  return time != row::lowest<T> && time != ~row::lowest<T>;
}

template <class To, class From>
__forceinline__ To infinity_like(From time) {
  return time < 0 ? row::lowest<To> : ~row::lowest<To>;
}

__forceinline__ int32_t date_plus(bool& fails, int32_t date, int64_t days) {
  if (!is_finite(fails, date)) {
    return date;
  }
  fails = date + days < first_day || date + days >= end_of_dates;
  return static_cast<int32_t>(date + days);
}

__forceinline__ int32_t date_minus(bool& fails, int32_t date, int64_t days) {
  return date_plus(fails, date, -days);
}

__forceinline__ int32_t date_difference(bool& fails, int32_t a, int32_t b) {
  fails = !is_finite(fails, a) || !is_finite(fails, b);
  return static_cast<int32_t>(int64_t{a} - b);
}

// A date that is too late for a timestamp compares as later than any, and earlier than infinity.
__forceinline__ int64_t date_to_compare(bool& fails, int32_t date) {
  if (!is_finite(fails, date)) {
    return infinity_like<int64_t>(date);
  }
  const int64_t day = date < first_day ? first_day : date;
  return (day < end_of_timestamp_days ? day : end_of_timestamp_days) * microseconds_in_day;
}

__forceinline__ int64_t date_to_timestamp(bool& fails, int32_t date) {
  fails = is_finite(fails, date) && date >= end_of_timestamp_days;
  return date_to_compare(fails, date);
}

__forceinline__ int32_t timestamp_to_date(bool& fails, int64_t time) {
  if (!is_finite(fails, time)) {
    return infinity_like<int32_t>(time);
  }
  return static_cast<int32_t>(time / microseconds_in_day -
                              (time % microseconds_in_day < 0 ? 1 : 0));
}

// For what a row function returns.

__forceinline__ int32_t checked_date(bool& fails, int32_t date) {
  return date_plus(fails, date, 0);
}

__forceinline__ int64_t checked_timestamp(bool& fails, int64_t time) {
  fails = is_finite(fails, time) && (time < first_day * microseconds_in_day ||
                                     time >= end_of_timestamp_days * microseconds_in_day);
  return time;
}

}  // namespace plcuda::query::operations
