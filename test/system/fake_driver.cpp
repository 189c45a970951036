// A driver with two GPUs for the Python client, of which only the second opens exports: those of
// the CPU device. Its addresses cannot be used on the host, and it checks every range and context.
#include <cuda.h>

#include <cstring>
#include <fstream>
#include <iterator>
#include <map>
#include <vector>

namespace {

std::map<CUdeviceptr, std::vector<char>> blocks;
CUdeviceptr next_address = CUdeviceptr{1} << 60;
int retained[2];
thread_local std::vector<int*> contexts;
size_t room = -1;
size_t bytes_to_host = 0;

bool is_current() { return !contexts.empty() && contexts.back() == &retained[1]; }

CUresult add(CUdeviceptr* address, std::vector<char> bytes) {
  if (!is_current() || bytes.empty()) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  *address = next_address += CUdeviceptr{1} << 32;
  blocks[*address] = std::move(bytes);
  return CUDA_SUCCESS;
}

CUresult drop(CUdeviceptr address) {
  return is_current() && blocks.erase(address) != 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

char* find(CUdeviceptr address, size_t size) {
  const auto block = blocks.find(address >> 32 << 32);
  return block != blocks.end() && address - block->first + size <= block->second.size()
             ? &block->second[address - block->first]
             : nullptr;
}

CUresult copy(void* target, const void* source, size_t size) {
  if (!is_current() || target == nullptr || source == nullptr) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  std::memcpy(target, source, size);
  return CUDA_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

size_t fake_blocks() { return blocks.size(); }
size_t fake_bytes_to_host() { return bytes_to_host; }
int fake_retained(int device) { return retained[device]; }
void fake_limit(size_t bytes) { room = bytes; }

CUresult cuInit(unsigned /*flags*/) { return CUDA_SUCCESS; }

CUresult cuGetErrorString(CUresult /*error*/, const char** text) {
  *text = "a fake error";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  *count = 2;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  *context = reinterpret_cast<CUcontext>(&++retained[device]);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  --retained[device];
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice* /*device*/) { return CUDA_ERROR_INVALID_CONTEXT; }

CUresult cuCtxPushCurrent(CUcontext context) {
  contexts.push_back(reinterpret_cast<int*>(context));
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* /*context*/) {
  contexts.pop_back();
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize() { return is_current() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT; }

CUresult cuIpcOpenMemHandle(CUdeviceptr* address, CUipcMemHandle handle, unsigned flags) {
  std::ifstream file(handle.reserved, std::ios::binary);
  return flags == CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS
             ? add(address, {std::istreambuf_iterator<char>(file), {}})
             : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address) { return drop(address); }

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  return size > room ? CUDA_ERROR_OUT_OF_MEMORY : add(address, std::vector<char>(size, 'x'));
}

CUresult cuMemFree(CUdeviceptr address) { return drop(address); }

CUresult cuMemcpyHtoD(CUdeviceptr target, const void* source, size_t size) {
  return copy(find(target, size), source, size);
}

CUresult cuMemcpyDtoH(void* target, CUdeviceptr source, size_t size) {
  bytes_to_host += size;
  return copy(target, find(source, size), size);
}

CUresult cuMemcpyDtoD(CUdeviceptr target, CUdeviceptr source, size_t size) {
  return copy(find(target, size), find(source, size), size);
}

CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D* plan) {
  const size_t width = plan->WidthInBytes;
  if (plan->srcMemoryType != CU_MEMORYTYPE_DEVICE || plan->dstMemoryType != CU_MEMORYTYPE_DEVICE ||
      width > plan->srcPitch || width > plan->dstPitch) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  CUresult status = CUDA_SUCCESS;
  for (size_t row = 0; row < plan->Height && status == CUDA_SUCCESS; ++row) {
    status = cuMemcpyDtoD(plan->dstDevice + plan->dstXInBytes + (plan->dstY + row) * plan->dstPitch,
                          plan->srcDevice + plan->srcXInBytes + (plan->srcY + row) * plan->srcPitch,
                          width);
  }
  return status;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
