// What the same work costs with no database: the floors, and a process per call.
//
//   bare launch COUNT     seconds for one launch and synchronise
//   bare transfer BYTES   seconds to copy them into pinned memory and on to the GPU
//   bare send BYTES       seconds for the second of those steps
//   bare start            opens CUDA, runs one kernel, and prints a line
//   bare dot COUNT        reads two vectors of floats, and prints their dot product
//   bare one_stream CYCLES, bare eight_streams CYCLES
//                         seconds between the ends of kernels of that length, from as many threads
#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <thread>
#include <vector>

namespace {

__global__ void do_nothing() {}

__global__ void busy(size_t cycles) {
  for (const auto end = clock64() + static_cast<long long>(cycles); clock64() < end;) {
  }
}

__global__ void add_products(const float* a, const float* b, size_t count, double* total) {
  const size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) {
    atomicAdd(total, static_cast<double>(a[i] * b[i]));
  }
}

void check(cudaError_t status) {
  if (status != cudaSuccess) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
    std::exit(1);
  }
}

void launch_and_wait() {
  do_nothing<<<1, 1>>>();
  check(cudaStreamSynchronize(nullptr));
}

template <class Work>
double mean_seconds(size_t repeats, Work work) {
  work();
  const auto start = std::chrono::steady_clock::now();
  for (size_t i = 0; i < repeats; ++i) {
    work();
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  return elapsed.count() / static_cast<double>(repeats);
}

double seconds_between_kernels(size_t streams, size_t cycles) {
  constexpr size_t launches = 5000;
  const auto launch_many = [cycles] {
    for (size_t i = 0; i < launches; ++i) {
      busy<<<4, 1>>>(cycles);
      check(cudaStreamSynchronize(nullptr));
    }
  };
  const double seconds = mean_seconds(1, [&] {
    std::vector<std::jthread> threads(streams);
    for (std::jthread& thread : threads) {
      thread = std::jthread(launch_many);
    }
  });
  return seconds / static_cast<double>(streams * launches);
}

double transfer_seconds(size_t bytes, bool copies_first) {
  const std::vector<char> source(bytes, 1);
  void* pinned = nullptr;
  void* device = nullptr;
  check(cudaMallocHost(&pinned, bytes));
  check(cudaMalloc(&device, bytes));
  return mean_seconds(20, [&] {
    if (copies_first) {
      std::memcpy(pinned, source.data(), bytes);
    }
    check(cudaMemcpy(device, pinned, bytes, cudaMemcpyHostToDevice));
  });
}

double dot_product_of_input(size_t count) {
  double* total = nullptr;
  check(cudaMallocHost(&total, sizeof(double) + 2 * count * sizeof(float)));
  auto* const values = reinterpret_cast<float*>(total + 1);
  if (std::fread(values, sizeof(float), 2 * count, stdin) != 2 * count) {
    std::exit(1);
  }
  double* device_total = nullptr;
  check(cudaMalloc(&device_total, sizeof(double)));
  check(cudaMemset(device_total, 0, sizeof(double)));
  add_products<<<(count + 1023) / 1024, 1024>>>(values, values + count, count, device_total);
  check(cudaMemcpy(total, device_total, sizeof(double), cudaMemcpyDeviceToHost));
  return *total;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view mode = argc > 1 ? argv[1] : "start";
  const size_t size = argc > 2 ? std::strtoull(argv[2], nullptr, 10) : 0;
  double answer = 0;
  if (mode == "launch") {
    answer = mean_seconds(size, launch_and_wait);
  } else if (mode == "transfer" || mode == "send") {
    answer = transfer_seconds(size, mode == "transfer");
  } else if (mode == "one_stream" || mode == "eight_streams") {
    answer = seconds_between_kernels(mode == "one_stream" ? 1 : 8, size);
  } else if (mode == "dot") {
    answer = dot_product_of_input(size);
  } else {
    launch_and_wait();
  }
  std::printf("%.12g\n", answer);
  std::fflush(stdout);
}
