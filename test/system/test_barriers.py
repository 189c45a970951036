"""Barriers, warp operations and polling, on both devices."""

from cuda_cases import EACH, each_case, on_each_thread

LANES = range(32)
ALL = 0xFFFFFFFF


def mask_of(lanes):
    return sum(1 << lane for lane in lanes)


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
