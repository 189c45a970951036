#include "worker/typed/strings.hpp"

#include <cstdio>
#include <deque>
#include <memory>
#include <memory_resource>
#include <mutex>
#include <vector>

#include "worker/arguments.hpp"
#include "worker/per_lane.hpp"
#include "worker/typed/layouts.hpp"
#include "worker/typed/refusals.hpp"

namespace plcuda::worker::typed::strings {
namespace {

struct List {
  std::string subject() const { return subject_of(argument_name, "a list of strings"); }

  abi::Chars& at(size_t index) {
    if (index >= items.size()) {
      throw index_out_of_range(index, subject(), items.size());
    }
    return items[index];
  }

  const char* argument_name = nullptr;
  bool is_null = false;
  std::vector<abi::Chars> items;
};

struct State {
  std::mutex mutex;  // For a function's own threads.
  std::pmr::monotonic_buffer_resource characters{std::pmr::new_delete_resource()};
  std::deque<List> lists;
  abi::Strings first_serial = 1;
};

PerLane<State> lane;

abi::Strings add(List list) {
  const std::lock_guard lock(lane->mutex);
  lane->lists.push_back(std::move(list));
  return lane->first_serial + lane->lists.size() - 1;
}

List* find_if_any(abi::Strings serial) {
  if (serial == 0) {
    return nullptr;
  }
  const std::lock_guard lock(lane->mutex);
  if (serial - lane->first_serial >= lane->lists.size()) {
    throw from_earlier_call("a list of strings");
  }
  return &lane->lists[serial - lane->first_serial];
}

List& find(abi::Strings serial) {
  List* const list = find_if_any(serial);
  if (list == nullptr || list->is_null) {
    throw is_null(list != nullptr ? list->argument_name : nullptr, "a list of strings");
  }
  return *list;
}

std::vector<abi::Chars> items_in(const std::byte* array) {
  const auto header = load<ArrayHeader>(array);
  size_t count = header.dimensions != 0 ? 1 : 0;
  for (int i = 0; i < header.dimensions; ++i) {
    count *= load<int32_t>(array + sizeof header + i * sizeof(int32_t));
  }
  const size_t end_of_bounds = sizeof header + 2 * sizeof(int32_t) * header.dimensions;
  const auto* const bitmap = reinterpret_cast<const uint8_t*>(array + end_of_bounds);
  const std::byte* next = array + (header.data_offset != 0 ? header.data_offset : end_of_bounds);

  std::vector<abi::Chars> items(count);
  for (size_t i = 0; i < count; ++i) {
    if (header.data_offset == 0 || (bitmap[i / 8] >> i % 8 & 1) != 0) {
      items[i] = {reinterpret_cast<const char*>(next + length_header_size),
                  length_of(next) - length_header_size};
      next += round_up(length_of(next), string_element_alignment);
    }
  }
  return items;
}

}  // namespace

std::span<const abi::Chars> items_of(abi::Strings list) { return find(list).items; }

std::string formatted(const char* format, va_list arguments) {
  char* text = nullptr;
  const int size = vasprintf(&text, format, arguments);
  if (size < 0) {
    throw os_error("format a message");
  }
  const std::unique_ptr<char, void (*)(void*)> owner(text, std::free);
  return {text, static_cast<size_t>(size)};
}

void end_call() {
  lane->first_serial += lane->lists.size();
  lane->lists.clear();
  lane->characters.release();
}

}  // namespace plcuda::worker::typed::strings

using namespace plcuda::worker;
using namespace plcuda::worker::typed;
using namespace plcuda::worker::typed::strings;

const char* plcuda_chars_copy(const char* data, size_t size) {
  require_possible_size(size, 1, 1);
  const std::lock_guard lock(lane->mutex);
  auto* const copy = static_cast<char*>(lane->characters.allocate(size + 1, 1));
  *std::copy_n(data, size, copy) = '\0';
  return copy;
}

plcuda::abi::Chars plcuda_chars_format(const char* format, va_list arguments) {
  const std::string text = formatted(format, arguments);
  return {plcuda_chars_copy(text.data(), text.size()), text.size()};
}

plcuda::abi::Strings plcuda_strings_of_argument(int argument, const char* name) {
  const std::span<std::byte> bytes = argument_bytes(argument);
  return add({.argument_name = name,
              .is_null = bytes.empty(),
              .items = bytes.empty() ? std::vector<plcuda::abi::Chars>() : items_in(bytes.data())});
}

plcuda::abi::Strings plcuda_strings_create(size_t size) {
  require_possible_size(size, 1, sizeof(plcuda::abi::Chars));
  return add({.items = std::vector<plcuda::abi::Chars>(size)});
}

bool plcuda_strings_are_null(plcuda::abi::Strings list) {
  const List* const found = find_if_any(list);
  return found == nullptr || found->is_null;
}

size_t plcuda_strings_size(plcuda::abi::Strings list) { return find(list).items.size(); }

plcuda::abi::Chars plcuda_strings_get(plcuda::abi::Strings list, size_t index, bool allows_null) {
  List& found = find(list);
  if (found.at(index).data == nullptr && !allows_null) {
    throw null_element(index, found.subject());
  }
  return found.at(index);
}

void plcuda_strings_set(plcuda::abi::Strings list, size_t index, plcuda::abi::Chars value) {
  find(list).at(index) = value;
}

void plcuda_strings_append(plcuda::abi::Strings list, plcuda::abi::Chars value) {
  find(list).items.push_back(value);
}
