"""Shared memory, symbols and atomics, on both devices."""

from cuda_cases import EACH, INVALID_SYMBOL, INVALID_VALUE, each_case, on_each_thread

test_memory_spaces = each_case(
    EACH
    + """
    extern __shared__ int everywhere[];
    extern __shared__ int everywhere[];
    extern "C" { __shared__ int file_wide; }
    template <class T, int N> struct Row { T cells[N]; };
    __device__ int counter = 5;
    __constant__ short table[4] = {1, 2, 3, 4};
    template <class T> __device__ T* dynamic() {
      extern __shared__ __align__(16) unsigned char bytes[];
      return (T*)bytes;
    }
    template <class T> __device__ T& cell() { static __shared__ T value; return value; }
    __global__ void blocks_apart(cl_long* out) {
      volatile __shared__ int a, b[2];
      __shared__ alignas(16) int unused[4];
      Row<int, 2> __shared__ also_unused;
      __shared__ union { int whole; char parts[4]; } both;
      if (threadIdx.x == 39) {
        a = blockIdx.x; b[1] = blockIdx.x; both.whole = file_wide = blockIdx.x;
      }
      __syncthreads();
      if (threadIdx.x == 0) out[blockIdx.x] = a + b[1] + file_wide + both.whole;
    }
    __global__ void bump() { atomicAdd(&counter, table[threadIdx.x]); }
    template <class T> __global__ void contend(T* cells) {
      const T i = get_global_id();
      atomicAdd(&cells[0], 2); atomicMax(&cells[1], i); atomicMin(&cells[2], i + 3);
      atomicOr(&cells[3], i); atomicXor(&cells[4], i + 1); atomicAnd(&cells[5], ~(i & 6));
      for (T old = cells[6], seen; (seen = atomicCAS(&cells[6], old, old + 1)) != old;) old = seen;
    }
    template <class T> __global__ void add_halves(T* cell) { atomicAdd(cell, T(0.5)); }
    """,
    {
        "dynamic_shared_is_one_array": (
            on_each_thread(
                4,
                """extern __shared__ int rows[][2], flat[];
                   everywhere[t] = t + 1;
                   __syncthreads();
                   return rows[1][0] * 100 + flat[3 - t] * 10 + dynamic<int>()[0];""",
                shared_bytes=16,
            ),
            [341, 331, 321, 311],
        ),
        "static_shared_is_a_blocks_own": (
            "blocks_apart<<<500, 40>>>(out); return done(500);",
            range(0, 2000, 4),
        ),
        "shared_in_templates": (
            on_each_thread(
                2,
                """if (t) cell<int>() = 3; else cell<double>() = 4;
                   __syncthreads();
                   return cell<int>() * cell<double>();""",
            ),
            [12, 12],
        ),
        "address_spaces": (
            on_each_thread(
                4,
                """int own = t;
                   const void* all_kinds[] = {&own, &file_wide, everywhere, out};
                   const void* p = all_kinds[t];
                   return __isLocal(p) * 100 + __isShared(p) * 10 + __isGlobal(p);""",
                shared_bytes=4,
            ),
            [100, 10, 10, 1],
        ),
        "device_heap": (
            on_each_thread(
                3,
                """int *a = (int*)malloc(8), *b = new int[2]{t, 1};
                   memcpy(a, b, 8);
                   const int sum = a[0] + a[1];
                   free(a); delete[] b;
                   return sum;""",
            ),
            [1, 2, 3],
        ),
        "symbols": (
            """const short ten = 10; int value = 0; void* address; size_t size;
               give(cudaMemcpyToSymbol(table, &ten, 2, 6));
               bump<<<1, 4>>>();
               give(cudaMemcpyFromSymbol(&value, counter, 4)); give(value);
               give(cudaGetSymbolAddress(&address, counter), cudaGetSymbolSize(&size, table));
               give(size, cudaMemset(address, 0, 4));
               give(cudaMemcpyFromSymbolAsync(&value, (const void*)&counter, 4, 0,
                                              cudaMemcpyDeviceToHost));
               cudaDeviceSynchronize(); give(value);
               give(cudaMemcpyToSymbol(table, out, 8, 2), cudaMemcpyToSymbol(&counter, out, 4));
               return done();""",
            [0, 0, 21, 0, 0, 8, 0, 0, 0, INVALID_VALUE, INVALID_SYMBOL],
        ),
        "symbol_by_its_first_element": (
            """short copy[4];
               give(cudaMemcpyFromSymbol(copy, *table, 8), cudaMemcpyFromSymbol(copy, *table, 10));
               give(copy[3]); return done();""",
            [0, INVALID_VALUE, 4],
        ),
        **{
            f"atomics_on_{name}": (
                f"""{name} cells[] = {{0, 0, 99, 0, 0, 255, 0}}, *copy;
                    cudaMalloc(&copy, sizeof cells);
                    cudaMemcpy(copy, cells, sizeof cells, cudaMemcpyDefault);
                    contend<<<64, 64>>>(copy);
                    cudaMemcpy(cells, copy, sizeof cells, cudaMemcpyDefault);
                    for (auto value : cells) give(value);
                    return done();""",
                [8192, 4095, 3, 4095, 4096, 249, 4096],
            )
            for name in ["cl_int", "cl_uint", "cl_ulong"]
        },
        "atomics_on_floats": (
            """struct Cells { float f; double d; } cells, *copy;
               cudaMalloc(&copy, sizeof cells); cudaMemset(copy, 0, sizeof cells);
               add_halves<<<1000, 200>>>(&copy->f); add_halves<<<1000, 200>>>(&copy->d);
               cudaMemcpy(&cells, copy, sizeof cells, cudaMemcpyDeviceToHost);
               give(cells.f, cells.d); return done();""",
            [100_000, 100_000],
        ),
        "atomics_return_the_old_value": (
            on_each_thread(
                1,
                """__shared__ unsigned n; __shared__ float f;
                   n = 1; f = 7;
                   cl_long digits = atomicInc(&n, 2);
                   digits = digits * 10 + atomicInc(&n, 2);
                   digits = digits * 10 + atomicDec(&n, 5);
                   digits = digits * 10 + atomicDec(&n, 3);
                   digits = digits * 10 + atomicSub(&n, 2);
                   digits = digits * 10 + atomicExch_block(&n, 8);
                   digits = digits * 10 + atomicExch(&f, 9);
                   return digits * 100 + n * 10 + (int)f;""",
            ),
            [120531789],
        ),
    },
)
