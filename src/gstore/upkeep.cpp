#include "gstore/upkeep.hpp"

#include <algorithm>

#include "gstore/format/merging.hpp"
#include "gstore/locking.hpp"
#include "gstore/state.hpp"
#include "gstore/writer.hpp"

extern "C" {
#include <access/xact.h>
#include <utils/timestamp.h>
}

namespace plcuda::gstore {
namespace {

using storage::Listing;

// Changes a store's chunks, and adds up what that does to its totals.
class Rewriter {
 public:
  // It starts a command of its own, since a command cannot remove what it has written.
  Rewriter(const std::shared_ptr<const Store>& store, const storage::Version& version)
      : directory{store->location(), version.lineage},
        reader(store, version, SnapshotSelf),
        store_(store),
        version_(version),
        command_(pg::call([] {
          CommandCounterIncrement();
          return GetCurrentCommandId(true);
        })) {}

  void remove(Listing& listing, size_t index) {
    change.add(directory.remove_chunk(listing.chunks[index], listing.records[index]));
  }

  // Leaves a chunk with one record of deletions at most, or removes it if it has no live row.
  void fold_deletions(Listing& listing, size_t index) {
    const Chunk& chunk = listing.chunks[index];
    if (chunk.live_rows() == 0) {
      remove(listing, index);
    } else if (listing.records[index].deletions.size() > 1) {
      change.add(directory.remove_deletions(listing.records[index]));
      change.add(directory.add_deletion(chunk.number, chunk.dead, command_));
    }
  }

  // Replaces chunks by one that has their live rows. It takes the number of the last, so that the
  // dead index entries of the others do not lie in the way of the next append.
  void join(Listing& listing, ChunkRange range) {
    ChunkWriter rows(store_);
    for (size_t i = range.begin; i < range.end; ++i) {
      rows.add_chunk(listing.chunks[i], [&](size_t column) -> const Segment& {
        reader.read(listing.chunks[i], column, Segment::Part::whole, segment_);
        return segment_;
      });
      remove(listing, i);
    }
    if (!rows.empty()) {
      change.add(rows.write(version_, listing.chunks[range.end - 1].number, command_));
    }
  }

  storage::Directory directory;
  ChunkReader reader;
  storage::Totals change;

 private:
  std::shared_ptr<const Store> store_;
  const storage::Version& version_;
  CommandId command_;
  Segment segment_;
};

// The chunks that the transaction added, some before them, and those that it deleted rows from.
// Also gives where that unbroken tail starts.
std::pair<Listing, size_t> list_touched(const storage::Directory& directory,
                                        const Changes& changes) {
  Listing tail;
  if (changes.first_new_chunk) {
    Listing added = directory.read(SnapshotSelf, *changes.first_new_chunk);
    MergeRun run;
    for (const Chunk& chunk : added.chunks) {
      run.extend(chunk.header, true);
    }
    tail = directory.read_before(*changes.first_new_chunk,
                                 [&run](const ChunkHeader& old) { return run.extend(old, false); });
    tail.append(std::move(added));
  }
  Listing listing;
  for (const int64_t number : changes.chunks_with_deletions) {
    if (tail.chunks.empty() || number < tail.chunks.front().number) {
      listing.append(directory.read(SnapshotSelf, number, number));
    }
  }
  const size_t tail_start = listing.chunks.size();
  listing.append(std::move(tail));
  return {std::move(listing), tail_start};
}

std::vector<ChunkRange> choose_joins(const Listing& listing, size_t tail_start) {
  const std::span tail = std::span(listing.chunks).subspan(tail_start);
  size_t first_new = tail.size();
  while (first_new > 0 && listing.records[tail_start + first_new - 1].header.is_ours) {
    --first_new;
  }
  std::vector<ChunkRange> joins;
  for (const ChunkRange range : choose_merges(tail, first_new)) {
    const std::vector<ChunkRange> groups =
        group_chunks(listing.chunks, {tail_start + range.begin, tail_start + range.end});
    joins.insert(joins.end(), groups.begin(), groups.end());
  }
  return joins;
}

// A statement whose parameter made this call has yet to start, and must see the new chunks.
void end_rewrite(Changes& changes) {
  changes.note();
  pg::call(CommandCounterIncrement);
}

}  // namespace

bool settle(Oid id, const Changes& changes) {
  if (!holds_write_lock(id) || !is_store(id)) {
    return false;
  }
  const std::shared_ptr<const Store> store = Store::open(id, RowExclusiveLock);
  std::optional<storage::Version> version = storage::read_version(store->location(), SnapshotSelf);
  if (!version) {
    return false;
  }
  const bool had_rows = version->totals.live_rows != 0;
  Rewriter rewriter(store, *version);

  // Whatever removes committed chunks also writes the version row, and all is then counted anew.
  auto [listing, tail_start] = version->is_ours
                                   ? std::pair(rewriter.directory.read(SnapshotSelf), size_t{0})
                                   : list_touched(rewriter.directory, changes);
  storage::Totals totals = version->is_ours ? listing.totals(false) : version->totals;
  totals.add(listing.totals(true));

  std::vector<bool> is_joined(listing.chunks.size());
  for (const ChunkRange range : choose_joins(listing, tail_start)) {
    rewriter.join(listing, range);
    std::fill_n(is_joined.begin() + static_cast<ptrdiff_t>(range.begin), range.end - range.begin,
                true);
  }
  for (size_t i = 0; i < listing.chunks.size(); ++i) {
    if (!is_joined[i]) {
      rewriter.fold_deletions(listing, i);
    }
  }
  totals.add(rewriter.change);

  if (totals == storage::Totals() && !version->refreshed_at) {
    storage::purge(store->location());
  } else if (std::exchange(version->totals, totals) != totals) {
    storage::write_version(store->location(), *version);
  }
  return had_rows && totals.live_rows == 0;
}

int64_t compact(const std::shared_ptr<const Store>& store) {
  Writer::require_none(*store, "compact");
  Changes& changes = begin_change(*store);
  const storage::Version version = version_for_writing(*store);
  Rewriter rewriter(store, version);
  Listing listing = rewriter.directory.read(SnapshotSelf);
  const int64_t dead_rows = checked_totals(version, listing).dead_rows;

  storage::write_version(store->location(), version);
  for (const ChunkRange range : group_chunks(listing.chunks, {0, listing.chunks.size()})) {
    const Chunk& first = listing.chunks[range.begin];
    if (range.end - range.begin > 1 || !first.dead.empty() ||
        rewriter.reader.has_leftovers(first)) {
      rewriter.join(listing, range);
    }
  }
  end_rewrite(changes);
  return dead_rows;
}

void replace_rows(const Store& store, const std::function<void()>& fill) {
  Writer::require_none(store, "refresh");
  Changes& changes = begin_change(store);
  const storage::Directory directory{store.location(), version_for_writing(store).lineage};
  const int64_t first_new = directory.next_number();
  fill();

  storage::Version version = version_for_writing(store);
  version.refreshed_at = GetCurrentTransactionStartTimestamp();
  storage::write_version(store.location(), version);
  pg::call(CommandCounterIncrement);
  Listing old = directory.read(SnapshotSelf, 0, first_new - 1);
  for (size_t i = 0; i < old.chunks.size(); ++i) {
    directory.remove_chunk(old.chunks[i], old.records[i]);
  }
  end_rewrite(changes);
}

void remove_all_rows(const Store& store) {
  Changes& changes = begin_change(store);
  storage::purge(store.location());
  end_rewrite(changes);
}

}  // namespace plcuda::gstore
