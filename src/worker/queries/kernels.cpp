#include "worker/queries/kernels.hpp"

#include <list>
#include <mutex>

#include "driver/driver.hpp"
#include "worker/cpu_device.hpp"
#include "worker/gpu.hpp"
#include "worker/gpu_transfers.hpp"
#include "worker/gpu_waits.hpp"
#include "worker/module.hpp"
#include "worker/queries/scratch.hpp"

namespace plcuda::worker::queries {
namespace {

constexpr size_t most_loaded = 64;

unsigned multiprocessors() {
  int count = 1;
  cuda::device_attribute(&count, cuda::attribute_multiprocessors, gpu::device_id());
  return count;
}

// Each of these needs a thread that has opened the GPU.
class GpuKernel final : public Kernel {
 public:
  explicit GpuKernel(Bytes cubin) {
    constexpr std::string_view action = "load the kernel of a query";
    driver::Handle module = nullptr;
    driver::check(driver::load_module(&module, cubin.data()), action);
    module_.reset(module);
    driver::check(driver::find_kernel(&function_, module, "plcuda_query"), action);
    int resident = 0;
    driver::check(driver::resident_blocks(&resident, function_, query::most_threads, 0), action);
    blocks_ = multiprocessors() * std::max(resident, 1);
  }

  Grid full_grid() const override { return {blocks_, query::most_threads}; }

  void launch(Grid grid, const query::Arguments& arguments) override {
    void* parameters[] = {const_cast<query::Arguments*>(&arguments)};
    gpu::note_queued_work();
    driver::check(driver::launch(function_, grid.blocks, 1, 1, grid.threads, 1, 1, 0,
                                 reinterpret_cast<driver::Handle>(cuda::per_thread_stream),
                                 parameters, nullptr),
                  "launch the kernel of a query");
  }

 private:
  struct Unload {
    void operator()(driver::Handle module) const { driver::unload_module(module); }
  };

  std::unique_ptr<void, Unload> module_;
  driver::Handle function_ = nullptr;
  unsigned blocks_ = 0;
};

class CpuKernel final : public Kernel {
 public:
  explicit CpuKernel(Bytes library)
      : module_({reinterpret_cast<const char*>(library.data()), library.size()}, {}, 0) {}

  // A core is fastest with one thread, which reads its rows in order. A debug build takes the
  // paths that a GPU would.
  Grid full_grid() const override {
    constexpr unsigned blocks_for_a_core = 4;
    return {multiprocessors() * blocks_for_a_core,
            cpu_device::checks_accesses() ? query::most_threads : 1};
  }

  void launch(Grid grid, const query::Arguments& arguments) override {
    const uint64_t words[] = {grid.blocks, grid.threads,
                              abi::to_word(scratch::copy_of(std::span(&arguments, 1)))};
    abi::Call call{.arguments = words, .result = 0, .result_is_null = false};
    module_.entry_point()(&call);
  }

 private:
  Module module_;
};

std::mutex mutex;
std::list<std::pair<channel::ModuleKey, std::shared_ptr<Kernel>>> loaded;  // The latest first.

std::shared_ptr<Kernel> use_if_loaded(const channel::ModuleKey& key) {
  const std::lock_guard lock(mutex);
  const auto found = std::find_if(loaded.begin(), loaded.end(),
                                  [&key](const auto& entry) { return entry.first == key; });
  if (found == loaded.end()) {
    return nullptr;
  }
  loaded.splice(loaded.begin(), loaded, found);
  return found->second;
}

}  // namespace

// Loading and unloading can wait for other lanes' kernels, so neither is done under the lock.
std::shared_ptr<Kernel> Kernel::find(const channel::ModuleKey& key, Bytes image) {
  std::shared_ptr<Kernel> kernel = use_if_loaded(key);
  if (kernel) {
    return kernel;
  }
  if (cpu_device::is_in_use()) {
    kernel = std::make_shared<CpuKernel>(image);
  } else {
    kernel = std::make_shared<GpuKernel>(image);
  }
  std::shared_ptr<Kernel> oldest;
  const std::lock_guard lock(mutex);
  loaded.emplace_front(key, kernel);
  if (loaded.size() > most_loaded) {
    oldest = std::move(loaded.back().second);
    loaded.pop_back();
  }
  return kernel;
}

}  // namespace plcuda::worker::queries
