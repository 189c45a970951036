#include "worker/typed/arrays.hpp"

#include <algorithm>
#include <deque>
#include <mutex>
#include <vector>

#include "base/bytes.hpp"
#include "worker/arguments.hpp"
#include "worker/gpu_transfers.hpp"
#include "worker/per_lane.hpp"
#include "worker/typed/layouts.hpp"
#include "worker/typed/refusals.hpp"

namespace plcuda::worker::typed::arrays {
namespace {

struct State {
  std::recursive_mutex mutex;  // For a function's own threads.

  // None is ever freed, so that a handle in a persistent function's static still leads to one.
  std::deque<Array> records;
  size_t records_in_use = 0;
  uint64_t last_serial = 0;
  bool makes_column_major = false;

  std::vector<Array*> away_from_device;
  std::atomic<bool> any_away = false;
};

PerLane<State> lane;

Array& unused_record() {
  if (lane->records_in_use == lane->records.size()) {
    lane->records.emplace_back();
  }
  return lane->records[lane->records_in_use++];
}

std::string subject(const Array& array) { return subject_of(array.argument_name(), "an array"); }

std::byte* on_host(Array& array) {
  const bool was_away = array.is_away_from_device();
  std::byte* const values = array.on_host();
  if (!was_away && array.is_away_from_device()) {
    lane->away_from_device.push_back(&array);
    lane->any_away = true;
  }
  return values;
}

Array& mask_of(Array& array) {
  if (array.mask() == nullptr) {
    array.start_mask(unused_record(), ++lane->last_serial);
  }
  return *array.mask();
}

bool may_have_nulls(const Array& array) {
  return array.came_with_nulls() || array.mask() != nullptr;
}

bool is_null_at(Array& array, size_t index) {
  if (index >= array.size()) {
    throw index_out_of_range(index, subject(array), array.size());
  }
  return may_have_nulls(array) && on_host(mask_of(array))[index] != std::byte{0};
}

Array& find_whole(const abi::Array& handle, bool allows_nulls) {
  Array& array = find(handle);
  if (!allows_nulls && array.came_with_nulls() && nulls_of(array) != nullptr) {
    throw Error(sqlstate::null_value_not_allowed, "{} contains NULLs", subject(array))
        .hint("Pass plcuda::allow_nulls to device() or data(), and look at nulls().");
  }
  return array;
}

void read_array(std::span<std::byte> bytes, Array::Shape& shape, Array::Source& source) {
  const auto header = load<ArrayHeader>(bytes.data());
  const size_t dimensions = header.dimensions;
  source.bounds = {reinterpret_cast<const int32_t*>(&bytes[sizeof header]), 2 * dimensions};
  const size_t end_of_bounds = sizeof header + source.bounds.size_bytes();
  source.values = bytes.data() + (header.data_offset != 0 ? header.data_offset : end_of_bounds);
  if (header.data_offset != 0) {
    source.bitmap = reinterpret_cast<const uint8_t*>(&bytes[end_of_bounds]);
  }
  shape.height = dimensions != 0 ? source.bounds[0] : 0;
  shape.width = dimensions != 0 ? 1 : 0;
  for (size_t i = 1; i < dimensions; ++i) {
    shape.width *= source.bounds[i];
  }
  source.is_column_major = source.is_column_major && dimensions <= 2;
}

}  // namespace

bool any() { return lane->records_in_use != 0; }

Array& find(const abi::Array& handle) {
  auto* const array = static_cast<Array*>(handle.state);
  if (array != nullptr && array->serial() != handle.serial) {
    throw from_earlier_call("an array");
  }
  if (array == nullptr || handle.is_null) {
    throw is_null(array != nullptr ? array->argument_name() : nullptr, "an array");
  }
  return *array;
}

const std::byte* nulls_of(Array& array) {
  if (!may_have_nulls(array)) {
    return nullptr;
  }
  const std::byte* const nulls = on_host(mask_of(array));
  const auto is_set = [](std::byte flag) { return flag != std::byte{0}; };
  return std::any_of(nulls, nulls + array.size(), is_set) ? nulls : nullptr;
}

void return_to_device() {
  if (lane->any_away.load(std::memory_order_relaxed)) {
    const std::lock_guard lock(lane->mutex);
    lane->any_away = false;
    for (Array* const array : std::exchange(lane->away_from_device, {})) {
      array->return_to_device();
    }
  }
}

void end_call() {
  for (; lane->records_in_use != 0; --lane->records_in_use) {
    lane->records[lane->records_in_use - 1].end();
  }
  lane->away_from_device.clear();
  lane->any_away.store(false, std::memory_order_relaxed);
  lane->makes_column_major = false;
}

}  // namespace plcuda::worker::typed::arrays

using namespace plcuda;
using namespace plcuda::worker;
using namespace plcuda::worker::typed;
using namespace plcuda::worker::typed::arrays;

void plcuda_use_column_major() { lane->makes_column_major = true; }

void plcuda_array_of_argument(plcuda::abi::Array* array, int argument, const char* name,
                              plcuda::abi::Form form, uint32_t element_size, bool is_column_major) {
  const std::span<std::byte> bytes = argument_bytes(argument);
  Array::Shape shape{.element_size = element_size, .is_column_major = lane->makes_column_major};
  Array::Source source;
  source.is_column_major = is_column_major;
  if (!bytes.empty() && form == plcuda::abi::Form::array) {
    read_array(bytes, shape, source);
  } else if (!bytes.empty()) {
    source.values = bytes.data() + header_size(form);
    shape.height = (bytes.size() - header_size(form)) / element_size;
    shape.width = 1;
  }
  *array = unused_record().start_argument(++lane->last_serial, name, shape, source);
}

void plcuda_array_create(plcuda::abi::Array* array, size_t height, size_t width,
                         uint32_t element_size) {
  require_possible_size(height, width, element_size);
  const std::lock_guard lock(lane->mutex);
  *array = unused_record().start(++lane->last_serial,
                                 {height, width, element_size, lane->makes_column_major});
}

void plcuda_array_mask(plcuda::abi::Array* mask, const plcuda::abi::Array* array) {
  const std::lock_guard lock(lane->mutex);
  *mask = mask_of(find(*array)).handle();
}

void plcuda_array_refuse_null(const plcuda::abi::Array* array) {
  find(*array);
  std::terminate();
}

void plcuda_array_refuse_place(const plcuda::abi::Array* array, size_t row, size_t column) {
  throw Error(sqlstate::array_subscript_error, "({}, {}) is out of range for {}",
              static_cast<int64_t>(row), static_cast<int64_t>(column), subject(find(*array)))
      .detail("It has {} rows and {} columns, numbered from 0.", array->height, array->width);
}

void* plcuda_array_element(const plcuda::abi::Array* array, size_t index) {
  const std::lock_guard lock(lane->mutex);
  Array& found = find(*array);
  if ((index >= found.size() || found.came_with_nulls()) && is_null_at(found, index)) {
    throw null_element(index, subject(found))
        .hint("Test is_null({0}) first. To give it a value, clear nulls()[{0}].", index);
  }
  return on_host(found) + index * found.shape().element_size;
}

void* plcuda_array_on_host(const plcuda::abi::Array* array, bool allows_nulls) {
  const std::lock_guard lock(lane->mutex);
  return on_host(find_whole(*array, allows_nulls));
}

void* plcuda_gpu_array(const plcuda::abi::Array* array, bool allows_nulls) {
  const std::lock_guard lock(lane->mutex);
  return find_whole(*array, allows_nulls).on_device();
}

bool plcuda_array_has_nulls(const plcuda::abi::Array* array) {
  const std::lock_guard lock(lane->mutex);
  return nulls_of(find(*array)) != nullptr;
}

bool plcuda_array_is_null_at(const plcuda::abi::Array* array, size_t index) {
  const std::lock_guard lock(lane->mutex);
  return is_null_at(find(*array), index);
}

void* plcuda_gpu_allocate(size_t count, size_t element_size) {
  require_possible_size(count, 1, element_size);
  return count != 0 ? gpu::allocate_zeros(count * element_size) : nullptr;
}

void plcuda_gpu_join_streams() { gpu::join_streams(); }
