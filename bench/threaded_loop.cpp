// threaded_loop sum|copy ELEMENTS ROUNDS
// Prints the seconds that one round of y = a * x + y, or of a copy, takes on threads that are
// already running, one a core, over huge pages.
#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <barrier>
#include <chrono>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

float* filled(size_t count, float value) {
  void* const memory = mmap(nullptr, count * sizeof(float), PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, count * sizeof(float), MADV_HUGEPAGE);
  std::fill_n(static_cast<float*>(memory), count, value);
  return static_cast<float*>(memory);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    return 2;
  }
  const bool copies = std::string(argv[1]) == "copy";
  const size_t count = std::stoul(argv[2]);
  const int rounds = std::stoi(argv[3]);
  const float* const x = filled(count, 1);
  float* const y = filled(count, 0);

  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  const int cores = CPU_COUNT(&allowed);
  std::vector<Clock::time_point> ends;
  ends.reserve(rounds + 1);
  std::barrier end_of_round(cores, [&]() noexcept { ends.push_back(Clock::now()); });
  {
    std::vector<std::jthread> threads(cores);
    for (int core = 0; core < cores; ++core) {
      threads[core] = std::jthread([=, &end_of_round] {
        const size_t first = count * core / cores;
        const size_t end = count * (core + 1) / cores;
        for (int round = 0; round <= rounds; ++round) {  // The first is a warm-up.
          if (copies) {
            std::copy(x + first, x + end, y + first);
          } else {
            for (size_t i = first; i < end; ++i) {
              y[i] = 3 * x[i] + y[i];
            }
          }
          end_of_round.arrive_and_wait();
        }
      });
    }
  }
  std::printf("%.9f\n", std::chrono::duration<double>(ends.back() - ends.front()).count() / rounds);
  return y[count - 1] == static_cast<float>(copies ? 1 : 3 * (rounds + 1)) ? 0 : 1;
}
