"""The runtime's functions and limits, on both devices."""

from cuda_cases import INVALID_DEVICE, INVALID_HANDLE, INVALID_VALUE, each_case

test_runtime = each_case(
    """
    __global__ void nothing() {}
    constexpr int wanted = 128;
    __global__ void __launch_bounds__(wanted < 64 ? 64 : wanted, 2) bounded() {}
    template <int Bytes> __global__ void with_static(char* out) {
      __shared__ char half[Bytes / 2], other_half[Bytes / 2];
      extern __shared__ char more[];
      half[threadIdx.x] = other_half[threadIdx.x] = 1;
      __syncthreads();
      if (out) *out = half[*out] + other_half[*out] + more[*out];
    }
    __global__ void fill(char* bytes, int value) { bytes[get_global_id()] = value; }
    static bool refused() { return cudaGetLastError() != cudaSuccess; }
    """,
    {
        "block_limits": (
            """for (dim3 block : {dim3(1024), dim3(1, 1024), dim3(16, 1, 64), dim3(1025), dim3(0),
                                  dim3(1, 1, 65), dim3(32, 32, 2), dim3(1 << 16, 1 << 16)}) {
                 nothing<<<1, block>>>(); give(cudaGetLastError());
               }
               return done();""",
            [0] * 3 + [INVALID_VALUE] * 5,
        ),
        "grid_limits": (
            """for (dim3 grid : {dim3(70000), dim3(1, 65535), dim3(0), dim3(1, 0), dim3(1, 65536),
                                 dim3(1, 1, 65536), dim3(1u << 31)}) {
                 nothing<<<grid, 1>>>(); give(cudaGetLastError());
               }
               return done();""",
            [0] * 2 + [INVALID_VALUE] * 5,
        ),
        "launch_bounds": (
            """bounded<<<1, 128>>>(); give(refused());
               bounded<<<1, dim3(43, 3)>>>(); give(refused());
               cudaFuncAttributes a; cudaFuncGetAttributes(&a, bounded); give(a.maxThreadsPerBlock);
               return done();""",
            [0, 1, 128],
        ),
        "shared_limits": (
            """const auto attempt = [&](int bytes) {
                 with_static<8192><<<1, 1, bytes>>>(nullptr); give(cudaGetLastError());
               };
               const auto allow = [&](int bytes) {
                 give(cudaFuncSetAttribute(with_static<8192>,
                                           cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
                 cudaGetLastError();
               };
               int most; cudaFuncAttributes a;
               cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0);
               cudaFuncGetAttributes(&a, (const void*)with_static<8192>);
               give(a.sharedSizeBytes);
               attempt(40 << 10); attempt((40 << 10) + 1);
               allow(most - 8191); allow(most - 8192); attempt(most - 8192); attempt(most - 8191);
               with_static<64><<<1, 1, 48 << 10>>>(nullptr); give(cudaGetLastError());
               return done();""",
            [8192, 0, INVALID_VALUE, INVALID_VALUE, 0, 0, INVALID_VALUE, INVALID_VALUE],
        ),
        "last_error": (
            """give(cudaSetDevice(999)); give(cudaDeviceSynchronize());
               give(cudaPeekAtLastError()); give(cudaGetLastError()); give(cudaGetLastError());
               give(!strcmp(cudaGetErrorName(cudaErrorInvalidValue), "cudaErrorInvalidValue"));
               give(!strcmp(cudaGetErrorString(cudaErrorMemoryAllocation), "out of memory"));
               return done();""",
            [INVALID_DEVICE, 0, INVALID_DEVICE, INVALID_DEVICE, 0, 1, 1],
        ),
        "implicit_headers": ("give(time(0) > 0, clock() >= 0); return done();", [1, 1]),
        "properties": (
            """cudaDeviceProp p; int warp, processors; size_t free, total;
               give(cudaGetDeviceProperties(&p, 0) + cudaMemGetInfo(&free, &total));
               cudaDeviceGetAttribute(&warp, cudaDevAttrWarpSize, 0);
               cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0);
               give(warp, p.maxThreadsPerBlock, p.maxThreadsDim[2], p.maxGridSize[0],
                    p.sharedMemPerBlock, p.totalConstMem, strlen(p.name) > 0,
                    processors > 0 && processors == p.multiProcessorCount,
                    0 < free && free <= total);
               return done();""",
            [0, 32, 1024, 64, 2**31 - 1, 49152, 65536, 1, 1, 1],
        ),
        "occupancy": (
            """int blocks, threads, fitting;
               give(cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, bounded));
               give(blocks > 0, threads);
               cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, nothing, 0, 256);
               give(threads);
               cudaOccupancyMaxActiveBlocksPerMultiprocessor(&fitting, nothing, 256, 0);
               give(fitting > 0);
               cudaOccupancyMaxActiveBlocksPerMultiprocessor(&fitting, nothing, 256, 1 << 20);
               give(fitting);
               return done();""",
            [0, 1, 128, 256, 1, 0],
        ),
        "copies": (
            """char *a, *b, text[9] = "abcdefgh"; size_t pitch;
               cudaMalloc(&a, 8); cudaMallocPitch(&b, &pitch, 4, 2);
               cudaMemcpy(a, text, 8, cudaMemcpyHostToDevice);
               cudaMemset(a + 1, '1', 2);
               cudaMemcpy2D(b, pitch, a, 4, 4, 2, cudaMemcpyDeviceToDevice);
               cudaMemset2D(b + 3, pitch, '2', 1, 2);
               cudaMemcpy2D(text, 4, b, pitch, 4, 2, cudaMemcpyDeviceToHost);
               give(!strcmp(text, "a112efg2"), (size_t)a % 256, pitch % 256, cudaGetLastError());
               return done();""",
            [1, 0, 0, 0],
        ),
        "bad_copies": (
            """char *a, host[8] = {}; cudaMalloc(&a, 4 << 20);
               give(cudaMemset(a + (4 << 20) - 4, 0, 8), cudaMemset(host, 0, 8));
               give(cudaMemcpy(nullptr, host, 8, cudaMemcpyHostToDevice));
               give(cudaMemcpy(host, host + 4, 4, cudaMemcpyHostToDevice));
               give(cudaFree(a + 256), cudaFree(host), cudaFree(nullptr));
               give(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyDefault));
               return done();""",
            [INVALID_VALUE] * 6 + [0, 0],
        ),
        "pointer_attributes": (
            """void *device, *pinned, *mapped; cudaMalloc(&device, 8); cudaMallocHost(&pinned, 8);
               for (const void* p : {device, pinned, (void*)arg1, (void*)&length}) {
                 cudaPointerAttributes a; cudaPointerGetAttributes(&a, p); give(a.type);
               }
               cudaHostGetDevicePointer(&mapped, pinned, 0); give(mapped == pinned);
               return done();""",
            [2, 1, 1, 0, 1],
        ),
        "streams_and_events": (
            """cudaStream_t first, second; cudaEvent_t start, end, untimed; char* bytes; float ms;
               cudaStreamCreate(&first); cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
               cudaEventCreate(&start); cudaEventCreate(&end);
               cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming);
               cudaEventRecord(start, first);
               cudaMallocAsync(&bytes, 8, first);
               cudaMemsetAsync(bytes, 0, 8, first);
               fill<<<1, 2, 0, first>>>(bytes, 1);
               cudaEventRecord(untimed, first);
               cudaStreamWaitEvent(second, untimed);
               cudaMemcpyAsync(out, bytes, 8, cudaMemcpyDeviceToHost, second);
               cudaLaunchHostFunc(second, [](void* cell) { *(cl_long*)cell += 1000; }, out);
               cudaFreeAsync(bytes, second);
               cudaEventRecord(end, second);
               cudaEventSynchronize(end);
               length = 1;
               give(cudaStreamQuery(second), cudaEventElapsedTime(&ms, start, end)); give(ms > 0);
               give(cudaGetLastError()); give(cudaEventElapsedTime(&ms, start, untimed));
               give(cudaStreamDestroy(first), cudaEventDestroy(end));
               return done();""",
            [1257, 0, 0, 1, 0, INVALID_HANDLE, 0, 0],
        ),
    },
)
