"""The classic names for device code, and libraries, on both devices."""

import os
from pathlib import Path

import numpy as np
import pytest

from tools.cluster import PROJECT

# Any script that defines gpu_dot_product(real[], real[]) can be tested in its place.
DOT_PRODUCT = Path(os.environ.get("DOT_PRODUCT", PROJECT / "examples/dot_product.sql"))

BLOCK_SUMS = """
KERNEL_FUNCTION_MAXTHREADS(void) sums(int n, cl_long* out) {
  const int t = get_local_id();
  int* shared = SHARED_WORKMEM(int);
  for (int i = t; i < n; i += get_local_size()) shared[i] = i + 1;
  double own[MAXTHREADS_PER_BLOCK];
  own[t] = t + 1;
  cl_uint total, flags;
  __shared__ cl_long shared_total;
  cl_long* row = out + 8 * t;
  row[0] = pgstromTotalSum(shared, n);
  row[1] = pgstromTotalSum(own, Min(n, MAXTHREADS_PER_BLOCK));
  row[2] = pgstromStairlikeSum(t + 1, &total);
  row[3] = total;
  row[4] = pgstromStairlikeBinaryCount(t % 3 == 0, &flags);
  row[5] = flags;
  row[6] = pgstromStairlikeSum(2, NULL) + pgstromStairlikeBinaryCount(true, NULL);
  pgstromStairlikeSum(1LL << 33, &shared_total);
  row[7] = shared_total;
}
"""

INDEXES = """
STATIC_FUNCTION(int) device_only() {
  __shared__ int first;
  if (get_local_id() == 0) first = get_global_base();
  __syncthreads();
  return first;
}
DEVICE_INLINE(int) lane() { return LaneId(); }
DEVICE_FUNCTION(int) groups() { return get_num_groups(); }
KERNEL_FUNCTION(void) report(VectorTypeInt* out) {
  const int base = device_only();
  if (get_global_id() != 113) return;
  const cl_half half = __float2half(2.0f);
  const int all[] = {(int)get_global_id(), (int)get_global_size(), base, (int)get_local_id(),
                     (int)get_local_size(), (int)get_group_id(), groups(), lane(),
                     (int)__half2float(half), (int)offsetof(VectorTypeInt, values[base])};
  INIT_ARRAY_VECTOR(out, PG_INT4OID, sizeof(int), lengthof(all));
  memcpy(out->values, all, sizeof all);
}
"""


@pytest.fixture
def block_sums(db, device):
    db.define(
        "block_sums(threads int, n int) RETURNS bigint[]",
        """
        MatrixTypeLong* out;
        cudaMallocHost(&out, ARRAY_MATRIX_RAWSIZE(8, arg1, 8));
        INIT_ARRAY_MATRIX(out, PG_INT8OID, 8, arg1, 8);
        sums<<<1, arg1, arg2 * sizeof(int)>>>(arg2, out->values);
        return out;
        """,
        BLOCK_SUMS,
        "#plcuda_matrix_order row",
    )


@pytest.fixture
def indexes(db, device):
    db.define(
        "indexes() RETURNS int[]",
        "VectorTypeInt* out; cudaMallocManaged(&out, 100); report<<<3, 70>>>(out); return out;",
        INDEXES,
    )


@pytest.fixture
def dot_product(db, device):
    db.run(DOT_PRODUCT.read_text())


@pytest.mark.parametrize("rows", [1, 1023, 1025, 10_000, 3_000_000])
def test_dot_product_agrees_with_sql(db, dot_product, rows):
    ((ours, expected),) = db.rows(
        "SELECT gpu_dot_product(array_matrix(x), array_matrix(y)), sum(x::float8 * y) "
        "FROM (SELECT random()::real x, random()::real y FROM generate_series(1, %s)) AS pairs",
        rows,
    )
    assert ours == pytest.approx(expected, rel=1e-5)


def test_arguments_stay_right_as_the_pinned_buffer_grows_and_is_trimmed(db, dot_product):
    query = "SELECT gpu_dot_product(a, a) FROM array_fill(%s::real, ARRAY[%s]) AS a"
    for fill, length, pause in [(1, 10, 0), (2, 10**6, 0), (3, 10, 3.5), (4, 10**6, 0), (5, 9, 0)]:
        assert db.value(query, fill, length) == fill * fill * length
        db.run("SELECT pg_sleep(%s)", pause)


def test_block_sums_for_any_block_size(db, block_sums):
    for threads in [1, 2, 31, 32, 33, 100, 992, 1000, 1024]:
        for n in [0, 1, threads, threads // 2 + 1, 3000]:
            t = np.arange(threads)
            own = min(n, threads)
            columns = [
                n * (n + 1) // 2,
                own * (own + 1) // 2,
                t * (t + 1) // 2,
                threads * (threads + 1) // 2,
                (t + 2) // 3,
                (threads + 2) // 3,
                3 * t,
                threads << 33,
            ]
            expected = np.column_stack(np.broadcast_arrays(*columns)).tolist()
            assert db.value("SELECT block_sums(%s, %s)", threads, n) == expected, (threads, n)


def test_indexes_and_declarators(db, indexes):
    assert db.value("SELECT indexes()") == [113, 210, 70, 43, 70, 1, 3, 11, 2, 24 + 4 * 70]


@pytest.mark.gpu
def test_a_private_array_for_the_total_sum_takes_no_stack(db):
    db.define(
        "stack_bytes() RETURNS int",
        "cudaFuncAttributes a; cudaFuncGetAttributes(&a, sum); return a.localSizeBytes;",
        """
        __global__ void sum(float* x) {
          float v[MAXTHREADS_PER_BLOCK];
          const size_t i = get_global_id();
          if (i < x[0]) v[get_local_id()] = x[i]; else v[get_local_id()] = 0;
          x[0] = pgstromTotalSum(v, MAXTHREADS_PER_BLOCK);
        }
        """,
    )
    assert db.value("SELECT stack_bytes()") == 0


def test_a_kernel_can_change_an_argument_that_is_then_returned(db, device):
    db.define(
        "doubled(real[]) RETURNS real[]",
        """
        cudaError_t status = cudaMemPrefetchAsync(arg1, VARSIZE(arg1), 0);
        if (!status) status = cudaMemAdvise(arg1, VARSIZE(arg1), cudaMemAdviseSetReadMostly, 0);
        if (!status) status = cudaStreamAttachMemAsync(cudaStreamPerThread, arg1);
        if (!status) status = cudaThreadSynchronize();
        if (status) CUEXIT(status, "advice");
        twice<<<1, 1>>>((float4*)ARR_DATA_PTR(arg1));
        cudaDeviceReset();
        return arg1;
        """,
        "__global__ void twice(float4* v) { *v = {2 * v->x, 2 * v->y, 2 * v->z, 2 * v->w}; }",
    )
    rows = db.rows("SELECT doubled(a), a FROM (VALUES ('{1,2,3,4}'::real[]), ('{5,6,7,8}')) v(a)")
    assert rows == [([2, 4, 6, 8], [1, 2, 3, 4]), ([10, 12, 14, 16], [5, 6, 7, 8])]


@pytest.mark.gpu
def test_cublas_takes_column_major_matrices(db):
    db.define(
        "product(real[], real[]) RETURNS real[]",
        """
        const int m = ARRAY_MATRIX_HEIGHT(arg1), k = ARRAY_MATRIX_WIDTH(arg1);
        const int n = ARRAY_MATRIX_WIDTH(arg2);
        MatrixTypeFloat* c;
        cudaMallocManaged(&c, ARRAY_MATRIX_RAWSIZE(4, m, n));
        INIT_ARRAY_MATRIX(c, PG_FLOAT4OID, 4, m, n);
        cublasHandle_t blas;
        const float one = 1, zero = 0;
        if (cublasCreate(&blas) ||
            cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, m, n, k, &one, (float*)ARR_DATA_PTR(arg1),
                        m, (float*)ARR_DATA_PTR(arg2), k, &zero, c->values, m))
          EEXIT("cuBLAS failed");
        return c;
        """,
        "#include <cublas_v2.h>",
        "#plcuda_library cublas\n#plcuda_matrix_order column",
    )
    random = np.random.default_rng(1)
    a, b = random.integers(-9, 9, (5, 3)), random.integers(-9, 9, (3, 4))
    for _ in range(3):
        answer = db.value("SELECT product(%s::real[], %s::real[])", a.tolist(), b.tolist())
        assert answer == (a @ b).tolist()


@pytest.mark.thrust
def test_thrust_runs_call_after_call(db, device):
    db.define(
        "sorted(int[]) RETURNS int[]",
        """
        auto* v = (VectorTypeInt*)arg1;
        if (v->height == 1) do_nothing<<<1, 5000>>>();
        thrust::device_vector<int> values(v->values, v->values + v->height);
        thrust::sort(values.begin(), values.end());
        thrust::copy(values.begin(), values.end(), v->values);
        return v;
        """,
        """#include <thrust/device_vector.h>
           #include <thrust/sort.h>
           __global__ void do_nothing() {}""",
    )
    workers = set()
    for seed in range(3):
        values = np.random.default_rng(seed).integers(0, 10**6, 50_000).tolist()
        assert db.value("SELECT sorted(%s::int[])", values) == sorted(values)
        workers.add(db.worker)
    assert len(workers) == 1 and None not in workers
    # Thrust clears the error of the launch before it.
    assert "kernel launch failed" in str(db.error("SELECT sorted('{1}')"))


@pytest.mark.thrust
def test_thrusts_memory_is_the_runtimes(db, device):
    db.define(
        "f() RETURNS int",
        """
        thrust::device_vector<int> values(4, 7);
        int* raw = thrust::raw_pointer_cast(values.data());
        int copy[4];
        cudaPointerAttributes attributes;
        assert(!cudaMemset(raw, 0, 4) && !cudaMemcpy(copy, raw, 16, cudaMemcpyDeviceToHost));
        assert(!cudaPointerGetAttributes(&attributes, raw) && (size_t)raw % 256 == 0);
        assert(attributes.type == cudaMemoryTypeDevice);
        assert(!cudaFree(thrust::device_malloc<int>(4).get()) && !cudaMalloc(&raw, 4 << 20));
        thrust::device_free(thrust::device_pointer_cast(raw));
        return copy[0] + copy[3];
        """,
        "\n".join(f"#include <thrust/device_{name}.h>" for name in ["free", "malloc", "vector"]),
    )
    assert db.value("SELECT f()") == 7


def test_block_sums_of_floats_are_added_in_one_order(db, device):
    db.define(
        "total(real[]) RETURNS real",
        "add<<<1, 1024>>>((float*)ARR_DATA_PTR(arg1)); cudaDeviceSynchronize();"
        "return *(float*)ARR_DATA_PTR(arg1);",
        "__global__ void add(float* v) { const float s = pgstromTotalSum(v, 1024); *v = s; }",
    )
    values = sums = np.random.default_rng(3).normal(0, 1000, 1024).astype(np.float32)
    while len(sums) > 1:
        sums = sums[0::2] + sums[1::2]
    assert np.float32(db.value("SELECT total(%s::real[])", values.tolist())) == sums[0]


def test_a_debug_build_runs(db, device):
    db.run("SET plcuda.debug = on")
    db.run(DOT_PRODUCT.read_text())
    assert db.value("SELECT gpu_dot_product('{1,2,3}', '{4,5,6}')") == 32


@pytest.mark.gpu
def test_host_code_does_not_start_the_driver(db):
    db.define("one() RETURNS int", "return 1;", "__global__ void never_launched() {}")
    assert db.value("SELECT one()") == 1
    with open(f"/proc/{db.worker}/maps") as maps:
        assert "/dev/nvidia" not in maps.read()


@pytest.mark.gpu
def test_a_gpu_that_does_not_exist(db):
    db.run(DOT_PRODUCT.read_text())
    db.run("SET plcuda.device_id = 63")
    error = db.error("SELECT gpu_dot_product('{1}', '{1}')")
    assert "GPU 63 does not exist" in str(error) and "plcuda.device_id" in str(error)
    db.run("RESET plcuda.device_id")
    assert db.value("SELECT gpu_dot_product('{2}', '{3}')") == 6
