// What one snapshot sees of a store.
#pragma once

#include "gstore/chunk_reader.hpp"
#include "gstore/snapshots.hpp"

namespace plcuda::gstore {

class State {
 public:
  // As a query with that snapshot sees it.
  static State as_of(const std::shared_ptr<const Store>& store, Snapshot snapshot);

  // With all that is committed, and all of this transaction's. The caller keeps writers out.
  static State latest(const std::shared_ptr<const Store>& store);

  // With exactly that snapshot.
  State(const std::shared_ptr<const Store>& store, const SharedSnapshot& snapshot);

  // Whether a later version has been committed.
  bool is_outdated() const;

  const storage::Totals& totals() const { return totals_; }
  const std::vector<Chunk>& chunks() const { return chunks_; }  // Those that have live rows.
  const ChunkReader& reader() const { return reader_; }

 private:
  State(std::shared_ptr<const Store> store, SharedSnapshot snapshot,
        const std::optional<storage::Version>& version);

  SharedSnapshot snapshot_;
  ChunkReader reader_;
  uint64_t committed_version_ = 0;
  storage::Totals totals_;
  std::vector<Chunk> chunks_;
};

// State::as_of(...).totals(), by one look-up unless this transaction has just changed the store.
storage::Totals totals_as_of(Location location, Snapshot snapshot);
storage::Totals totals_with(Location location, const SharedSnapshot& chosen);  // Exactly that one.

// Throws if the listing, which must be whole, is not what the version row says.
storage::Totals checked_totals(const storage::Version& version, const storage::Listing& listing);

}  // namespace plcuda::gstore
