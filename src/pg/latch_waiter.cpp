#include "pg/latch_waiter.hpp"

#include "pg/guard.hpp"

extern "C" {
#include <storage/latch.h>
#include <utils/wait_event.h>
}

namespace plcuda::pg {
namespace {

class LatchWaiter final : public Waiter {
 public:
  void wait(int fd, std::chrono::milliseconds timeout) override {
    const int events = WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH |
                       (fd != no_descriptor ? WL_SOCKET_READABLE : 0);
    call([&] {
      CHECK_FOR_INTERRUPTS();
      WaitLatchOrSocket(MyLatch, events, fd, timeout.count(), PG_WAIT_EXTENSION);
      ResetLatch(MyLatch);
      CHECK_FOR_INTERRUPTS();
    });
  }

  void check_for_interrupts() override { pg::check_for_interrupts(); }
};

}  // namespace

Waiter& latch_waiter() {
  static LatchWaiter waiter;
  return waiter;
}

}  // namespace plcuda::pg
