"""The worker's dealings with CUDA, against a fake runtime where hardware will not do."""

import re
import subprocess

import pytest
from toolkits import Toolkit

from tools.cluster import PROJECT
from tools.gpu import gpu_description
from tools.toolkit import cuda_home, real_nvcc

pytestmark = pytest.mark.toolkit

NEEDS_GPU = "return cudaDeviceSynchronize();"
PINNED, MANAGED = 1, 3


@pytest.fixture
def db(db):
    return db.use_device("gpu")


def test_a_missing_toolkit(db):
    db.define("f() RETURNS int", "return 1;")
    db.run("SET plcuda.cuda_home = '/nowhere'")
    for query in [
        "SELECT f()",
        "CREATE FUNCTION g() RETURNS int LANGUAGE plcuda AS '#plcuda_begin'",
    ]:
        error = db.error(query)
        assert error.diag.message_primary == "CUDA toolkit not found"
        assert "/nowhere/bin/nvcc" in str(error) and "plcuda.cuda_home" in str(error)


def test_a_toolkit_whose_nvcc_is_a_link(db, cluster):
    """As in conda's `targets` directory."""
    toolkit = Toolkit(cluster, db.schema).use_in(db)
    toolkit.nvcc.unlink()
    toolkit.nvcc.symlink_to(cuda_home() / "bin/nvcc")
    db.define("f() RETURNS int", f"return 42; // {db.schema} makes it new")
    assert db.value("SELECT f()") == 42


@pytest.mark.parametrize(
    "status, version, message, setting",
    [
        ("cudaErrorInsufficientDriver", 0, "NVIDIA driver not found", "plcuda.device_id"),
        ("cudaErrorInsufficientDriver", 11040, "too old for the CUDA toolkit", "plcuda.cuda_home"),
        ("cudaErrorNoDevice", 13000, "no GPU found", "plcuda.device_id"),
    ],
)
def test_a_missing_driver_or_gpu(db, cluster, status, version, message, setting):
    toolkit = Toolkit(cluster, db.schema)
    toolkit.with_fake_runtime(DRIVER_STATUS=status, DRIVER_VERSION=version).use_in(db)
    db.define("f() RETURNS int", NEEDS_GPU)
    error = db.error("SELECT f()")
    assert message in error.diag.message_primary and setting in error.diag.message_hint
    assert "code=sm_90" in toolkit.compiles[0]


def test_the_real_runtime_without_a_gpu(db):
    db.define("f() RETURNS int", NEEDS_GPU)
    if gpu_description():
        assert db.value("SELECT f()") == 0
    else:
        assert db.error("SELECT f()").sqlstate == "55000"


@pytest.fixture(scope="module")
def fake_toolkit(cluster):
    return Toolkit(cluster, "fake").with_fake_runtime()


@pytest.fixture
def fake(db, fake_toolkit):
    fake_toolkit.use_in(db)
    allocate = "void* p; cudaMallocManaged(&p, 8);"
    db.define_cases(
        "run(text) RETURNS int",
        {
            "argument": "return type_of(arg1);",
            "allocation": f"{allocate} return type_of(p);",
            "prefetch_argument": "return cudaMemPrefetchAsync(arg1, 4, 77);",
            "prefetch_allocation": f"{allocate} return cudaMemPrefetchAsync(p, 4, 77);",
            "device": "return device_of_block();",
            "other_device": "device_of_block(); cudaSetDevice(1); return device_of_block();",
            "fill": """int n = 0;
                    for (void* p; n < 9 && !cudaMallocManaged(&p, 20 << 20);) n++;
                    return n;""",
        },
        """int type_of(void* p) {
             cudaPointerAttributes a; cudaPointerGetAttributes(&a, p); return a.type;
           }
           int device_of_block() {
             void* p; cudaPointerAttributes a;
             cudaMalloc(&p, 8); cudaPointerGetAttributes(&a, p); cudaFree(p); return a.device;
           }""",
    )
    return db


@pytest.mark.parametrize(
    "mode, argument, allocation",
    [("never", PINNED, PINNED), ("requested", PINNED, MANAGED), ("always", MANAGED, MANAGED)],
)
def test_managed_memory_modes(fake, mode, argument, allocation):
    fake.run(f"SET plcuda.managed_memory = {mode}")
    assert fake.rows("SELECT run('argument'), run('allocation')") == [(argument, allocation)]
    forwarded = tuple(77 if kind == MANAGED else 0 for kind in (argument, allocation))
    assert fake.rows("SELECT run('prefetch_argument'), run('prefetch_allocation')") == [forwarded]


def test_managed_memory_stops_at_what_the_card_has_free(fake):
    fake.run("SET plcuda.managed_memory = requested")
    assert fake.rows("SELECT run('fill'), run('fill')") == [(3, 3)]
    fake.run("SET plcuda.managed_memory = always")
    assert fake.error("SELECT run(repeat('x', 70000000))").sqlstate == "53200"


@pytest.mark.unsanitized("memory limit")
def test_pinned_memory_stops_at_the_host_limit(fake):
    fake.run("SET plcuda.host_memory_limit = '110MB'")
    assert fake.value("SELECT run('fill')") == 5


def test_the_build_is_for_the_gpu_that_is_present(fake, fake_toolkit):
    assert "code=sm_86" in fake_toolkit.compiles[0]


def test_memory_comes_from_the_gpu_in_use(fake):
    assert fake.rows("SELECT run('device'), run('other_device'), run('device')") == [(0, 1, 0)]
    fake.run("SET plcuda.device_id = 1")
    assert fake.value("SELECT run('device')") == 1


def test_a_gpu_number_that_does_not_exist(fake):
    fake.run("SET plcuda.device_id = 2")
    error = fake.error("SELECT run('argument')")
    assert "GPU 2 does not exist" in str(error) and "plcuda.device_id" in str(error)


def test_the_cpu_devices_constants_are_the_toolkits(db):
    header = (PROJECT / "include/plcuda/cpu/runtime_types.h").read_text()
    constants = re.findall(r"^(?:  X\(|  |#define )(cuda\w+)(?:,| =)? \(?(-?\d+)", header, re.M)
    assert len(constants) > 100
    checks = [f"static_assert((int){name} == {value});" for name, value in constants]
    db.define("f() RETURNS bool", "\n".join([*checks, "return true;"]))
    assert db.value("SELECT f()")


def test_the_workers_declarations_match_the_toolkit(db):
    ours = (PROJECT / "src/worker/cuda_api.hpp").read_text().splitlines()
    constants = [line for line in ours if line.startswith("inline constexpr")]
    theirs = {
        "success": "cudaSuccess",
        "invalid_value": "cudaErrorInvalidValue",
        "memory_allocation": "cudaErrorMemoryAllocation",
        "stub_library": "cudaErrorStubLibrary",
        "most_dynamic_shared_bytes": "cudaFuncAttributeMaxDynamicSharedMemorySize",
        "insufficient_driver": "cudaErrorInsufficientDriver",
        "no_device": "cudaErrorNoDevice",
        "not_ready": "cudaErrorNotReady",
        "assertion": "cudaErrorAssert",
        "schedule_blocking_sync": "cudaDeviceScheduleBlockingSync",
        "event_blocking_sync": "cudaEventBlockingSync",
        "host_portable_and_mapped": "(cudaHostAllocPortable | cudaHostRegisterMapped)",
        "attach_global": "cudaMemAttachGlobal",
        "copy_host_to_device": "cudaMemcpyHostToDevice",
        "copy_device_to_host": "cudaMemcpyDeviceToHost",
        "attribute_multiprocessors": "cudaDevAttrMultiProcessorCount",
        "attribute_major": "cudaDevAttrComputeCapabilityMajor",
        "attribute_minor": "cudaDevAttrComputeCapabilityMinor",
        "memory_type_host": "cudaMemoryTypeHost",
        "pool_release_threshold": "cudaMemPoolAttrReleaseThreshold",
        "per_thread_stream": "(Word)cudaStreamPerThread",
    }
    assert len(theirs) == len(constants)
    checks = [f"{name} == {value}" for name, value in theirs.items()]
    checks += [
        "sizeof(cudaPointerAttributes) <= 256 && offsetof(cudaPointerAttributes, type) == 0",
        "sizeof(cudaMemLocation) == 8 && offsetof(cudaPitchedPtr, ptr) == 0",
        "offsetof(cudaLaunchConfig_t, dynamicSmemBytes) == 24",
        "offsetof(cudaLaunchConfig_t, stream) == 32",
    ]
    db.define(
        "f() RETURNS bool",
        "\n".join(f"assert({check});" for check in checks) + "return true;",
        "\n".join(["using Status = int; using Word = uintptr_t;", *constants]),
    )
    assert db.value("SELECT f()")


def test_the_declarations_of_the_driver_match_the_toolkit():
    """Each parameter must have the size of the header's, under the name that we look up."""
    ours = (PROJECT / "src/driver/driver.hpp").read_text()
    functions = re.findall(r'(\w+)\{\s*"(cu\w+)"\}', ours)
    assert len(functions) == ours.count("inline Function<")
    checks = [f"fits(&{theirs}, {name})" for name, theirs in functions]
    checks += [
        f'std::string_view(NAME({theirs.removesuffix("_v2")})) == "{theirs}"'
        for _, theirs in functions
    ]
    checks += [
        "success == CUDA_SUCCESS && out_of_memory == CUDA_ERROR_OUT_OF_MEMORY",
        "pinned_allocation == CU_MEM_ALLOCATION_TYPE_PINNED",
        "shared_by_descriptor == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR",
        "attribute_major == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR",
        "attribute_minor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR",
        "attribute_rdma == CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED",
        "on_device == CU_MEM_LOCATION_TYPE_DEVICE",
        "(int)Access::read == CU_MEM_ACCESS_FLAGS_PROT_READ",
        "(int)Access::write == CU_MEM_ACCESS_FLAGS_PROT_READWRITE",
        "sizeof(AllocationProperties) == sizeof(CUmemAllocationProp)",
        "offsetof(AllocationProperties, location) == offsetof(CUmemAllocationProp, location)",
        "offsetof(AccessGrant, access) == offsetof(CUmemAccessDesc, flags)",
        "sizeof(IpcHandle) == sizeof(CUipcMemHandle)",
    ]
    source = """
        #include <cuda.h>
        #include "driver/driver.hpp"
        using namespace plcuda::driver;
        #define QUOTE(name) #name
        #define NAME(macro) QUOTE(macro)
        template <class... Theirs, class... Ours>
        constexpr bool fits(CUresult (*)(Theirs...), Function<Ours...>&) {
          return ((sizeof(Theirs) == sizeof(Ours)) && ...);
        }
    """ + "".join(f"static_assert({check});" for check in checks)
    includes = [f"-I{PROJECT}/src", f"-I{cuda_home()}/include"]
    compile_it = ["g++", "-std=c++20", "-fsyntax-only", "-xc++", "-", *includes]
    subprocess.run(compile_it, input=source, text=True, check=True)


def test_the_keepers_kernel_assembles(tmp_path):
    ptx = (PROJECT / "src/keeper/copy_kernel.hpp").read_text().split('R"(')[1].split(')"')[0]
    (tmp_path / "copy.ptx").write_text(ptx)
    ptxas = real_nvcc().with_name("ptxas")
    subprocess.run([ptxas, "-arch=sm_90", "copy.ptx"], cwd=tmp_path, check=True)
