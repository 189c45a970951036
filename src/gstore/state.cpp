#include "gstore/state.hpp"

#include "gstore/format/checks.hpp"
#include "gstore/writer.hpp"

extern "C" {
#include <access/parallel.h>
#include <access/xact.h>
}

namespace plcuda::gstore {

storage::Totals checked_totals(const storage::Version& version, const storage::Listing& listing) {
  storage::Totals totals = listing.totals(false);
  require_intact(version.is_ours || totals == version.totals,
                 "Its chunks are not those that were committed.");
  totals.add(listing.totals(true));
  return totals;
}

State State::as_of(const std::shared_ptr<const Store>& store, Snapshot snapshot) {
  const SharedSnapshot chosen = Writer::prepare_read(store->id, snapshot);
  return {store, chosen};
}

State State::latest(const std::shared_ptr<const Store>& store) {
  return {store, borrow(SnapshotSelf)};
}

State::State(const std::shared_ptr<const Store>& store, const SharedSnapshot& snapshot)
    : State(store, snapshot, storage::read_version(store->location(), snapshot.get())) {}

State::State(std::shared_ptr<const Store> store, SharedSnapshot snapshot,
             const std::optional<storage::Version>& version)
    : snapshot_(std::move(snapshot)),
      reader_(std::move(store), version.value_or(storage::Version()), snapshot_.get()) {
  if (version) {
    storage::Listing listing =
        storage::Directory{reader_.store().location(), version->lineage}.read(snapshot_.get());
    committed_version_ = version->totals.version;
    totals_ = checked_totals(*version, listing);
    chunks_ = std::move(listing.chunks);
    std::erase_if(chunks_, [](const Chunk& chunk) { return chunk.live_rows() == 0; });
  }
}

bool State::is_outdated() const {
  const std::optional<storage::Version> latest =
      storage::read_version(reader_.store().location(), SnapshotSelf);
  return committed_version_ != (latest ? latest->totals.version : 0);
}

storage::Totals totals_as_of(Location location, Snapshot snapshot) {
  return totals_with(location, Writer::prepare_read(location.store, snapshot));
}

storage::Totals totals_with(Location location, const SharedSnapshot& chosen) {
  const std::optional<storage::Version> version = storage::read_version(location, chosen.get());
  if (!version) {
    return {};
  }
  const auto changed = transaction_changes().find(location.store);
  const bool is_changed = changed != transaction_changes().end();
  const bool leader_has_written =
      IsParallelWorker() && TransactionIdIsValid(GetTopTransactionIdIfAny());
  if (!is_changed && !leader_has_written) {
    return version->totals;
  }

  Changes* const seen_whole =
      is_changed && chosen->curcid > changed->second.last_command ? &changed->second : nullptr;
  if (seen_whole != nullptr && seen_whole->known_totals &&
      seen_whole->known_totals->first == version->totals.version) {
    return seen_whole->known_totals->second;
  }
  const storage::Totals totals =
      checked_totals(*version, storage::Directory{location, version->lineage}.read(chosen.get()));
  if (seen_whole != nullptr) {
    seen_whole->known_totals = {version->totals.version, totals};
  }
  return totals;
}

}  // namespace plcuda::gstore
