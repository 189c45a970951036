#include "supervisor/dispatcher_connection.hpp"

#include "pg/descriptor_quota.hpp"
#include "pg/latch_waiter.hpp"
#include "supervisor/services.hpp"

namespace plcuda::supervisor {
namespace {

using namespace channel::dispatcher;

constexpr int most_attempts = 3;

struct StandingLink {
  pg::DescriptorQuota descriptors{2};
  std::unique_ptr<Link> link;
};

// Never destroyed: the end of the process closes it.
std::unique_ptr<Link>& standing_link() {
  static auto* const standing = new StandingLink;
  return standing->link;
}

std::unique_ptr<Link> open_link() {
  for (int attempts = 0; attempts < most_attempts; ++attempts) {
    try {
      return std::make_unique<Link>(connect_or_start(Service::dispatcher), MyProcPid,
                                    pg::latch_waiter());
    } catch (const Gone&) {
      continue;
    }
  }
  throw keeps_ending(Service::dispatcher);
}

}  // namespace

void keep_dispatcher_running() {
  if (!standing_link() || standing_link()->board().is_winding_down ||
      standing_link()->has_closed()) {
    standing_link() = open_link();
  }
}

void meet_dispatcher() {
  if (!standing_link()) {
    standing_link() = open_link();
  }
}

channel::Board* known_board() { return standing_link() ? &standing_link()->board() : nullptr; }

Answer ask_dispatcher(const Request& request) {
  for (int attempts = 0; attempts < most_attempts; ++attempts) {
    keep_dispatcher_running();
    try {
      return standing_link()->exchange(request);
    } catch (const Gone&) {
      continue;
    } catch (...) {
      standing_link().reset();
      throw;
    }
  }
  throw keeps_ending(Service::dispatcher);
}

void dismiss_workers_of_database() {
  if (const UniqueFd socket = connect_if_running(Service::dispatcher)) {
    channel::send_packet(socket, bytes_of(Request{.kind = Request::Kind::dismiss,
                                                  .worker = {.database = MyDatabaseId}}));
  }
}

// In this order, the board is that of the socket's dispatcher, unless that one has died.
std::unique_ptr<Link> connect_to_dispatcher() {
  UniqueFd socket = connect_or_start(Service::dispatcher);
  keep_dispatcher_running();
  return std::make_unique<Link>(std::move(socket), MyProcPid, pg::latch_waiter(),
                                standing_link()->share_board());
}

}  // namespace plcuda::supervisor
