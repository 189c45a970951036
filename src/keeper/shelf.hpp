#pragma once

#include <list>
#include <map>

#include "keeper/image.hpp"

namespace plcuda::keeper {

// All images, and the choice of which ones go.
class Shelf {
 public:
  struct Work {
    Pin image;
    std::optional<Pin> base;
  };

  // One that is ready or being filled. Exports are never found.
  Image* find(const ImageKey& key);

  // Makes room for a new image and allocates it. Empty if that has to wait for memory that others
  // are about to give up. Throws if there will not be enough while the caller holds what it does.
  std::optional<Work> begin(const Request& request, std::span<const Pin> held);
  void publish(Image& image, UniqueFd plan);

  // Returns how many went.
  size_t evict(StoreId store);
  void forget(StoreId store);
  void set_resident(StoreId store, bool resident);
  void drop_holders(const LeaseTable& table, std::optional<size_t> index);

  std::vector<StoreRecord> list_stores(uint32_t database) const;
  std::vector<ImageRecord> list_images(uint32_t database) const;

  // Frees what is no longer wanted. Returns how soon to call it again.
  Clock::duration tidy();

  bool empty() const { return images_.empty() && stores_.empty(); }

 private:
  struct Store {
    std::string witness;
    bool resident = false;
    uint64_t loads = 0;
    uint64_t evictions = 0;
  };

  struct OpenDevice {
    std::unique_ptr<Device> device;
    Clock::time_point last_needed;
  };

  Device& device(int32_t number);
  Image* latest(StoreId store, int32_t device);
  bool is_superseded(const Image& image);
  bool is_immovable(const Image& image, const Request& request, std::span<const Pin> held);
  Image* choose_victim(const Request& request, std::span<const Pin> held);
  bool make_room(const Request& request, uint64_t limit, std::span<const Pin> held);
  void evict(Image& image, const Request& request);
  bool free_retired();
  void forget_dropped_stores();

  template <class Condition>
  uint64_t bytes_on(int32_t device, Condition counts) const;

  std::map<int32_t, OpenDevice> devices_;
  std::map<StoreId, Store> stores_;
  std::list<Image> images_;
  Clock::time_point next_chores_;
};

}  // namespace plcuda::keeper
