#include "worker/images.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "base/blocked_signals.hpp"
#include "base/memory_file.hpp"
#include "base/plain_waiter.hpp"
#include "channel/keeper_link.hpp"
#include "driver/driver.hpp"
#include "worker/cpu_device.hpp"
#include "worker/gpu.hpp"
#include "worker/gpu_transfers.hpp"
#include "worker/per_lane.hpp"

namespace plcuda::worker::images {
namespace {

using namespace channel::keeper;
using State = Lease::State;

class MappedImage {
 public:
  MappedImage(const ImageKey& key, const Answer& answer) : key_(key), handle_(answer.handle) {
    if (channel::is_cpu(key.device)) {
      file_ = FileMapping(answer.attachment, FileMapping::Access::read);
      address_ = file_.data();
      handle_.device = 0;  // The number that a program knows it by.
      worker::cpu_device::add_image(file_.bytes());
      return;
    }
    driver::Allocation allocation = 0;
    driver::check(
        driver::import_allocation(&allocation, reinterpret_cast<void*>(answer.attachment.get()),
                                  driver::shared_by_descriptor),
        "open an image on the GPU");
    address_ = reinterpret_cast<void*>(
        on_gpu_.emplace(allocation, answer.count, key.device, driver::Access::read).address());
  }
  MappedImage(const MappedImage&) = delete;
  MappedImage& operator=(const MappedImage&) = delete;

  ~MappedImage() {
    if (!on_gpu_) {
      worker::cpu_device::remove_image(file_.bytes());
    }
  }

  const ImageKey& key() const { return key_; }

  void describe(StoreArgument& argument) const {
    argument.handle = handle_;
    argument.address = address_;
  }

  bool contains(const void* address) const {
    return abi::to_word(address) - abi::to_word(address_) < handle_.bytes;
  }

  const std::byte* read(const std::byte* address, size_t size) {
    auto found = copies_.find({address, size});
    if (found == copies_.end()) {
      std::vector<std::byte> copy(size);
      gpu::download(copy.data(), address, size);
      found = copies_.emplace(std::pair(address, size), std::move(copy)).first;
    }
    return found->second.data();
  }

 private:
  ImageKey key_;
  ImageHandle handle_;
  void* address_ = nullptr;
  FileMapping file_;
  std::optional<driver::Mapping> on_gpu_;
  std::map<std::pair<const std::byte*, size_t>, std::vector<std::byte>> copies_;
};

// All that a lane has from one keeper. A thread gives back what the keeper revokes, even while
// a call runs, and everything once the keeper is gone.
class Tenancy {
 public:
  Tenancy(UniqueFd socket, const UniqueFd& lease_file)
      : link_(std::move(socket), waiter_),
        lease_mapping_(lease_file, FileMapping::Access::write),
        leases_(reinterpret_cast<Lease*>(lease_mapping_.data()), Lease::count),
        revocations_(link_.exchange({.kind = Request::Kind::enrol}, lease_file.get()).attachment) {}

  bool keeper_is_gone() const { return keeper_is_gone_; }
  void note_keeper_gone() { keeper_is_gone_ = true; }

  void open(StoreArgument& argument) {
    const std::lock_guard lock(mutex_);
    const auto is_wanted = [&](size_t index) {
      return images_[index] && images_[index]->key() == argument.key;
    };
    auto held = std::find_if(held_.begin(), held_.end(), is_wanted);
    if (held == held_.end()) {
      size_t index = 0;
      while (index < Lease::count &&
             !(is_wanted(index) && leases_[index].change(State::idle, State::in_use))) {
        ++index;
      }
      held = held_.insert(held_.end(), index < Lease::count ? index : attach(argument.key));
    }
    images_[*held]->describe(argument);
  }

  void end_call() {
    const std::lock_guard lock(mutex_);
    for (const size_t index : held_) {
      leases_[index].last_use.store(std::chrono::steady_clock::now(), std::memory_order_relaxed);
      leases_[index].state.store(State::idle, std::memory_order_release);
    }
    held_.clear();
    if (keeper_is_gone_) {
      give_back();
    }
  }

  bool contains(const void* address) const {
    return std::any_of(held_.begin(), held_.end(),
                       [&](size_t index) { return images_[index]->contains(address); });
  }

  const std::byte* read(const std::byte* address, size_t size) {
    const std::lock_guard lock(read_mutex_);
    for (const size_t index : held_) {
      if (images_[index]->contains(address)) {
        return images_[index]->read(address, size);
      }
    }
    throw Error(sqlstate::external_routine_exception, "a table was used outside its call");
  }

  void watch() {
    while (!keeper_is_gone_) {
      pollfd events[] = {{.fd = link_.socket().get(), .events = POLLRDHUP, .revents = 0},
                         {.fd = revocations_.get(), .events = POLLIN, .revents = 0}};
      poll(events, std::size(events), -1);
      eventfd_t count = 0;
      if (events[0].revents != 0 ||
          (eventfd_read(revocations_.get(), &count) != 0 && errno == EBADF)) {
        note_keeper_gone();
      }
      const std::lock_guard lock(mutex_);
      give_back();
    }
  }

 private:
  bool is_held(size_t index) const {
    return std::find(held_.begin(), held_.end(), index) != held_.end();
  }

  void vacate(size_t index) {
    images_[index].reset();
    leases_[index].state = State::vacant;
  }

  void give_back() {
    for (size_t index = 0; index < Lease::count; ++index) {
      if ((keeper_is_gone_ || leases_[index].state == State::revoked) && !is_held(index)) {
        vacate(index);
      }
    }
  }

  // Takes a vacant lease, or else the one that was used longest ago.
  size_t attach(const ImageKey& key) {
    const auto rank = [this](size_t index) {
      return std::tuple(is_held(index), images_[index].has_value(), leases_[index].last_use.load());
    };
    size_t index = 0;
    for (size_t other = 1; other < Lease::count; ++other) {
      index = rank(other) < rank(index) ? other : index;
    }
    vacate(index);

    const Answer answer = link_.exchange(
        {.kind = Request::Kind::attach, .key = key, .index = static_cast<uint32_t>(index)});
    if (answer.kind != Response::Kind::done) {
      throw Missing{};
    }
    try {
      images_[index].emplace(key, answer);
    } catch (const Error&) {
      vacate(index);
      throw;
    }
    return index;
  }

  PlainWaiter waiter_;
  Link link_;
  FileMapping lease_mapping_;
  std::span<Lease> leases_;
  UniqueFd revocations_;
  std::atomic<bool> keeper_is_gone_ = false;
  std::mutex read_mutex_;  // Apart, since a read waits for the function's kernels.
  std::mutex mutex_;
  std::array<std::optional<MappedImage>, Lease::count> images_;
  std::vector<size_t> held_;  // By the running call.
};

Path keeper_directory;

struct LaneImages {
  std::shared_ptr<Tenancy> tenancy;
  bool call_has_images = false;
};

PerLane<LaneImages> lane;

void start_watching(const std::shared_ptr<Tenancy>& watched) {
  const BlockedSignals blocked;  // A function's signals are for its own threads.
  std::thread([watched] {
    cuda::set_device(gpu::device_id());
    watched->watch();
  }).detach();
}

void connect() {
  UniqueFd socket = channel::connect_in(keeper_directory);
  if (!socket) {
    throw Missing{};
  }
  lane->tenancy = std::make_shared<Tenancy>(
      std::move(socket), create_memory_file("plcuda-leases", Lease::count * sizeof(Lease)));
  start_watching(lane->tenancy);
}

}  // namespace

void find_keeper_in(Path directory) { keeper_directory = std::move(directory); }

void open(StoreArgument& argument) {
  try {
    if (!lane->call_has_images && (!lane->tenancy || lane->tenancy->keeper_is_gone())) {
      lane->tenancy.reset();
      connect();
    }
    lane->call_has_images = true;
    lane->tenancy->open(argument);
  } catch (const Gone&) {
    if (lane->tenancy) {
      lane->tenancy->note_keeper_gone();
    }
    throw Missing{};
  }
}

void end_call() {
  if (std::exchange(lane->call_has_images, false)) {
    lane->tenancy->end_call();
  }
}

bool contains(const void* address) {
  return lane->call_has_images && lane->tenancy->contains(address);
}

const std::byte* read(const std::byte* address, size_t size) {
  return lane->tenancy->read(address, size);
}

}  // namespace plcuda::worker::images
