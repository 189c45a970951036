#include "gstore/images/loading.hpp"

#include "gstore/images/batch_sender.hpp"
#include "gstore/images/housekeeping.hpp"
#include "gstore/images/placement.hpp"
#include "gstore/row_reader.hpp"
#include "gstore/storage/tables.hpp"
#include "pg/latch_waiter.hpp"
#include "settings/installation.hpp"
#include "settings/settings.hpp"

extern "C" {
#include <access/xlog.h>
}

namespace plcuda::gstore {
namespace {

using namespace std::chrono_literals;
using namespace channel::keeper;

// Two calls that each hold one image and wait for room for another would wait for ever.
constexpr auto longest_wait_with_pins = 10s;

// The batches, the plan, and the base's plan.
constexpr int descriptors_for_a_load = 3;

// A state as the makings of an image.
class Contents final : public SegmentSource {
 public:
  Contents(const State& state, std::span<const size_t> shown)
      : state_(state), columns_(state.reader().store().columns.size()) {
    for (const size_t column : shown) {
      columns_[column] = state.reader().store().columns[column];
    }
    plan_ = ImagePlan::make(columns_, state.chunks(), *this);
  }

  explicit Contents(const State& state) : Contents(state, all_columns(state.reader().store())) {}

  const ImagePlan& plan() const { return plan_; }

  void write(const ImagePlan& base, ImageTarget& target) {
    write_image_head(plan_, columns_, state_.reader().store().id, target);
    write_image_columns(plan_, base, *this, target);
  }

  std::optional<Summary> summary(size_t chunk, size_t column) override {
    return state_.reader().summary(state_.chunks()[chunk], column);
  }

  const Segment& read(size_t chunk, size_t column, Segment::Part part) override {
    pg::check_for_interrupts();
    state_.reader().read(state_.chunks()[chunk], column, part, segment_);
    return segment_;
  }

 private:
  const State& state_;
  std::vector<ImageColumn> columns_;
  Segment segment_;
  ImagePlan plan_;
};

channel::DeviceId home_of(const State& state) {
  return gstore::home_of(state.reader().store(), state.totals().version);
}

Answer ask_until_free(KeeperConnection& keeper, Request request, int attachment = -1) {
  const auto start = std::chrono::steady_clock::now();
  for (auto pause = 1ms;; pause = std::min(pause * 2, 16ms)) {
    Answer answer = keeper.link.exchange(request, attachment);
    if (answer.kind != Response::Kind::busy) {
      return answer;
    }
    pg::latch_waiter().wait(Waiter::no_descriptor, pause);
    request.may_wait =
        !keeper.holds_pins || std::chrono::steady_clock::now() - start < longest_wait_with_pins;
  }
}

Request request_to_begin(const State& state, const ImagePlan& plan, channel::DeviceId device,
                         bool exported) {
  const Store& store = state.reader().store();
  Request request{.kind = Request::Kind::begin,
                  .key = image_key(store, state.totals().version, device),
                  .rows = plan.rows,
                  .bytes = plan.bytes,
                  .limit = settings::gstore_memory_bytes(),
                  .resident = store.options.resident,
                  .outdated = state.is_outdated(),
                  .exported = exported};
  strlcpy(request.table_name, store.name.c_str(), sizeof request.table_name);
  // A standby runs no trigger when it replays DROP EXTENSION.
  const std::string witness =
      pg::call(RecoveryInProgress) ? storage::file_of_versions() : settings::database_directory();
  strlcpy(request.witness, witness.c_str(), sizeof request.witness);
  return request;
}

ImageHandle build(KeeperConnection& keeper, const State& state, Contents contents,
                  channel::DeviceId device, bool exported) {
  const pg::DescriptorQuota descriptors(descriptors_for_a_load);
  reconcile_images(keeper);
  BatchSender sender(keeper.link);
  const Answer begun = ask_until_free(
      keeper, request_to_begin(state, contents.plan(), device, exported), sender.file());
  if (begun.kind != Response::Kind::begun) {
    return begun.handle;  // Another backend was first.
  }
  contents.write(
      begun.attachment
          ? ImagePlan::decode(FileMapping(begun.attachment, FileMapping::Access::read).bytes())
          : ImagePlan(),
      sender);
  sender.finish();
  const UniqueFd plan = memory_file_with("plcuda-plan", contents.plan().encode().bytes());
  return keeper.link.exchange({.kind = Request::Kind::publish}, plan.get()).handle;
}

}  // namespace

ImageKey image_key(const Store& store, uint64_t version, channel::DeviceId device) {
  return {.store = {MyDatabaseId, store.id},
          .device = device,
          .version = version,
          .layout = store.layout_hash};
}

uint64_t pin_image(KeeperConnection& keeper, const State& state, channel::DeviceId device) {
  const Answer found = ask_until_free(
      keeper, {.kind = Request::Kind::pin,
               .key = image_key(state.reader().store(), state.totals().version, device)});
  const ImageHandle handle = found.kind == Response::Kind::done
                                 ? found.handle
                                 : build(keeper, state, Contents(state), device, false);
  keeper.holds_pins = true;
  return handle.bytes;
}

uint64_t prewarm_image(Oid store) {
  const State state = State::as_of(Store::open(store, AccessShareLock), snapshot_of_caller());
  uint64_t bytes = 0;
  if (state.totals().live_rows != 0) {
    with_keeper(
        [&](KeeperConnection& keeper) { bytes = pin_image(keeper, state, home_of(state)); });
  }
  return bytes;
}

ImageHandle export_image(KeeperConnection& keeper, const State& state,
                         std::span<const size_t> columns) {
  return build(keeper, state, Contents(state, columns), home_of(state), true);
}

void write_image(const State& state, std::span<const size_t> columns, ImageTarget& target) {
  Contents(state, columns).write(ImagePlan(), target);
}

uint64_t image_bytes(const State& state) { return Contents(state).plan().bytes; }

}  // namespace plcuda::gstore
