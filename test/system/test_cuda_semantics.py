"""CUDA's rules, case by case. The same expectations hold on the GPU and on the CPU device."""

import pytest
from support import cases

# Each case fills `out`, or appends to it with `give`, and the function returns that.
FRAME = """
VectorTypeLong* result;
cudaMallocHost(&result, ARRAY_VECTOR_RAWSIZE(8, 4096));
cl_long* out = result->values;
int length = 0;
const auto give = [&](auto... values) { ((out[length++] = (cl_long)values), ...); };
const auto done = [&](int count = 0) {
  if (cudaError_t status = cudaDeviceSynchronize()) CUEXIT(status, "at the end");
  INIT_ARRAY_VECTOR(result, PG_INT8OID, 8, count ? count : length);
  return result;
};
"""

INVALID_VALUE, INVALID_SYMBOL, INVALID_DEVICE, INVALID_HANDLE = 1, 13, 101, 400


def each_case(decl, table):
    """A test for each entry of `table`: name -> (code, expected). They share one build."""

    @pytest.mark.parametrize("name", table)
    def test(device, name):
        bodies = {case: code for case, (code, _) in table.items()}
        declarations = f"#include <string_view>\n{decl}"
        device.define("run(text) RETURNS bigint[]", FRAME + cases(**bodies), declarations)
        assert device.value("SELECT run(%s)", name) == list(table[name][1])

    return test


test_launches = each_case(
    r"""
    __global__ void put(cl_long* out, int value = 7) { out[get_global_id()] = value; }
    __global__ void overloaded(cl_long* out, int) { *out = 1; }
    __global__ void overloaded(cl_long* out, const char* text) { *out = text ? 2 : 3; }
    template <class T, int N = 1> __global__ void typed(cl_long* out, T value) {
      *out = sizeof(T) * N + value;
    }
    template <> __global__ void typed<char>(cl_long* out, char) { *out = -1; }
    template <class... T> __global__ void summed(cl_long* out, T... values) {
      *out = (values + ...);
    }
    template <class F> __global__ void apply(F f) { f(threadIdx.x); }
    template <class T> struct Box { T value; };
    template <class T> constexpr int bytes() { return sizeof(T); }
    namespace outer::inner {
      extern "C" __global__ void named(cl_long* out) { *out = sizeof __func__; }
    }
    __global__ void counts_down(cl_long* out, int n, int2 pair) {
      n -= threadIdx.x;
      pair.x += threadIdx.x;
      __syncthreads();
      out[threadIdx.x] = n * 100 + pair.x;
    }
    __global__ void by_reference(cl_long& cell) { cell = 5; }
    template <class... T> __global__ void by_references(cl_long (&pair)[2], T&... cells) {
      pair[1] = 6;
      ((cells = 7), ...);
    }
    #ifdef __CUDACC__
    __global__
    #endif
    void portable(cl_long* out) { out[threadIdx.x] = 1; }
    static void __global__ place(cl_long* out) {
      const int block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
      const int thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
      if (thread % 7 == 3) __syncwarp(1 << thread % 32);
      out[block * blockDim.x * blockDim.y * blockDim.z + thread] +=
          blockIdx.x + 10 * blockIdx.y + 100 * blockIdx.z +
          1000 * (threadIdx.x + 10 * threadIdx.y + 100 * threadIdx.z);
    }
    struct Printer {};
    template <class T> int operator<<(Printer, T) { return sizeof(T); }
    static int launches_too(cl_long* out) { put<<<1, 3>>>(out, 1); return 2; }
    #define CONFIGURATION(n) <<<1, (n)>>>
    #define LAUNCH(kernel, ...) \
      do { kernel<<<1, 2>>>(__VA_ARGS__); } while (0)
    #define DEFINE(name, value) __global__ void name(cl_long* out) { *out = value; }
    DEFINE(from_macro, 4)
    """,
    {
        "default_argument": ("put<<<2, 2>>>(out); return done(5);", [7, 7, 7, 7, 0]),
        "overloads": (
            """overloaded<<<1, 1>>>(out, 'x'); overloaded<<<1, 1>>>(out + 1, "x");
               overloaded<<<1, 1>>>(out + 2, nullptr); return done(3);""",
            [1, 2, 3],
        ),
        "templates": (
            """typed<<<1, 1>>>(out, 1.0);
               typed<short, (3 > 2) << 2><<<1, 1>>>(out + 1, 1);
               typed<<<1, 1>>>(out + 2, 'x');
               summed<<<1, 1>>>(out + 3, 1, 2.0, 3LL);
               typed<decltype(Box<Box<int>>().value.value)><<<1, 1, bytes<Box<Box<int>>>()>>>(
                   out + 4, 0);
               return done(5);""",
            [9, 9, -1, 6, 4],
        ),
        "names": (
            """if (length == 0) ::outer::inner::named<<<1, 1>>>(out);
               else from_macro<<<1, 1>>>(out);
               void (*pointers[])(cl_long*) = {nullptr, from_macro};
               if (length == 0) (*pointers[1])<<<1, 1>>>(out + 1);
               pointers[1]<<<1, 1>>>(out + 2);
               Box<void (*)(cl_long*)> box{from_macro};
               box.value<<<1, 1>>>(out + 3);
               length ? put<<<1, 1>>>(out + 4, 1) : put<<<1, 1>>>(out + 4, 2);
               return done(5);""",
            [6, 4, 4, 4, 2],
        ),
        "layout": (
            """put  // <<<9, 9>>>
                 <<<
                   4 >> 2,
                   1
                 >>>
                 (out, sizeof "a<<<b>>>(c)");
               put << <1, 1 >> >(out + 1, operator<<<double>(Printer(), 1));
               put<<<{1, 1}, {1, 1, 1}, 0, NULL>>>(out + 2);
               return done(3);""",
            [12, 8, 7],
        ),
        "macros": (
            "LAUNCH(put, out, 1); put CONFIGURATION(1)(out + 2, 2); return done(3);",
            [1, 1, 2],
        ),
        "launch_in_arguments": (
            "put<<<1, 1>>>(out, launches_too(out)); return done(3);",
            [2, 1, 1],
        ),
        "lambda": (
            "apply<<<1, 3>>>([=] __device__ (int i) { out[i] = i * i; }); return done(3);",
            [0, 1, 4],
        ),
        "own_arguments": (
            "counts_down<<<1, 3>>>(out, 9, {1, 2}); return done(3);",
            [901, 802, 703],
        ),
        "references": (
            """by_reference<<<1, 1>>>(out[0]);
               by_references<<<1, 1>>>(*(cl_long(*)[2])out, out[2], out[3]); return done(4);""",
            [5, 6, 7, 7],
        ),
        "guarded_keyword": ("portable<<<1, 2>>>(out); return done(2);", [1, 1]),
        "three_dimensions": (
            "place<<<dim3(5, 6, 7), dim3(3, 2, 3)>>>(out); return done(210 * 18);",
            [
                bx + 10 * by + 100 * bz + 1000 * (x + 10 * y + 100 * z)
                for bz in range(7)
                for by in range(6)
                for bx in range(5)
                for z in range(3)
                for y in range(2)
                for x in range(3)
            ],
        ),
        "launch_function": (
            """int value = 3; cl_long* second = out + 2;
               void* arguments[] = {&out, &value};
               const int first = cudaLaunchKernel((void*)put, 1, 2, arguments, 0, 0);
               arguments[0] = &second;
               out[3] = first + cudaLaunchKernel(put, 1, 1, arguments);
               return done(4);""",
            [3, 3, 3, 0],
        ),
    },
)

test_nested_launches = each_case(
    """
    __global__ void append(cl_long* out, int digit) { *out = *out * 10 + digit; }
    __global__ void append_two(cl_long* out, int digit) {
      append<<<1, 1>>>(out, digit);
      append<<<1, 1>>>(out, digit + 1);
    }
    __global__ void in_order(cl_long* out) {
      append<<<1, 1, 0, cudaStreamTailLaunch>>>(out, 9);
      append_two<<<1, 1>>>(out, 1);
      append_two<<<1, 1>>>(out, 3);
    }
    __global__ void tree(unsigned long long* counts, int depth) {
      atomicAdd(&counts[depth], 1);
      __syncthreads();
      if (depth < 3 && threadIdx.x == 0) tree<<<2, 3>>>(counts, depth + 1);
    }
    __global__ void too_large(cl_long* out) {
      append<<<1, 5000>>>(out, 1);
      out[1] = cudaGetLastError() != cudaSuccess;
    }
    """,
    {
        "order": ("in_order<<<1, 1>>>(out); append<<<1, 1>>>(out, 5); return done(1);", [123495]),
        "recursion": ("tree<<<1, 1>>>((cl_ulong*)out, 0); return done(4);", [1, 6, 12, 24]),
        "error": (
            "too_large<<<1, 1>>>(out); out[2] = cudaGetLastError(); return done(3);",
            [0, 1, 0],
        ),
    },
)

LANES = range(32)
ALL = 0xFFFFFFFF


def mask_of(lanes):
    return sum(1 << lane for lane in lanes)


def on_each_thread(threads, code, shared_bytes=0):
    """Runs `code` as a thread `t`, and gives what each returned."""
    function = f"[=] __device__ (int t) -> cl_long {{ {code} }}"
    return f"each<<<1, {threads}, {shared_bytes}>>>(out, {function}); return done({threads});"


EACH = """
constexpr unsigned full = 0xffffffff;
template <class F> __global__ void each(cl_long* out, F f) { out[threadIdx.x] = f(threadIdx.x); }
"""

test_active_lanes = each_case(
    EACH
    + """
    __device__ int take_ticket(int* counter) {
      const unsigned lanes = __activemask(), leader = __ffs(lanes) - 1, lane = threadIdx.x % 32;
      const int first = lane == leader ? atomicAdd(counter, __popc(lanes)) : 0;
      return __shfl_sync(lanes, first, leader) + __popc(lanes & ((1u << lane) - 1));
    }
    __global__ void two_queues(int* counters, int* tickets) {
      if (threadIdx.x % 4 == 0) tickets[take_ticket(counters)] = 1;
      else tickets[99 - take_ticket(counters + 1)] = 2;
    }
    __global__ void count_converged(int* cells) {
      atomicMax(cells, 0);
      if (__activemask() == full) atomicAdd(cells + 1, 1);
    }
    """,
    {
        "partial_warp": (on_each_thread(40, "return __activemask();"), [ALL] * 32 + [0xFF] * 8),
        "helper_in_two_branches": (
            """int* cells; cudaMallocHost(&cells, 408); memset(cells, 0, 408);
               two_queues<<<1, 64>>>(cells, cells + 2); cudaDeviceSynchronize();
               give(cells[0], cells[1], cells[2 + 15], cells[2 + 16]); return done();""",
            [16, 48, 1, 0],
        ),
        "after_atomics": (
            """int* cells; cudaMalloc(&cells, 8); cudaMemset(cells, 0, 8);
               count_converged<<<64, 256>>>(cells);
               cudaMemcpy(out, cells + 1, 4, cudaMemcpyDeviceToHost); return done(1);""",
            [64 * 256],
        ),
    },
)

test_barriers_and_warps = each_case(
    EACH
    + """
    __global__ void grid_barrier(int* arrived, cl_long* out) {
      if (threadIdx.x == 0) {
        atomicAdd(arrived, 1);
        const cl_long start = clock64();
        while (atomicAdd(arrived, 0) < gridDim.x && clock64() - start < 20000000000) {}
        out[blockIdx.x] = atomicAdd(arrived, 0);
      }
      __syncthreads();
    }
    """,
    {
        "across_the_grid": (
            """int* arrived; cudaMalloc(&arrived, 4); cudaMemset(arrived, 0, 4);
               grid_barrier<<<40, 64>>>(arrived, out); return done(40);""",
            [40] * 40,
        ),
        "counting_barriers": (
            on_each_thread(
                70,
                """cl_long n = __syncthreads_count(t % 3 == 0);
                   n = n * 10 + !!__syncthreads_and(t != 69);
                   n = n * 10 + !!__syncthreads_and(t + 1);
                   n = n * 10 + !!__syncthreads_or(t == 69);
                   return n * 10 + !!__syncthreads_or(0);""",
            ),
            [240110] * 70,
        ),
        "returned_at_barriers": (
            on_each_thread(
                100,
                """if (t < 5 || t % 2 || t >= 90) return -1;
                   const int first = __syncthreads_count(1);
                   if (t >= 40) return first;
                   return first * 100 + __syncthreads_count(1);""",
            ),
            [-1 if t < 5 or t % 2 or t >= 90 else 42 if t >= 40 else 4217 for t in range(100)],
        ),
        "returned_in_a_warp": (
            on_each_thread(
                40, "if (t % 3 == 0) return -1; __syncwarp(); return __ballot_sync(full, 1);"
            ),
            [
                mask_of(u % 32 for u in range(40) if u % 3 and u // 32 == t // 32) if t % 3 else -1
                for t in range(40)
            ],
        ),
        "shuffle": (
            on_each_thread(
                64, "return __shfl_sync(full, t, 37) * 100 + __shfl_sync(full, t, -1, 8);"
            ),
            [(t // 32 * 32 + 5) * 100 + (t | 7) for t in range(64)],
        ),
        "shuffle_up": (
            on_each_thread(32, "return __shfl_up_sync(full, t + 0.5, 3, 16) * 2;"),
            [2 * (t - 3 if t % 16 >= 3 else t) + 1 for t in LANES],
        ),
        "shuffle_down": (
            on_each_thread(32, "return __shfl_down_sync(full, (cl_long)t << 40, 5, 8) >> 40;"),
            [t + 5 if t % 8 < 3 else t for t in LANES],
        ),
        "shuffle_across": (
            on_each_thread(32, "return __shfl_xor_sync(full, (char)t, 9, 8);"),
            [t ^ 9 if t & 8 else t for t in LANES],
        ),
        "two_groups": (
            on_each_thread(
                32,
                """if (t % 2) return __shfl_sync(0xaaaaaaaa, t, 7);
                   __syncwarp(0x55555555);
                   return __ballot_sync(0x55555555, t < 8);""",
            ),
            [7 if t % 2 else 0x55 for t in LANES],
        ),
        "votes": (
            on_each_thread(
                64,
                """const int every = !!__all_sync(full, t != 40);
                   const int some = !!__any_sync(full, t == 40);
                   return every * 100 + some * 10 + !!__uni_sync(full, t > 50);""",
            ),
            [101] * 32 + [10] * 32,
        ),
        "matches": (
            on_each_thread(
                32,
                """int same, differ;
                   const cl_long any = __match_any_sync(full, t % 3);
                   const unsigned a = __match_all_sync(full, 1.5f, &same);
                   const unsigned b = __match_all_sync(full, t, &differ);
                   return a == full && same && !b && !differ ? any : -1;""",
            ),
            [mask_of(u for u in LANES if u % 3 == t % 3) for t in LANES],
        ),
        "reductions": (
            on_each_thread(
                32,
                """const cl_long results[] = {
                       __reduce_add_sync(full, t - 20), __reduce_min_sync(full, t - 20),
                       __reduce_max_sync(full, t - 20), __reduce_max_sync(full, t - 20u),
                       __reduce_and_sync(full, t | 64u), __reduce_or_sync(full, 1u * t),
                       __reduce_xor_sync(full, t + 1u), __reduce_min_sync(full, t - 20u)};
                   return results[t % 8];""",
            ),
            [-144, -20, 11, ALL, 64, 31, 32, 0] * 4,
        ),
        **{
            f"waiting_for_a_later_thread_by_{name}": (
                on_each_thread(
                    64,
                    f"""__shared__ int flag;
                        flag = 0; __syncthreads();
                        if (t >= 32) return atomicOr(&flag, 1) * 0;
                        int seen = 0;
                        for (int i = 0; i < 1000000 && !seen; i++) {{ {poll} }}
                        return seen;""",
                ),
                [1] * 32 + [0] * 32,
            )
            for name, poll in {
                "atomic": "seen = atomicCAS(&flag, 5, 5);",
                "semaphore": "seen = atomicSub(&flag, 2) % 2 != 0; atomicAdd(&flag, 2);",
                "sleep": "__nanosleep(10); seen = *(volatile int*)&flag;",
                "fence": "__threadfence_block(); seen = *(volatile int*)&flag;",
                "vote": "seen = __all_sync(full, *(volatile int*)&flag);",
            }.items()
        },
    },
)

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
