#include "gstore/storage/pages.hpp"

#include "gstore/format/checks.hpp"
#include "pg/checksum.hpp"

namespace plcuda::gstore::storage {
namespace {

enum PageColumn { chunk = 1, page, checksum, data, typed_values };

// Part of the format. With the other columns it fills a block of the usual size.
constexpr size_t page_bytes = 8064;
static_assert(BLCKSZ >= 8192);

constexpr const char* missing_page = "A page of a chunk is missing.";

int64_t typed_page(size_t slot) { return -1 - static_cast<int64_t>(slot); }

Datum checksum_of(Bytes bytes) { return Int32GetDatum(static_cast<int32>(pg::checksum(bytes))); }

}  // namespace

void write_pages(Location location, uint64_t chunk_id, std::span<const Bytes> parts,
                 CommandId command) {
  size_t total = 0;
  for (const Bytes part : parts) {
    total += part.size();
  }
  Bytes rest;
  const auto fill = [&](size_t number, NewRow& row) {
    std::byte bytes[page_bytes];
    const size_t size = std::min(page_bytes, total - number * page_bytes);
    for (size_t filled = 0; filled < size;) {
      if (rest.empty()) {
        rest = parts.front();
        parts = parts.subspan(1);
      }
      const size_t step = std::min(rest.size(), size - filled);
      std::copy_n(rest.data(), step, bytes + filled);
      rest = rest.subspan(step);
      filled += step;
    }
    row.set(chunk, chunk_id);
    row.set(page, number);
    row.set(checksum, checksum_of({bytes, size}));
    row.set_bytes(data, {bytes, size});
  };
  Table(Table::pages, location, RowExclusiveLock)
      .insert(round_up(total, page_bytes) / page_bytes, command, fill);
}

void write_typed_page(Location location, uint64_t chunk_id, size_t slot, Bytes value,
                      CommandId command) {
  Table(Table::pages, location, RowExclusiveLock)
      .insert(1, command, [&](size_t /*index*/, NewRow& row) {
        row.set(chunk, chunk_id);
        row.set(page, typed_page(slot));
        row.set_bytes(typed_values, value);
      });
}

void PageReader::read(uint64_t chunk_id, uint64_t offset, std::span<std::byte> target) const {
  const Search::Range range{static_cast<int64_t>(chunk_id),
                            static_cast<int64_t>(offset / page_bytes),
                            static_cast<int64_t>((offset + target.size() - 1) / page_bytes)};
  Table(Table::pages, location, AccessShareLock)
      .scan({.snapshot = snapshot, .range = range, .is_bulk = is_bulk}, [&](const Row& row) {
        const Bytes bytes = row.bytes(data);
        const size_t start = offset % page_bytes;
        const size_t size = std::min(target.size(), page_bytes - start);
        require_intact(row.get(page) == offset / page_bytes, missing_page);
        require_intact(start + size <= bytes.size() && checksum_of(bytes) == row.get(checksum),
                       "A page of a chunk does not match its checksum.");
        // Not memcpy, which g++ would expand here into slower code than the library's.
        std::copy_n(bytes.data() + start, size, target.data());
        target = target.subspan(size);
        offset += size;
        return !target.empty();
      });
  require_intact(target.empty(), missing_page);
}

void PageReader::read_typed(uint64_t chunk_id, size_t slot,
                            const std::function<void(Bytes)>& use) const {
  const Search::Range range{static_cast<int64_t>(chunk_id), typed_page(slot), typed_page(slot)};
  bool found = false;
  Table(Table::pages, location, AccessShareLock).scan({snapshot, range}, [&](const Row& row) {
    use(row.bytes(typed_values));
    found = true;
    return false;
  });
  require_intact(found, missing_page);
}

void remove_pages(Location location, uint64_t chunk_id) {
  Table(Table::pages, location, RowExclusiveLock)
      .remove_all(Search::Range{static_cast<int64_t>(chunk_id)});
}

}  // namespace plcuda::gstore::storage
