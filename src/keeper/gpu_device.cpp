// On a GPU an image is an allocation that workers import by descriptor, and map for reading only.
// CUDA gives no IPC handle for such memory, so an export is an ordinary allocation.
#include <optional>
#include <vector>

#include "keeper/copy_kernel.hpp"
#include "keeper/device.hpp"

namespace plcuda::keeper {
namespace {

using driver::Address;

// One block of threads is too few for more than this.
constexpr uint64_t largest_kernel_copy = uint64_t{256} << 10;

// After a fault a context fails every call, for as long as its process lives.
void check(driver::Status status, std::string_view action) {
  try {
    driver::check(status, action);
  } catch (const Error& error) {
    if (status != driver::out_of_memory && driver::synchronize() != driver::success) {
      throw DeviceLost(error.message());
    }
    throw;
  }
}

class Context {
 public:
  explicit Context(int number) : number_(number) {
    const std::string action = fmt::format("open GPU {}", number);
    int count = 0;
    driver::check(driver::initialize(0), action);
    driver::check(driver::device_count(&count), action);
    if (number >= count) {
      throw Error(sqlstate::object_not_in_prerequisite_state, "GPU {} does not exist", number)
          .detail("The server can see {} GPU{}, numbered from 0.", count, count == 1 ? "" : "s")
          .hint("Change the table's option \"pinning\", or plcuda.device_id.");
    }
    driver::check(driver::retain_context(&handle_, number), action);
  }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { driver::release_context(number_); }

  int number() const { return number_; }
  void enter() const { driver::set_context(handle_); }

 private:
  int number_;
  driver::Handle handle_ = nullptr;
};

// Applies batches, by way of a buffer on the GPU.
class Copier {
 public:
  explicit Copier(const Context& context) {
    constexpr std::string_view action = "prepare the GPU for images";
    context.enter();
    driver::Handle module = nullptr;
    check(driver::load_module(&module, copy_kernel::source), action);
    check(driver::find_kernel(&kernel_, module, copy_kernel::name), action);
    check(driver::allocate(&data_, Batch::most_bytes), action);
    check(driver::allocate(&copies_, Batch::most_pieces * sizeof(copy_kernel::Copy)), action);
  }

  void apply(std::span<const Batch::Piece> pieces, Bytes data, Address target, Address base) {
    constexpr std::string_view action = "fill an image on the GPU";
    if (!data.empty()) {
      check(driver::upload(data_, data.data(), data.size()), action);
    }
    std::vector<copy_kernel::Copy> small;
    for (const Batch::Piece& piece : pieces) {
      const copy_kernel::Copy copy{target + piece.target,
                                   (piece.from_base ? base : data_) + piece.source, piece.size};
      if (copy.size > largest_kernel_copy) {
        check(driver::copy(copy.target, copy.source, copy.size), action);
      } else {
        small.push_back(copy);
      }
    }
    if (!small.empty()) {
      void* arguments[] = {&copies_};
      check(driver::upload(copies_, small.data(), small.size() * sizeof small[0]), action);
      check(driver::launch(kernel_, small.size(), 1, 1, copy_kernel::block_threads, 1, 1, 0,
                           nullptr, arguments, nullptr),
            action);
    }
    check(driver::synchronize(), action);
  }

 private:
  // These go with the context.
  driver::Handle kernel_ = nullptr;
  Address data_ = 0;
  Address copies_ = 0;
};

class GpuBlock final : public Block {
 public:
  GpuBlock(const Context& context, Copier& copier, uint64_t size)
      : context_(context), copier_(copier), size_(size) {}
  GpuBlock(const GpuBlock&) = delete;
  GpuBlock& operator=(const GpuBlock&) = delete;

  ~GpuBlock() override {
    context_.enter();
    if (!mapping_ && address_ != 0) {
      driver::deallocate(address_);
    }
  }

  // False if there is too little memory.
  bool allocate(const driver::AllocationProperties& properties, bool for_export) {
    constexpr std::string_view action = "allocate an image on the GPU";
    context_.enter();
    driver::Allocation allocation = 0;
    const driver::Status status = for_export ? driver::allocate(&address_, size_)
                                             : driver::create(&allocation, size_, &properties, 0);
    if (status == driver::out_of_memory) {
      return false;
    }
    check(status, action);
    if (!for_export) {
      address_ =
          mapping_.emplace(allocation, size_, context_.number(), driver::Access::write).address();
      int descriptor = -1;
      check(driver::export_allocation(&descriptor, allocation, driver::shared_by_descriptor, 0),
            action);
      file_.reset(descriptor);
    }
    // It may last have held another database's rows.
    check(driver::fill(address_, 0, size_), action);
    // The load may be abandoned at once, and unmapping does not wait for the GPU.
    check(driver::synchronize(), action);
    return true;
  }

  void fill(std::span<const Batch::Piece> pieces, Bytes data, const Block* base) override {
    context_.enter();
    copier_.apply(pieces, data, address_,
                  base != nullptr ? static_cast<const GpuBlock*>(base)->address_ : 0);
  }

  void finish() override {}

  const UniqueFd& file() const override { return file_; }
  uint64_t mapped_bytes() const override { return size_; }

  void describe_export(ImageHandle& handle) const override {
    driver::IpcHandle ipc{};
    context_.enter();
    check(driver::ipc_handle(&ipc, address_), "export an image");
    std::memcpy(handle.ipc_handle, ipc.bytes, sizeof ipc.bytes);
  }

 private:
  const Context& context_;
  Copier& copier_;
  uint64_t size_;
  Address address_ = 0;
  std::optional<driver::Mapping> mapping_;
  UniqueFd file_;
};

class GpuDevice final : public Device {
 public:
  explicit GpuDevice(int number)
      : context_(number), copier_(context_), properties_{.location = {driver::on_device, number}} {
    check(driver::total_memory(&memory_, number), "examine the GPU");
    check(driver::granularity(&granule_, &properties_, 0), "examine the GPU");
  }

  // Exports too are whole granules: an IPC handle opens all of the granule that it points into.
  std::unique_ptr<Block> allocate(uint64_t bytes, bool for_export) override {
    auto block = std::make_unique<GpuBlock>(context_, copier_, round_up(bytes, granule_));
    return block->allocate(properties_, for_export) ? std::move(block) : nullptr;
  }

  uint64_t capacity() const override { return memory_; }

  // The rest is for functions and their contexts.
  uint64_t default_limit() const override { return memory_ / 4 * 3; }

 private:
  Context context_;
  Copier copier_;
  driver::AllocationProperties properties_;
  size_t memory_ = 0;
  size_t granule_ = 0;
};

}  // namespace

std::unique_ptr<Device> open_gpu(int number) { return std::make_unique<GpuDevice>(number); }

}  // namespace plcuda::keeper
