#include "keeper/shelf.hpp"

#include <algorithm>

#include "base/files.hpp"

namespace plcuda::keeper {
namespace {

using namespace std::chrono_literals;
using State = Image::State;

constexpr auto chore_interval = 500ms;
constexpr auto revocation_interval = 2ms;

// An older snapshot may be between two calls.
constexpr auto superseded_life = 2s;

// A stopped worker must not keep others from loading.
constexpr auto longest_wait_for_unmapping = 10s;

// A context takes half a gigabyte of the GPU, and a third of a second to make again.
constexpr auto idle_device_life = 60s;

void retire(Image& image) {
  image.state = State::retired;
  image.touched = Clock::now();
}

bool is_shared(const Image& image) { return image.state == State::ready && !image.exported; }

Error no_room(const Request& request) {
  return {sqlstate::out_of_memory, "{} of table \"{}\" does not fit on the {}",
          request.exported ? "export" : "image", request.table_name,
          channel::is_cpu(request.key.device) ? "CPU device" : "GPU"};
}

}  // namespace

template <class Condition>
uint64_t Shelf::bytes_on(int32_t device, Condition counts) const {
  uint64_t bytes = 0;
  for (const Image& image : images_) {
    bytes += image.key.device == device && counts(image) ? image.bytes : 0;
  }
  return bytes;
}

Device& Shelf::device(int32_t number) {
  if (!devices_.contains(number)) {
    devices_.emplace(
        number,
        OpenDevice{channel::is_cpu(number) ? open_cpu_device() : open_gpu(number), Clock::now()});
  }
  return *devices_.at(number).device;
}

Image* Shelf::find(const ImageKey& key) {
  const auto found = std::find_if(images_.begin(), images_.end(), [&](const Image& image) {
    return image.key == key && image.state != State::retired && !image.exported;
  });
  return found != images_.end() ? &*found : nullptr;
}

// The last one made, unless that was for an old snapshot.
Image* Shelf::latest(StoreId store, int32_t device) {
  Image* found = nullptr;
  for (Image& image : images_) {
    if (image.key.store == store && image.key.device == device && is_shared(image) &&
        (found == nullptr || !image.outdated || found->outdated)) {
      found = &image;
    }
  }
  return found;
}

bool Shelf::is_superseded(const Image& image) {
  return is_shared(image) && latest(image.key.store, image.key.device) != &image;
}

// A resident image gives way only to its own successor.
bool Shelf::is_immovable(const Image& image, const Request& request, std::span<const Pin> held) {
  if (std::any_of(held.begin(), held.end(), [&](const Pin& pin) { return &*pin == &image; })) {
    return true;
  }
  if (image.state == State::retired) {
    return false;
  }
  const bool gives_way = image.key.store == request.key.store && !request.exported;
  return image.exported || (is_shared(image) && stores_[image.key.store].resident && !gives_way &&
                            !is_superseded(image));
}

// Superseded images go first, then the new one's predecessor, then those used longest ago.
Image* Shelf::choose_victim(const Request& request, std::span<const Pin> held) {
  const auto rank = [&](const Image& image) {
    const bool is_predecessor = image.key.store == request.key.store && !request.exported;
    return std::tuple(!is_superseded(image), !is_predecessor, image.last_use());
  };
  Image* victim = nullptr;
  for (Image& image : images_) {
    if (image.key.device == request.key.device && is_shared(image) && image.references() == 0 &&
        !is_immovable(image, request, held) && (victim == nullptr || rank(image) < rank(*victim))) {
      victim = &image;
    }
  }
  return victim;
}

void Shelf::evict(Image& image, const Request& request) {
  const bool replaced =
      is_superseded(image) || (image.key.store == request.key.store && !request.exported);
  stores_[image.key.store].evictions += replaced ? 0 : 1;
  retire(image);
}

bool Shelf::make_room(const Request& request, uint64_t limit, std::span<const Pin> held) {
  const auto fits_beside = [&](auto counts) {
    return request.bytes + bytes_on(request.key.device, counts) <= limit;
  };
  const auto refuse = [&](auto counts) {
    return no_room(request)
        .detail(
            "It needs {} bytes. plcuda.gstore_memory_limit allows {}, of which {} are held by "
            "resident tables, exports and running calls.",
            request.bytes, limit, bytes_on(request.key.device, counts))
        .hint("Raise the limit, or release some of that. SQL on the table needs no image.");
  };

  const auto stays = [&](const Image& image) { return is_immovable(image, request, held); };
  if (!fits_beside(stays)) {
    throw refuse(stays);
  }
  const auto is_busy = [&](const Image& image) { return stays(image) || image.references() != 0; };
  if (!fits_beside(is_busy)) {
    if (!request.may_wait) {
      throw refuse(is_busy);
    }
    return false;
  }
  while (!fits_beside([](const Image& image) { return image.state != State::retired; })) {
    Image* const victim = choose_victim(request, held);
    if (victim == nullptr) {  // A call has begun since we looked.
      return false;
    }
    evict(*victim, request);
  }
  free_retired();
  return fits_beside([](const Image& /*image*/) { return true; });
}

std::optional<Shelf::Work> Shelf::begin(const Request& request, std::span<const Pin> held) {
  const ImageKey& key = request.key;
  Device& memory = device(key.device);
  Store& store = stores_[key.store];
  store.witness = request.witness;
  store.resident = request.resident;

  // A writer that calls a function after each change would otherwise fill the device. A version
  // that has been used since its successor came has a reader with an older snapshot.
  for (Image& image : images_) {
    if (image.key.store == key.store && image.references() == 0 && is_superseded(image) &&
        image.last_use() < latest(key.store, image.key.device)->published) {
      retire(image);
    }
  }
  free_retired();
  const uint64_t limit = request.limit.value_or(memory.default_limit());
  if (request.bytes <= limit && request.bytes > memory.capacity()) {
    throw no_room(request)
        .detail("It needs {} bytes, and the device has {} in all.", request.bytes,
                memory.capacity())
        .hint("Split the table. SQL on it needs no image.");
  }
  if (!make_room(request, limit, held)) {
    return std::nullopt;
  }

  std::unique_ptr<Block> block = memory.allocate(request.bytes, request.exported);
  if (!block) {
    const auto is_going = [](const Image& image) {
      return image.state == State::retired && image.pins == 0;
    };
    if (bytes_on(key.device, is_going) != 0) {
      return std::nullopt;
    }
    if (Image* const victim = choose_victim(request, held)) {
      evict(*victim, request);
      return std::nullopt;
    }
    throw no_room(request)
        .detail("It needs {} bytes, and the device has less than that free. Other images take {}.",
                request.bytes, bytes_on(key.device, [](const Image& /*image*/) { return true; }))
        .hint("See what else is using the device. SQL on the table needs no image.");
  }
  Image* const base = latest(key.store, key.device);
  images_.push_back(
      {key, request.rows, request.bytes, request.exported, request.outdated, std::move(block)});
  return Work{Pin(images_.back()), base != nullptr ? std::optional<Pin>(*base) : std::nullopt};
}

void Shelf::publish(Image& image, UniqueFd plan) {
  image.block->finish();
  image.plan = std::move(plan);
  image.published = image.touched = Clock::now();
  if (image.state == State::filling) {
    image.state = State::ready;
    stores_[image.key.store].loads += image.exported ? 0 : 1;
  }
}

size_t Shelf::evict(StoreId store) {
  size_t count = 0;
  for (Image& image : images_) {
    if (image.key.store == store && is_shared(image) && image.references() == 0) {
      retire(image);
      ++count;
    }
  }
  if (count != 0) {
    ++stores_[store].evictions;
  }
  return count;
}

// An export lasts until its connection gives it up.
void Shelf::forget(StoreId store) {
  for (Image& image : images_) {
    if (image.key.store == store && image.state != State::retired && !image.exported) {
      retire(image);
    }
  }
  stores_.erase(store);
}

void Shelf::set_resident(StoreId store, bool resident) {
  if (const auto found = stores_.find(store); found != stores_.end()) {
    found->second.resident = resident;
  }
}

void Shelf::drop_holders(const LeaseTable& table, std::optional<size_t> index) {
  for (Image& image : images_) {
    image.drop_holders(table, index);
  }
}

std::vector<StoreRecord> Shelf::list_stores(uint32_t database) const {
  std::vector<StoreRecord> records;
  for (const auto& [id, store] : stores_) {
    if (id.database == database) {
      records.push_back({id.table, store.resident, store.loads, store.evictions});
    }
  }
  return records;
}

std::vector<ImageRecord> Shelf::list_images(uint32_t database) const {
  std::vector<ImageRecord> records;
  for (const Image& image : images_) {
    if (image.key.store.database == database && image.state == State::ready) {
      const Clock::duration idle = std::max(Clock::now() - image.last_use(), Clock::duration());
      records.push_back({image.key.store.table, image.key.device, image.rows, image.bytes,
                         image.references(), image.exported,
                         std::chrono::duration_cast<std::chrono::microseconds>(idle)});
    }
  }
  return records;
}

// Returns whether a worker has yet to unmap one.
bool Shelf::free_retired() {
  const Clock::time_point now = Clock::now();
  bool waiting = false;
  images_.remove_if([&](Image& image) {
    if (image.pins != 0 || is_shared(image)) {
      return false;
    }
    // It may also be a released export, or one whose builder left.
    if (image.references() != 0) {
      image.touched = now;
    }
    const bool unmapped = image.revoke_leases() || now - image.touched > longest_wait_for_unmapping;
    waiting |= !unmapped && image.references() == 0;
    return unmapped;
  });
  return waiting;
}

void Shelf::forget_dropped_stores() {
  std::map<std::string, bool> is_gone;
  std::vector<StoreId> dropped;
  for (const auto& [id, store] : stores_) {
    const auto [known, is_new] = is_gone.try_emplace(store.witness);
    if (is_new) {
      known->second = is_removed(store.witness.c_str());
    }
    if (known->second) {
      dropped.push_back(id);
    }
  }
  for (const StoreId store : dropped) {
    forget(store);
  }
}

Clock::duration Shelf::tidy() {
  if (const Clock::time_point now = Clock::now(); now >= next_chores_) {
    next_chores_ = now + chore_interval;
    forget_dropped_stores();
    for (Image& image : images_) {
      devices_.at(image.key.device).last_needed = now;
      if (image.references() == 0 && now - image.last_use() > superseded_life &&
          is_superseded(image)) {
        retire(image);
      }
    }
    std::erase_if(devices_, [now](const auto& open) {
      return now - open.second.last_needed > idle_device_life;
    });
  }
  return free_retired() ? revocation_interval : chore_interval;
}

}  // namespace plcuda::keeper
