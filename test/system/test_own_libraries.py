"""Headers and libraries of the user's own, built outside the tree."""

import shutil
import subprocess

import pytest
from toolkits import gpu_architecture

from tools import processes
from tools.toolkit import real_nvcc

# Each of these means something to a shell, to make, to nvcc or to the linker.
AWKWARD_NAME = """it's "$HOME", `a` #1; (b) & \\ %s"""


class Shelf:
    """A directory that the server can read. Files are made elsewhere and then copied in."""

    def __init__(self, directory, workshop):
        self.directory = directory
        self.workshop = workshop

    def __str__(self):
        return str(self.directory)

    def header(self, name, text):
        (self.directory / name).parent.mkdir(exist_ok=True)
        (self.directory / name).write_text(text)

    def library(self, name, source, *flags, has_kernels=False):
        """Overwrites an old file in place, as cp does."""
        if has_kernels:
            compiler = [real_nvcc(), "-x", "cu", f"-arch=sm_{gpu_architecture()}"]
            compiler += ["-Xcompiler", "-fPIC"]
        else:
            compiler = ["g++", "-fPIC"]
        (self.workshop / "source.cpp").write_text(source)
        if name.endswith(".a"):
            self._run(*compiler, *flags, "-c", "source.cpp", "-o", "source.o")
            self._run("ar", "rcs", name, "source.o")
        else:
            self._run(*compiler, "-shared", "source.cpp", *flags, "-o", name)
        shutil.copyfile(self.workshop / name, self.directory / name)

    def _run(self, *command):
        subprocess.run(command, cwd=self.workshop, check=True)


@pytest.fixture
def shelves(db, cluster, tmp_path):
    home = cluster.make_directory(cluster.home / db.schema)
    made = [Shelf(cluster.make_directory(home / n), tmp_path) for n in ["plain", AWKWARD_NAME]]
    for setting in ["include_path", "library_path"]:
        path = f"{made[0]}:{home}/missing:{made[1]}"
        db.run("SELECT set_config(%s, %s, false)", f"plcuda.{setting}", path)
    return made


@pytest.fixture
def shelf(shelves):
    return shelves[1]


def test_a_changed_header_counts_at_the_next_call(either_compiler, shelves):
    db = either_compiler
    shelves[0].header("outer.h", "#include <mine/inner.h>\n#define OUTER 100\n")
    shelves[1].header("outer.h", "#error the first directory comes first\n")
    shelves[1].header("mine/inner.h", "#define INNER 1\n")
    db.define("f() RETURNS int", "return OUTER + INNER;", '#include "outer.h"')
    assert db.value("SELECT f()") == 101
    worker = db.worker

    shelves[1].header("mine/inner.h", "#define INNER 2\n")
    assert db.value("SELECT f()") == 102
    assert db.worker == worker

    (shelves[1].directory / "mine/inner.h").unlink()
    error = db.error("SELECT f()")
    assert error.sqlstate == "42601" and "mine/inner.h" in str(error)


def test_a_header_can_use_the_typed_interface_and_keep_its_names(device, shelf):
    shelf.header(
        "norms.h",
        """
        #include <plcuda/typed.h>
        constexpr int scale = 10;
        inline int sum_of_squares(plcuda::view<const int> x) {
          return plcuda::reduce(x.size(), 0, [=] __device__ (size_t i) { return x[i] * x[i]; });
        }
        """,
    )
    device.define(
        "f(x int[], scale int) RETURNS int",
        "return sum_of_squares(x.device()) * scale + arg2;",
        "#include <norms.h>",
    )
    assert device.value("SELECT f('{1,2,3}', 3)") == 143


COUNTER = "int next_number() {{ static int number = {}; return ++number; }}"


def define_counter(session):
    directive = "#plcuda_library counter"
    session.define("f() RETURNS int", "return next_number();", "int next_number();", directive)


def test_a_shared_library_lasts_until_it_is_replaced(db, device, shelf):
    shelf.library("libcounter.so", COUNTER.format(10))
    shelf.library("libcounter.a", COUNTER.format(-10))
    define_counter(db)
    assert db.rows("SELECT f(), f()") == [(11, 12)]
    worker = db.worker

    shelf.library("libcounter.so", COUNTER.format(20))
    assert db.rows("SELECT f(), f()") == [(21, 22)]
    processes.wait_until(lambda: not processes.is_running(worker), 10)


def test_an_archive_starts_fresh_and_can_be_replaced(either_compiler, shelf):
    db = either_compiler
    shelf.library("libcounter.a", COUNTER.format(10))
    define_counter(db)
    assert db.rows("SELECT f(), f()") == [(11, 11)]
    worker = db.worker

    shelf.library("libcounter.a", COUNTER.format(20))
    assert db.rows("SELECT f(), f()") == [(21, 21)]
    assert db.worker == worker


def test_a_new_version_behind_a_link_counts(db, shelf):
    link = shelf.directory / "libcounter.so"
    for version in [1, 2]:
        name = f"libcounter.so.{version}"
        shelf.library(name, COUNTER.format(version * 10), f"-Wl,-soname,{name}")
    link.symlink_to("libcounter.so.1")
    define_counter(db.use_device("cpu"))
    assert db.value("SELECT f()") == 11
    link.unlink()
    link.symlink_to("libcounter.so.2")
    assert db.value("SELECT f()") == 21

    link.unlink()
    assert "counter" in str(db.error("SELECT f()"))


def test_a_library_that_a_library_needs_can_be_replaced(db, shelf):
    inner = "int start() {{ return {}; }}"
    shelf.library("libstart.so", inner.format(10))
    outer = "int start(); int next_number() { return start() + 1; }"
    shelf.library("libcounter.so", outer, "-L.", "-lstart")
    define_counter(db.use_device("cpu"))
    assert db.value("SELECT f()") == 11
    shelf.library("libstart.so", inner.format(20))
    assert db.value("SELECT f()") == 21


def test_functions_can_have_paths_of_their_own(db, shelves, connect):
    db.use_device("cpu").run("SET check_function_bodies = off")
    for number, shelf in enumerate(shelves, 1):
        shelf.library("libcounter.so", COUNTER.format(number * 10), "-Wl,-soname,libcounter.so")
        define_counter(db)
        path = db.value("SELECT quote_literal(%s::text)", str(shelf))
        db.run(f"ALTER FUNCTION f SECURITY DEFINER SET plcuda.library_path = {path}")
        db.run(f"ALTER FUNCTION f RENAME TO f{number}")
    caller = connect().use_device("cpu")
    caller.run("SET ROLE pg_monitor")
    assert caller.rows("SELECT f1() / 10, f2() / 10, f1() / 10") == [(1, 2, 1)]


@pytest.mark.unsanitized("own allocator")
def test_a_librarys_memory_is_not_reclaimed_under_it(db, shelf):
    header = """
        #include <vector>
        std::vector<int>& numbers();
        int remember_inside(int number);
        inline void remember_inline(int number) { numbers().push_back(number); }
        """
    shelf.header("memory.hpp", header)
    shelf.library(
        "libmemory.so",
        f"""{header}
        std::vector<int>& numbers() {{ static std::vector<int> all; return all; }}
        int remember_inside(int number) {{
          static std::vector<int*> all;
          all.push_back(new int(number));
          int sum = 0;
          for (int* each : all) sum += *each;
          return sum;
        }}
        """,
    )
    db.use_device("cpu").define(
        "remember(n int, leaked int = 0) RETURNS int",
        """
        asm volatile("" : : "r"(memset(malloc(leaked + 1), 1, leaked)) : "memory");
        remember_inline(n);
        int sum = 0;
        for (int number : numbers()) sum += number;
        return sum == remember_inside(n) ? sum : -1;
        """,
        "#include <memory.hpp>",
        "#plcuda_library memory",
    )
    db.define(
        "scribble() RETURNS int",
        """
        for (size_t size = 8; size < 4096; size += 8)
          asm volatile("" : : "r"(memset(malloc(size), 0x55, size)) : "memory");
        return 0;
        """,
    )
    sums = db.value("SELECT array_agg(remember(i) + scribble()) FROM generate_series(1, 300) AS i")
    assert sums == [i * (i + 1) // 2 for i in range(1, 301)]

    worker = db.worker
    assert db.value("SELECT min(remember(1, 1 << 20)) FROM generate_series(1, 1000)") == 1
    assert db.worker != worker
    assert processes.status_bytes(db.worker, "RssAnon") < 400 << 20


@pytest.mark.parametrize("directive", ["", "#plcuda_persistent"])
def test_a_librarys_device_memory_and_handles_stay_too(device, shelf, directive):
    shelf.library("libslots.so", "void** slots() { static void* all[2]; return all; }")
    code = """
        int value = 42;
        if (slots()[0] == nullptr) {
          cudaMalloc(&slots()[0], sizeof value);
          cudaMemcpy(slots()[0], &value, sizeof value, cudaMemcpyHostToDevice);
          slots()[1] = tmpfile();
          fputc(7, (FILE*)slots()[1]);
        }
        cudaMemcpy(&value, slots()[0], sizeof value, cudaMemcpyDeviceToHost);
        rewind((FILE*)slots()[1]);
        return value + fgetc((FILE*)slots()[1]);"""
    for _ in range(2):  # The second replaces the first.
        directives = f"#plcuda_library slots\n{directive}"
        device.define("f() RETURNS int", code, "void** slots();", directives)
        assert device.rows("SELECT f(), f(), f()") == [(49, 49, 49)]


@pytest.mark.parametrize(
    "leak", ["void* block; cudaMalloc(&block, 4 << 20);", "cudaStream_t s; cudaStreamCreate(&s);"]
)
def test_what_is_left_for_a_library_is_bounded(db, shelf, leak):
    shelf.library("libcounter.so", COUNTER.format(0))
    code = f"{leak} return next_number();"
    db.use_device("cpu").define(
        "f() RETURNS int", code, "int next_number();", "#plcuda_library counter"
    )
    assert 50 < db.value("SELECT max(f()) FROM generate_series(1, 300)") < 150


@pytest.mark.parametrize("setting", ["plcuda.include_path", "plcuda.library_path"])
def test_only_superusers_set_the_paths_and_only_absolute_ones(db, setting):
    db.run("LOAD 'plcuda'")
    for path in ["relative", "/usr/include:relative", "/usr/include:."]:
        assert db.error(f"SET {setting} = '{path}'").sqlstate == "22023"
    db.run("SET ROLE pg_monitor")
    assert db.error(f"SET {setting} = '/usr/include'").sqlstate == "42501"


def test_a_path_that_a_role_set_before_the_extension_loaded_does_not_count(db, connect, shelf):
    shelf.header("planted.h", "#define PLANTED\n")
    db.run(f"CREATE ROLE {db.schema}_user LOGIN; SET check_function_bodies = off")
    db.define("f() RETURNS int", "return 1;", "#include <planted.h>")
    caller = connect(user=f"{db.schema}_user")
    caller.run("SELECT set_config('plcuda.include_path', %s, false)", str(shelf))
    assert "planted.h: No such file" in str(caller.error("SELECT f()"))


# It launches on CUDA's own default stream, does not wait, and keeps memory on the device.
KERNEL_LIBRARY = """
__global__ void add(int* values, int count, int* calls) {{
  for (int i = 0; i < 20; i++) __nanosleep(1000000);
  ++*calls;
  for (int i = 0; i < count; i++) values[i] += {} + *calls;
}}
void add_on_device(int* values, int count) {{
  static int* calls;
  if (!calls) cudaMalloc(&calls, sizeof(int)), cudaMemset(calls, 0, sizeof(int));
  add<<<1, 1>>>(values, count, calls);
}}
"""


@pytest.mark.gpu
@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_a_shared_library_with_kernels(db, shelf, runtime):
    def build(amount):
        source = KERNEL_LIBRARY.format(amount)
        shelf.library("libadd.so", source, f"--cudart={runtime}", has_kernels=True)

    build(10)
    db.use_device("gpu").define(
        "f(x int[]) RETURNS int[]",
        "add_on_device(x.device().data(), x.size()); return x;",
        "void add_on_device(int* values, int count);",
        "#plcuda_library add",
    )
    assert db.rows("SELECT f('{100,200}'), f('{100}')") == [([111, 211], [112])]
    build(20)
    assert db.value("SELECT f('{100,200}')") == [121, 221]


DEVICE_ARCHIVE = """
__device__ int calls;
__device__ int shifted(int value) {{ return value + {} + ++calls; }}
"""


def define_with_device_archive(session, shelf):
    shelf.library("libshift.a", DEVICE_ARCHIVE.format(10), "-rdc=true", has_kernels=True)
    session.define(
        "f(x int) RETURNS int",
        "return plcuda::reduce(1, 0, [=] __device__ (size_t) { return shifted(x); });",
        "__device__ int shifted(int value);",
        "#plcuda_library shift",
    )


@pytest.mark.gpu
def test_an_archive_with_device_functions(db, shelf):
    define_with_device_archive(db.use_device("gpu"), shelf)
    assert db.rows("SELECT f(100), f(200)") == [(111, 211)]
    shelf.library("libshift.a", DEVICE_ARCHIVE.format(20), "-rdc=true", has_kernels=True)
    assert db.value("SELECT f(100)") == 121


@pytest.mark.toolkit
def test_device_code_links_for_a_gpu_and_the_cpu_device_says_it_needs_one(cpu, shelf):
    define_with_device_archive(cpu, shelf)
    error = cpu.error("SELECT f(1)")
    assert error.sqlstate == "0A000" and "shift" in str(error)
