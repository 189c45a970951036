// Prints the seconds of a round trip between two processes that spin on shared memory.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>

namespace {

constexpr int warm_ups = 100'000;
constexpr int trips = 1'000'000;

struct alignas(128) Counter {
  void wait_for(int trip) const {
    while (value.load(std::memory_order_acquire) != trip) {
    }
  }

  std::atomic<int> value;
};

}  // namespace

int main() {
  void* const memory =
      mmap(nullptr, 2 * sizeof(Counter), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  const pid_t child = memory != MAP_FAILED ? fork() : -1;
  if (child < 0) {
    return EXIT_FAILURE;
  }
  alarm(60);  // Neither spins on for ever if the other is gone.
  Counter& request = static_cast<Counter*>(memory)[0];
  Counter& reply = static_cast<Counter*>(memory)[1];
  std::chrono::steady_clock::time_point start;
  for (int trip = 1; trip <= warm_ups + trips; ++trip) {
    if (child == 0) {
      request.wait_for(trip);
      reply.value.store(trip, std::memory_order_release);
    } else {
      request.value.store(trip, std::memory_order_release);
      reply.wait_for(trip);
    }
    if (trip == warm_ups) {
      start = std::chrono::steady_clock::now();
    }
  }
  if (child != 0) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    std::printf("%.12g\n", elapsed.count() / trips);
    waitpid(child, nullptr, 0);
  }
}
