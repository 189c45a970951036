#include "keeper/image.hpp"

#include <sys/eventfd.h>

#include <algorithm>

namespace plcuda::keeper {

LeaseTable::LeaseTable(const UniqueFd& file)
    : mapping_(file, FileMapping::Access::write), event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!event_) {
    throw os_error("create an event");
  }
}

Lease& LeaseTable::at(size_t index) const {
  if (index >= mapping_.bytes().size() / sizeof(Lease)) {
    throw Error(sqlstate::internal_error, "there is no lease {}", index);
  }
  return reinterpret_cast<Lease*>(mapping_.data())[index];
}

void LeaseTable::announce_revocation() const { eventfd_write(event_.get(), 1); }

uint32_t Image::references() const {
  return pins + std::count_if(holders.begin(), holders.end(), [](const Holder& holder) {
           return holder.table->at(holder.index).state == Lease::State::in_use;
         });
}

Clock::time_point Image::last_use() const {
  Clock::time_point latest = touched;
  for (const Holder& holder : holders) {
    latest = std::max(latest, holder.table->at(holder.index).last_use.load());
  }
  return latest;
}

void Image::drop_holders(const LeaseTable& table, std::optional<size_t> index) {
  touched = std::min(last_use(), Clock::now());
  std::erase_if(holders, [&](const Holder& holder) {
    return holder.table == &table && holder.index == index.value_or(holder.index);
  });
}

bool Image::revoke_leases() {
  std::erase_if(holders, [](const Holder& holder) {
    Lease& lease = holder.table->at(holder.index);
    if (lease.change(Lease::State::idle, Lease::State::revoked)) {
      holder.table->announce_revocation();
    }
    return lease.state == Lease::State::vacant;
  });
  return holders.empty();
}

}  // namespace plcuda::keeper
