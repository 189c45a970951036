"""#plcuda_option: which flags of nvcc it takes, and that they count."""

import pytest
from support import program
from toolkits import Toolkit, gpu_architecture

EVERY_FLAG = [
    "--use_fast_math",
    "--ftz=false",
    "--prec-div=true",
    "--prec-sqrt=true",
    "--fmad=false",
    "--maxrregcount=255",
    "--extra-device-vectorization",
    "--generate-line-info",
]


def options(*flags):
    return "\n".join(f"#plcuda_option {flag}" for flag in flags)


def foreign_target():
    return "sm_100a" if gpu_architecture() == 90 else "sm_90a"


@pytest.mark.parametrize(
    "flag",
    [
        "",
        "use_fast_math",
        "---use_fast_math",
        "--use_fast_math=true",
        "--use_fast_math -O0",
        "--use_fast_math;id",
        "-Xcompiler=-O0",
        "--compiler-bindir=/bin",
        "--options-file=flags",
        "-DX=1",
        "--ftz",
        "--ftz=yes",
        "--fmad=true,false",
        "--maxrregcount=",
        "--maxrregcount=15",
        "--maxrregcount=256",
        "--maxrregcount=-32",
        "--maxrregcount=32x",
        "--maxrregcount=4294967328",
        "-arch=native",
        "-arch=sm_",
        "-arch=sm_90b",
        "-arch=sm_90a,sm_80",
        "-arch=sm_$(id)",
    ],
)
def test_other_flags_are_refused(db, flag):
    body = program("return 1;", directives=options(flag))
    error = db.error(f"CREATE FUNCTION f() RETURNS int LANGUAGE plcuda AS $${body}$$")
    assert error.sqlstate == "42601"
    assert "#plcuda_option" in str(error)


def test_the_cpu_device_ignores_them(db):
    flags = options(*EVERY_FLAG, "-lineinfo", "-maxrregcount=16", f"-arch={foreign_target()}")
    db.use_device("cpu").define("f() RETURNS int", "return 1;", directives=flags)
    assert db.value("SELECT f()") == 1
    assert db.notices == []


@pytest.mark.toolkit
def test_nvcc_is_given_them_with_one_dash_or_two(db, cluster):
    toolkit = Toolkit(cluster, db.schema).use_in(db)
    for flags in [EVERY_FLAG, [flag[1:] for flag in EVERY_FLAG]]:
        db.define("f() RETURNS int", "return 1;", directives=options(*flags))
        assert db.value("SELECT f()") == 1
        assert set(EVERY_FLAG) <= set(toolkit.compiles[-1].split())


@pytest.mark.toolkit
def test_the_first_target_that_the_gpu_can_run_is_taken(db):
    if gpu_architecture() != 90:
        pytest.skip("needs compute capability 9.0")
    db.use_device("gpu").define(
        "f() RETURNS int",
        "return 1;",
        """
        #if defined(__CUDA_ARCH__) && !defined(__CUDA_ARCH_FEAT_SM90_ALL)
        #error not for sm_90a
        #endif
        """,
        options("-arch=sm_100f", "-arch=sm_120", "--gpu-architecture=sm_90a", "-arch=sm_90"),
    )
    assert db.value("SELECT f()") == 1
    assert db.notices == []


@pytest.mark.toolkit
def test_a_function_for_another_gpu_can_be_created_but_not_called(db):
    target = foreign_target()
    db.use_device("gpu").define("f() RETURNS int", "return 1;", "", options(f"-arch={target}"))
    assert len(db.notices) == 1
    error = db.error("SELECT f()")
    assert error.sqlstate == "0A000" and target in str(error)


PROBE = """
// The values come from outside, so that the compiler cannot work the answers out.
__global__ void probe(plcuda::view<float> x, plcuda::view<int> found) {
  found[0] = __float_as_int(x[0] * x[1]) == 0;
  x[3] = x[2] * x[2] - x[3];
  for (int i = 0; i < 1000; i++) {
    const float value = x[4] + i;
    found[2] |= sinf(value) != __sinf(value);
  }
}
__global__ void crowd(float* x, int turns) {
  float held[64];
  #pragma unroll
  for (int i = 0; i < 64; i++) held[i] = x[i];
  for (int turn = 0; turn < turns; turn++) {
    #pragma unroll
    for (int i = 0; i < 64; i++) held[i] *= held[(i + 1) % 64];
  }
  #pragma unroll
  for (int i = 0; i < 64; i++) x[i] = held[i];
}
"""


@pytest.mark.gpu
@pytest.mark.parametrize(
    "flags, flushes, fuses, has_exact_sine, has_few_registers",
    [
        ([], 0, 1, 1, 0),
        (["--use_fast_math"], 1, 1, 0, 0),
        (["-ftz=true", "--fmad=false", "--maxrregcount=32"], 1, 0, 1, 1),
    ],
)
def test_they_change_the_kernels(db, flags, flushes, fuses, has_exact_sine, has_few_registers):
    db.use_device("gpu").define(
        "f() RETURNS int[]",
        """
        auto x = plcuda::make_array<float>({0x1p-100f, 0x1p-40f, 1 + 0x1p-13f, 1 + 0x1p-12f, 1e4f});
        auto found = plcuda::make_array<int>(4);
        probe<<<1, 1>>>(x.device(), found.device());
        cudaFuncAttributes attributes;
        plcuda::check(cudaFuncGetAttributes(&attributes, crowd));
        found[1] = x[3] != 0;
        found[3] = attributes.numRegs <= 32;
        return found;
        """,
        PROBE,
        options(*flags),
    )
    assert db.value("SELECT f()") == [flushes, fuses, has_exact_sine, has_few_registers]


@pytest.mark.gpu
def test_an_instruction_of_one_architecture_runs(db):
    if gpu_architecture() != 90:
        pytest.skip("needs compute capability 9.0")
    db.use_device("gpu").define(
        "f() RETURNS int",
        "plcuda::buffer<int> count(1); fence<<<1, 128>>>(count.data()); return count.get(0);",
        """
        __global__ void fence(int* count) {
          asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
          atomicAdd(count, 1);
        }
        """,
        options("-arch=sm_90a"),
    )
    assert db.value("SELECT f()") == 128
