"""Every form of launch, from the host and from kernels, on both devices."""

from cuda_cases import each_case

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
