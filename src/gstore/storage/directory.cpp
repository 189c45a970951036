#include "gstore/storage/directory.hpp"

#include <algorithm>

#include "gstore/format/checks.hpp"
#include "gstore/storage/pages.hpp"

extern "C" {
#include <utils/snapmgr.h>
}

namespace plcuda::gstore::storage {
namespace {

enum RecordColumn {
  lineage_column = 1,
  chunk_number,
  record_id,
  chunk_rows,
  header_bytes,
  dead_rows
};

Totals totals_of(uint64_t id, const ChunkHeader& header, size_t record_bytes) {
  return {id, header.rows(), 0, static_cast<int64_t>(header.bytes() + record_bytes)};
}

Totals totals_of(uint64_t id, const RowSet& dead, size_t record_bytes) {
  return {id, -int64_t{dead.count()}, dead.count(), static_cast<int64_t>(record_bytes)};
}

void take_record(const Row& row, Chunk& chunk, ChunkRecords& records) {
  const uint64_t id = row.get(record_id);
  if (row.is_null(header_bytes)) {
    const Bytes bytes = row.bytes(dead_rows);
    const RowSet dead = RowSet::decode(bytes, row.integer(chunk_rows));
    chunk.dead.add(dead);
    records.deletions.push_back({row.address(), totals_of(id, dead, bytes.size()), row.is_ours()});
    return;
  }
  const Bytes bytes = row.bytes(header_bytes);
  require_intact(chunk.header.rows() == 0, "Two chunks have one number.");
  chunk.id = id;
  chunk.header = ChunkHeader::decode(bytes);
  records.header = {row.address(), totals_of(id, chunk.header, bytes.size()), row.is_ours()};
}

Listing list(Location location, const Search& search, const Directory::Wanted& is_wanted = {}) {
  Listing listing;
  Table(Table::chunks, location, AccessShareLock).scan(search, [&](const Row& row) {
    const int64_t number = row.integer(chunk_number);
    const int64_t rows = row.integer(chunk_rows);
    require_intact(rows > 0 && rows <= most_chunk_rows, "A chunk has an invalid record.");
    if (listing.chunks.empty() || listing.chunks.back().number != number) {
      listing.chunks.push_back({.number = number, .id = 0, .header = {}, .dead = RowSet(rows)});
      listing.records.emplace_back();
    }
    take_record(row, listing.chunks.back(), listing.records.back());
    if (is_wanted && !row.is_null(header_bytes) && !is_wanted(listing.chunks.back().header)) {
      listing.chunks.pop_back();
      listing.records.pop_back();
      return false;
    }
    return true;
  });
  for (const Chunk& chunk : listing.chunks) {
    require_intact(chunk.header.rows() == chunk.dead.rows(), "A chunk's header is missing.");
  }
  return listing;
}

void add_record(const Directory& directory, int64_t number, uint64_t id, uint32_t rows,
                RecordColumn column, Bytes bytes, CommandId command) {
  Table(Table::chunks, directory.location, RowExclusiveLock)
      .insert(1, command, [&](size_t /*index*/, NewRow& row) {
        row.set(lineage_column, directory.lineage);
        row.set(chunk_number, number);
        row.set(record_id, id);
        row.set(chunk_rows, rows);
        row.set_bytes(column, bytes);
      });
}

}  // namespace

void Listing::append(Listing later) {
  std::move(later.chunks.begin(), later.chunks.end(), std::back_inserter(chunks));
  std::move(later.records.begin(), later.records.end(), std::back_inserter(records));
}

Totals Listing::totals(bool ours) const {
  Totals sum;
  const auto add = [&](const Record& record) {
    sum.add(record.totals, record.is_ours == ours ? 1 : 0);
  };
  for (const ChunkRecords& of_chunk : records) {
    add(of_chunk.header);
    std::for_each(of_chunk.deletions.begin(), of_chunk.deletions.end(), add);
  }
  return sum;
}

Listing Directory::read(Snapshot snapshot, int64_t from, int64_t to) const {
  return list(location, {snapshot, Search::Range{lineage, from, to}});
}

Listing Directory::read_before(int64_t number, const Wanted& is_wanted) const {
  Listing listing =
      list(location, {SnapshotSelf, Search::Range{lineage, 0, number - 1}, BackwardScanDirection},
           is_wanted);
  std::reverse(listing.chunks.begin(), listing.chunks.end());
  std::reverse(listing.records.begin(), listing.records.end());
  return listing;
}

int64_t Directory::next_number() const {
  int64_t next = 0;
  Table(Table::chunks, location, AccessShareLock)
      .scan({SnapshotSelf, Search::Range{lineage}, BackwardScanDirection}, [&](const Row& row) {
        next = row.integer(chunk_number) + 1;
        return false;
      });
  return next;
}

Totals Directory::add_chunk(int64_t number, uint64_t id, const ChunkHeader& header,
                            CommandId command) const {
  const ByteBuffer bytes = header.encode();
  add_record(*this, number, id, header.rows(), header_bytes, bytes.bytes(), command);
  return totals_of(id, header, bytes.size());
}

Totals Directory::add_deletion(int64_t number, const RowSet& rows, CommandId command) const {
  const ByteBuffer bytes = rows.encode();
  const uint64_t id = random_id();
  add_record(*this, number, id, rows.rows(), dead_rows, bytes.bytes(), command);
  return totals_of(id, rows, bytes.size());
}

Totals Directory::remove_deletions(ChunkRecords& records) const {
  const Table table(Table::chunks, location, RowExclusiveLock);
  Totals change;
  for (const Record& record : std::exchange(records.deletions, {})) {
    table.remove(record.address);
    change.add(record.totals, -1);
  }
  return change;
}

Totals Directory::remove_chunk(const Chunk& chunk, ChunkRecords& records) const {
  Totals change = remove_deletions(records);
  Table(Table::chunks, location, RowExclusiveLock).remove(records.header.address);
  remove_pages(location, chunk.id);
  change.add(records.header.totals, -1);
  return change;
}

}  // namespace plcuda::gstore::storage
