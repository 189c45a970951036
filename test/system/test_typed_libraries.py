"""NVIDIA's libraries on typed views. Results are checked against NumPy's."""

import numpy as np
import pytest


@pytest.fixture
def gpu(db):
    return db.use_device("gpu")


@pytest.fixture
def random():
    return np.random.default_rng(1)


@pytest.mark.thrust
def test_thrust(device, random):
    device.define(
        "distinct_sorted(x int[]) RETURNS int[]",
        """
        auto all = x.device();
        thrust::sort(thrust::device, all.begin(), all.end());
        return all.first(thrust::unique(thrust::device, all.begin(), all.end()) - all.begin());
        """,
        "\n".join(f"#include <thrust/{h}.h>" for h in ["execution_policy", "sort", "unique"]),
    )
    for size in [20_000, 1, 0, 300]:
        x = random.integers(-5000, 5000, size)
        result = device.value("SELECT distinct_sorted(%s::int[])", x.tolist())
        assert result == np.unique(x).tolist()


@pytest.mark.toolkit
def test_views_become_spans(device):
    device.define(
        "f(m int[], weights int[]) RETURNS int[]",
        """
        auto sums = plcuda::make_array<int>(m.height());
        const auto matrix = plcuda::to_mdspan(m.device());
        const cuda::std::span<const int> factors = plcuda::to_span(weights.device());
        const auto out = sums.device();
        plcuda::for_each(matrix.extent(0), [=] __device__ (size_t row) {
          for (size_t column = 0; column < matrix.extent(1); column++)
            plcuda::to_span(out)[row] += matrix(row, column) * factors[column % factors.size()];
        });
        return sums;
        """,
        "#include <plcuda/span.h>",
        "#plcuda_matrix_order column",
    )
    assert device.value("SELECT f('{{1,2,3},{4,5,6}}', '{1,10}')") == [24, 60]
    assert device.rows("SELECT f('{1,2}', '{3}'), f('{}', '{}')") == [([3, 6], [])]


@pytest.mark.gpu
def test_cub(gpu, random):
    gpu.define(
        "running_sums(x bigint[]) RETURNS bigint[]",
        """
        auto sums = plcuda::make_array<int64_t>(x.size());
        const auto in = x.device(), out = sums.device();
        size_t bytes = 0;
        plcuda::check(cub::DeviceScan::InclusiveSum(nullptr, bytes, in.begin(), out.begin(),
                                                    int(in.size())));
        plcuda::buffer<char> scratch(bytes);
        plcuda::check(cub::DeviceScan::InclusiveSum(scratch.data(), bytes, in.begin(), out.begin(),
                                                    int(in.size())));
        return sums;
        """,
        "#include <cub/device/device_scan.cuh>",
    )
    for size in [50_000, 1, 777]:
        x = random.integers(-(10**12), 10**12, size)
        assert gpu.value("SELECT running_sums(%s::bigint[])", x.tolist()) == x.cumsum().tolist()


CUBLAS = {
    "product": """
        auto c = plcuda::make_matrix<double>(a.height(), b.width());
        const auto left = a.device(), right = b.device(), out = c.device();
        const double one = 1, zero = 0;
        plcuda::check(cublasDgemm(plcuda::cublas(), CUBLAS_OP_N, CUBLAS_OP_N, c.height(), c.width(),
                                  a.width(), &one, left.data(), left.leading_dimension(),
                                  right.data(), right.leading_dimension(), &zero, out.data(),
                                  out.leading_dimension()));
        return c;""",
    "between_kernels": """
        const auto x = a.device();
        const double three = 3;
        plcuda::for_each(x.size(), [=] __device__ (size_t i) { x[i] += 1; });
        plcuda::check(cublasDscal(plcuda::cublas(), x.size(), &three, x.data(), 1));
        plcuda::for_each(x.size(), [=] __device__ (size_t i) { x[i] += 1; });
        a[0] = -a[0];
        plcuda::check(cublasDscal(plcuda::cublas(), x.size(), &three, a.device().data(), 1));
        return a;""",
    "state": """
        const cublasHandle_t handle = plcuda::cublas();
        cudaStream_t stream; cublasPointerMode_t pointers; cublasMath_t math;
        cublasAtomicsMode_t atomics;
        plcuda::check(cublasGetStream(handle, &stream));
        plcuda::check(cublasGetPointerMode(handle, &pointers));
        plcuda::check(cublasGetMathMode(handle, &math));
        plcuda::check(cublasGetAtomicsMode(handle, &atomics));
        return plcuda::make_array<double>({double(uintptr_t(handle)), double(uintptr_t(stream)),
                                           double(pointers), double(math), double(atomics)});""",
    "meddle": """
        cudaStream_t stream; void* workspace;
        plcuda::check(cudaStreamCreate(&stream));
        plcuda::check(cudaMalloc(&workspace, 4 << 20));
        plcuda::check(cublasSetStream(plcuda::cublas(), stream));
        plcuda::check(cublasSetWorkspace(plcuda::cublas(), workspace, 4 << 20));
        plcuda::check(cublasSetPointerMode(plcuda::cublas(), CUBLAS_POINTER_MODE_DEVICE));
        plcuda::check(cublasSetMathMode(plcuda::cublas(), CUBLAS_TF32_TENSOR_OP_MATH));
        plcuda::check(cublasSetAtomicsMode(plcuda::cublas(), CUBLAS_ATOMICS_ALLOWED));
        cublasPointerMode_t pointers;
        plcuda::check(cublasGetPointerMode(plcuda::cublas(), &pointers));
        return plcuda::make_array<double>({double(pointers)});""",
    "destroy": "return plcuda::make_array<double>({double(cublasDestroy(plcuda::cublas()))});",
    "refused": """
        plcuda::check(cublasSetPointerMode(nullptr, CUBLAS_POINTER_MODE_HOST), "no handle");""",
}


def define_cublas_cases(session):
    signature = "run(text, a float8[] = '{}', b float8[] = '{}') RETURNS float8[]"
    session.define_cases(signature, CUBLAS, directives="#plcuda_matrix_order column")


def assert_multiplies(session, random):
    a, b = random.normal(size=(37, 53)), random.normal(size=(53, 11))
    product = session.value("SELECT run('product', %s, %s)", a.tolist(), b.tolist())
    np.testing.assert_allclose(product, a @ b, atol=1e-10)


@pytest.mark.gpu
def test_cublas(gpu, random):
    define_cublas_cases(gpu)
    assert_multiplies(gpu, random)
    assert gpu.value("SELECT run('between_kernels', '{1,2,3}')") == [-21, 30, 39]
    error = gpu.error("SELECT run('refused')")
    assert error.sqlstate == "38000"
    assert "no handle" in str(error) and "CUBLAS_STATUS_NOT_INITIALIZED" in str(error)


@pytest.mark.gpu
@pytest.mark.parametrize("case, result", [("meddle", [1]), ("destroy", [0])])
def test_each_call_finds_the_same_cublas_handle_as_new(gpu, random, case, result):
    define_cublas_cases(gpu)
    state = gpu.value("SELECT run('state')")
    worker = gpu.worker
    assert state[0] != 0 and state[2:] == [0, 0, 0]
    assert gpu.value("SELECT run(%s)", case) == result
    assert gpu.value("SELECT run('state')") == state
    assert_multiplies(gpu, random)
    assert gpu.worker == worker


def test_the_cpu_device_says_that_cublas_needs_a_gpu(db):
    db.use_device("cpu").define("f() RETURNS bool", "return plcuda::cublas() != nullptr;")
    error = db.error("SELECT f()")
    assert error.sqlstate == "0A000" and "cuBLAS" in str(error)


@pytest.mark.gpu
def test_curand(gpu):
    gpu.define_cases(
        "run(text, seed bigint) RETURNS float8[]",
        {
            "normal": """
                auto numbers = plcuda::make_array<double>(50000);
                curandGenerator_t generator;
                plcuda::check(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10));
                plcuda::check(curandSetPseudoRandomGeneratorSeed(generator, seed));
                plcuda::check(curandGenerateNormalDouble(generator, numbers.device().data(),
                                                         numbers.size(), 5, 2));
                return numbers;""",
            "beside_rng": """
                auto pairs = plcuda::make_matrix<double>(900, 2);
                auto out = pairs.device();
                plcuda::for_each(100, [=] __device__ (size_t i) {
                  const uint64_t stream = i << i % 50, skipped = (i << i % 40) + i / 3;
                  curandStatePhilox4_32_10_t theirs;
                  curand_init(seed, stream, skipped, &theirs);
                  plcuda::rng ours(seed, stream);
                  ours.discard(skipped);
                  for (size_t row = i * 9; row < i * 9 + 9; row++)
                    out(row, 0) = curand(&theirs), out(row, 1) = ours();
                });
                return pairs;""",
        },
        "#include <curand.h>\n#include <curand_kernel.h>",
        "#plcuda_library curand",
    )
    numbers = np.array(gpu.value("SELECT run('normal', 1)"))
    assert [numbers.mean(), numbers.std()] == pytest.approx([5, 2], abs=0.06)
    for seed in [0, -1, 0x299F31D0_A4093822]:
        theirs, ours = np.array(gpu.value("SELECT run('beside_rng', %s)", seed)).T
        assert ours.tolist() == theirs.tolist() and len(set(ours)) > 850


@pytest.mark.gpu
def test_cufft_with_a_plan_that_lasts(gpu, random):
    gpu.define(
        "spectrum(x float8[]) RETURNS float8[]",
        """
        static const cufftHandle plan = make_plan(x.size());
        auto result = plcuda::make_matrix<double>(x.size() / 2 + 1, 2);
        plcuda::check(cufftExecD2Z(plan, x.device().data(),
                                   reinterpret_cast<cufftDoubleComplex*>(result.device().data())));
        return result;
        """,
        """
        #include <cufft.h>
        static cufftHandle make_plan(int size) {
          cufftHandle plan;
          plcuda::check(cufftPlan1d(&plan, size, CUFFT_D2Z, 1));
          plcuda::notice("planned");
          return plan;
        }
        """,
        "#plcuda_library cufft\n#plcuda_persistent",
    )
    for x in random.normal(size=(3, 1024)):
        real, imaginary = np.array(gpu.value("SELECT spectrum(%s)", x.tolist())).T
        np.testing.assert_allclose(real + 1j * imaginary, np.fft.rfft(x), atol=1e-9)
    assert gpu.notices == ["planned"]


@pytest.mark.gpu
def test_cusolver(gpu, random):
    gpu.define(
        "solve(a float8[], b float8[]) RETURNS float8[]",
        """
        const int n = a.height();
        cusolverDnHandle_t solver;
        plcuda::check(cusolverDnCreate(&solver));
        int size = 0;
        plcuda::check(cusolverDnDgetrf_bufferSize(solver, n, n, a.device().data(), n, &size));
        plcuda::buffer<double> scratch(size);
        plcuda::buffer<int> pivots(n), info(1);
        plcuda::check(cusolverDnDgetrf(solver, n, n, a.device().data(), n, scratch.data(),
                                       pivots.data(), info.data()));
        if (info.get(0) != 0) plcuda::error("pivot %d is zero", info.get(0));
        plcuda::check(cusolverDnDgetrs(solver, CUBLAS_OP_N, n, b.width(), a.device().data(), n,
                                       pivots.data(), b.device().data(), n, info.data()));
        return b;
        """,
        "#include <cusolverDn.h>",
        "#plcuda_library cusolver\n#plcuda_matrix_order column",
    )
    assert "pivot 2 is zero" in str(gpu.error("SELECT solve('{{1,2},{2,4}}', '{1,1}')"))
    a, b = random.normal(size=(40, 40)) + 20 * np.eye(40), random.normal(size=(40, 3))
    solution = gpu.value("SELECT solve(%s, %s)", a.tolist(), b.tolist())
    np.testing.assert_allclose(solution, np.linalg.solve(a, b), atol=1e-10)
