// An open-addressed table. A race can give a function two entries, so readers add them up.
#include "channel/statistics.hpp"

#include <bit>

namespace plcuda::channel {
namespace {

// No database has the OID 0.
constexpr uint64_t never_used = 0;
constexpr uint64_t removed = 1;

constexpr size_t most_probes = 256;

uint32_t database_of(uint64_t key) { return key >> 32; }

}  // namespace

Statistics::Entry* Statistics::find_or_add(uint64_t key) {
  constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  const size_t home = key * golden_ratio >> (64 - std::countr_zero(most_functions));
  for (size_t probe = 0; probe < most_probes; ++probe) {
    Entry& entry = entries_[(home + probe) % most_functions];
    uint64_t found = entry.key.load(std::memory_order_relaxed);
    if (((found == never_used || found == removed) &&
         entry.key.compare_exchange_strong(found, key)) ||
        found == key) {
      return &entry;
    }
  }
  return nullptr;
}

void Statistics::record(uint32_t database, uint32_t function, const CallTimes& times,
                        bool has_failed) {
  Entry* const entry = find_or_add(uint64_t{database} << 32 | function);
  if (entry == nullptr) {
    return;
  }
  ++entry->calls;
  if (has_failed) {
    ++entry->errors;
  }
  for (size_t phase = 0; phase < phase_count; ++phase) {
    if (const int64_t spent = times.spent[phase].count(); spent > 0) {
      entry->nanoseconds[phase] += spent;
    }
  }
}

std::map<uint32_t, Statistics::Totals> Statistics::of_database(uint32_t database) const {
  std::map<uint32_t, Totals> found;
  for (const Entry& entry : entries_) {
    if (const uint64_t key = entry.key; database_of(key) == database) {
      Totals& totals = found[static_cast<uint32_t>(key)];
      totals.calls += entry.calls;
      totals.errors += entry.errors;
      for (size_t phase = 0; phase < phase_count; ++phase) {
        totals.nanoseconds[phase] += entry.nanoseconds[phase];
      }
    }
  }
  return found;
}

void Statistics::reset(uint32_t database) {
  for (Entry& entry : entries_) {
    if (database_of(entry.key) == database) {
      entry.calls = 0;
      entry.errors = 0;
      for (std::atomic<uint64_t>& spent : entry.nanoseconds) {
        spent = 0;
      }
      entry.key = removed;
    }
  }
}

}  // namespace plcuda::channel
