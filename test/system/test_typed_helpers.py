"""The typed interface's buffers, loops, random numbers and ways of speaking to the caller."""

import math
import re

import numpy as np
import psycopg
import pytest
from support import in_background, program

from tools import processes

LOOP_DECL = """
using longs = plcuda::array<int64_t>;
template <class... T> longs list(T... values) {
  return plcuda::make_array<int64_t>({static_cast<int64_t>(values)...});
}
__host__ __device__ inline int64_t scrambled(size_t i) { return (i * 7919 + 13) % 10007 + 1; }

// Has no default constructor, and no value that is an identity by accident.
struct alignas(16) Range {
  __host__ __device__ Range(int64_t value) : low(value), high(value), count(1) {}
  int64_t low, high, count;
};
struct Histogram { int bins[32]; };
__host__ __device__ inline Histogram operator+(Histogram a, const Histogram& b) {
  for (int i = 0; i < 32; i++) a.bins[i] += b.bins[i];
  return a;
}
"""

LOOPS = {
    "visits": """
        plcuda::buffer<int> counters(n + 300);
        auto visits = counters.device();
        plcuda::for_each(n, [=] __device__ (size_t i) { atomicAdd(&visits[i], 1); });
        int64_t once = 0, wrong = 0;
        const plcuda::array<int> seen = counters.to_array();
        for (int64_t i = 0; i < n + 300; i++) once += seen[i] == 1, wrong += seen[i] != (i < n);
        return list(once, wrong);""",
    "sum": """
        return list(plcuda::reduce(n, int64_t{1000},
                                   [] __device__ (size_t i) { return scrambled(i); }));""",
    "range": """
        const Range all = plcuda::reduce(
            n, Range(5000), [] __device__ (size_t i) { return Range(scrambled(i)); },
            [] __device__ (Range a, const Range& b) {
              a.low = Min(a.low, b.low), a.high = Max(a.high, b.high), a.count += b.count;
              return a;
            });
        return list(all.low, all.high, all.count);""",
    "histogram": """
        const Histogram all = plcuda::reduce(n, Histogram{{7}}, [] __device__ (size_t i) {
          Histogram one{};
          one.bins[scrambled(i) % 32] = 1;
          return one;
        });
        const longs bins = plcuda::make_array<int64_t>(32);
        for (int i = 0; i < 32; i++) bins[i] = all.bins[i];
        return bins;""",
    "views": """
        const auto times = [] __device__ (int64_t a, int64_t b) { return a * b; };
        const plcuda::view<const int64_t> constant = x.device();
        return list(plcuda::reduce(x.device(), int64_t{10}),
                    plcuda::reduce(constant, int64_t{10}, times),
                    plcuda::reduce(constant.first(0), int64_t{10}));""",
    "types": """
        const auto odd = [] __device__ (size_t) { return 16777215.0f; };
        const auto byte = [] __device__ (size_t) { return uint8_t{200}; };
        const auto is_last = [=] __device__ (size_t i) { return i == n - 1; };
        return list(plcuda::reduce(n, 0.0, odd), plcuda::reduce(n, 0, byte),
                    plcuda::reduce(n, uint8_t{0}, byte), plcuda::reduce(n, false, is_last));""",
    "float_bits": """
        const auto term = [] __device__ (size_t i) { return 1.0f / scrambled(i); };
        return list(plcuda::abi::to_word(plcuda::reduce(n, 0.0f, term)));""",
    "beyond_32_bits": """
        plcuda::buffer<unsigned long long> found(1);
        auto last = found.device();
        plcuda::for_each(n, [=] __device__ (size_t i) { if (i + 1 >= n) atomicAdd(&last[0], i); });
        const auto high = [] __device__ (size_t i) { return i >> 32; };
        return list(found.get(0), plcuda::reduce(n, int64_t{0}, high));""",
    "negative_loop": "plcuda::for_each(n, [] __device__ (size_t) {}); return list(0);",
    "reused_buffers": """
        int64_t total = 0;
        for (int round = 0; round < 20; round++) {
          plcuda::buffer<int64_t> scratch(n);
          auto cells = scratch.device();
          total += plcuda::reduce(cells, int64_t{0});
          plcuda::for_each(n, [=] __device__ (size_t i) { cells[i] = 1; });
        }
        return list(total);""",
    "addresses": """
        const longs addresses = plcuda::make_array<int64_t>(200);
        for (auto& address : addresses) address = (int64_t)plcuda::buffer<char>(n).data();
        return addresses;""",
    "copies": """
        plcuda::buffer<int64_t> whole(x), tail(x.device().last(2));
        auto cells = whole.device();
        plcuda::for_each(cells.size(), [=] __device__ (size_t i) { cells[i] *= 10; });
        x[x.size() - 1] = -1;
        return list(x[0], whole.get(0), tail.get(1), tail.size(), tail.size_bytes(),
                    tail.end() - tail.begin(), tail.empty());""",
    "moves": """
        plcuda::buffer<int64_t> first(x), third(99);
        const int64_t* const address = first.data();
        plcuda::buffer<int64_t> second(static_cast<plcuda::buffer<int64_t>&&>(first));
        third = static_cast<plcuda::buffer<int64_t>&&>(second);
        return list(first.size(), second.size(), third.size(), third.data() == address,
                    third.get(1));""",
    "returned_copy": "return plcuda::buffer<int64_t>(x);",
    "returned_zeros": "plcuda::buffer<int64_t> zeros(n); return zeros;",
    "get": "return list(plcuda::buffer<int64_t>(x).get(n));",
}

# Round a block, a block's share of a reduction, and the most blocks that one has on each device.
SIZES = [0, 1, 2, 255, 256, 257, 1023, 1024, 1025, 4097, 2**18 + 1, 2**20 + 1, 5_000_003]


@pytest.fixture
def loops(device):
    signature = "run(text, n bigint = 0, x bigint[] = '{}') RETURNS bigint[]"
    device.define_cases(signature, LOOPS, LOOP_DECL)
    return lambda case, n=0, x="{}": device.value("SELECT run(%s, %s, %s)", case, n, x)


def scrambled(n):
    return (np.arange(n) * 7919 + 13) % 10007 + 1


def test_for_each_visits_each_index_once(loops):
    assert [loops("visits", n) for n in SIZES] == [[n, 0] for n in SIZES]


def test_reduce_counts_the_initial_value_once(loops):
    assert [loops("sum", n) for n in SIZES] == [[1000 + scrambled(n).sum()] for n in SIZES]


def test_reduce_takes_a_struct_and_an_operation(loops):
    for n in SIZES:
        values = np.append(scrambled(n), 5000)
        assert loops("range", n) == [values.min(), values.max(), n + 1]


def test_reduce_takes_the_largest_struct(loops):
    for n in [0, 1, 257, 300_000]:
        bins = np.bincount(np.append(scrambled(n) % 32, [0] * 7), minlength=32)
        assert loops("histogram", n) == bins.tolist()


def test_reduce_takes_views(loops):
    assert loops("views", x="{{2,3},{5,7}}") == [27, 2100, 10]


def test_reduce_works_in_the_type_of_the_initial_value(loops):
    assert loops("types", 3001) == [16777215 * 3001, 200 * 3001, 200 * 3001 % 256, 1]


def test_reduce_rounds_alike_in_every_call(loops):
    ((bits,),) = {tuple(loops("float_bits", 3_000_000)) for _ in range(10)}
    assert np.uint32(bits).view(np.float32) == pytest.approx((1 / scrambled(3_000_000)).sum(), 1e-3)


@pytest.mark.gpu
def test_indexes_pass_32_bits(db):
    db.use_device("gpu").define_cases(
        "run(text, n bigint = 0, x bigint[] = '{}') RETURNS bigint[]", LOOPS, LOOP_DECL
    )
    assert db.value("SELECT run('beyond_32_bits', %s)", 2**32 + 5) == [2**32 + 4, 5]


@pytest.mark.parametrize(
    "call, sqlstate, words",
    [
        ("'negative_loop', -1", "38000", "plcuda::for_each cannot run over -1"),
        ("'sum', -7", "38000", "plcuda::reduce cannot run over -7"),
        ("'get', 2, '{1,2}'", "38000", "index 2 is out of range for a buffer of 2"),
        ("'get', 0, '{}'", "38000", "out of range"),
        ("'returned_copy', 0, '{1,NULL}'", "22004", '"x"'),
        ("'returned_zeros', 1::bigint << 42", "53200", "memory"),
        ("'returned_zeros', 1::bigint << 61", "22023", "cannot make 2305843009213693952 elements"),
        ("'returned_zeros', -1", "22023", "cannot make -1 elements"),
    ],
)
def test_a_bad_size_or_index_is_an_error(db, loops, call, sqlstate, words):
    error = db.error(f"SELECT run({call})")
    assert error.sqlstate == sqlstate
    assert words in str(error)
    assert loops("sum", 1) == [1014]


def test_a_buffer_is_zero_though_its_memory_was_just_used(loops):
    assert [loops("reused_buffers", n) for n in [1, 1000, 300_000]] == [[0]] * 3


def test_a_buffer_gives_its_memory_back(loops):
    assert len(set(loops("addresses", 1 << 20))) < 10


@pytest.mark.gpu
def test_a_buffer_is_read_after_the_work_on_other_streams(db):
    start = """
        cudaStream_t stream;
        plcuda::check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        plcuda::buffer<int> cell(1);
        write_late<<<1, 1, 0, stream>>>(cell.data());"""
    reads = {
        "get": "return plcuda::make_array<int>({cell.get(0)});",
        "returned": "return cell;",
        "copied": "return plcuda::buffer<int>(cell.device());",
    }
    db.use_device("gpu").define_cases(
        "run(text) RETURNS int[]",
        {case: start + read for case, read in reads.items()},
        """__global__ void write_late(int* cell) {
             for (int i = 0; i < 20; i++) __nanosleep(1000000);
             *cell = 7;
           }""",
    )
    # The first launch of a kernel loads it, which waits for the device anyway.
    assert [db.value("SELECT run(%s)", case) for case in [*reads, *reads]] == [[7]] * 6


@pytest.mark.gpu
@pytest.mark.parametrize("counter, stays", [("int calls = 0;", True), ("static int calls;", False)])
def test_nested_launches_are_no_reason_to_reload_a_function(db, counter, stays):
    db.use_device("gpu").define(
        "f() RETURNS int",
        f"""{counter}
            plcuda::buffer<int> cell(1);
            parent<<<1, 2>>>(cell.data());
            const auto one = [] __host__ __device__ (size_t) {{ return 1; }};
            return plcuda::reduce(3, cell.get(0), one) + 100 * ++calls;""",
        """__global__ void child(int* cell) { atomicAdd(cell, 1); }
           __global__ void parent(int* cell) { child<<<1, 5>>>(cell); }""",
    )
    assert db.rows("SELECT f(), f()") == [(113, 113)]
    with open(f"/proc/{db.worker}/maps") as maps:
        assert ("plcuda-module" in maps.read()) == stays


def test_a_buffer_is_a_copy(loops):
    assert loops("copies", x="{1,2,3}") == [1, 10, 3, 2, 16, 2, 0]


def test_a_buffer_moves(loops):
    assert loops("moves", x="{1,2,3}") == [0, 0, 3, 1, 2]


def test_a_buffer_is_returned_with_its_shape(loops):
    assert loops("returned_copy", x="{{1,2,3},{4,5,6}}") == [[1, 2, 3], [4, 5, 6]]
    assert loops("returned_copy") == loops("returned_zeros", 0) == []
    assert loops("returned_zeros", 3) == [0, 0, 0]


RANDOM_DECL = """
enum Kind { word, low_of_64, high_of_64, below, uniform32, uniform64, normal32, normal64 };

__host__ __device__ inline double draw(plcuda::rng& random, int kind, uint32_t bound) {
  switch (kind) {
    case word: return random();
    case low_of_64: return uint32_t(random.next64());
    case high_of_64: return random.next64() >> 32;
    case below: return random.below(bound);
    case uniform32: return random.uniform();
    case uniform64: return random.uniform<double>();
    case normal32: return random.normal();
    default: return random.normal<double>();
  }
}

struct Fill {
  __host__ __device__ void operator()(size_t row) const {
    plcuda::rng random(seed, stream + row);
    for (int i = 0; i < drawn; i++) random();
    if (skipped != 0) random.discard(skipped);
    for (int i = 0; i < n; i++) values[row * n + i] = draw(random, kind, bound);
  }
  double* values;
  int64_t kind, n, seed, stream, drawn, skipped, bound;
};
"""

# One row for each stream, from the first.
RANDOM = """
const auto result = plcuda::make_matrix<double>(streams, n);
double* const values = on_device ? result.device().data() : result.data();
const Fill fill{values, kind, n, seed, stream, drawn, skipped, bound};
if (on_device) plcuda::for_each(streams, fill);
else for (int row = 0; row < streams; row++) fill(row);
return result;
"""

KINDS = "word low_of_64 high_of_64 below uniform32 uniform64 normal32 normal64"
WORD = 2**32 - 1


def philox(counter, key):
    """Philox4x32-10 on a counter of 128 bits and a key of 64."""
    a, b, c, d = (counter >> shift & WORD for shift in (0, 32, 64, 96))
    low, high = key & WORD, key >> 32
    for _ in range(10):
        first, second = 0xD2511F53 * a, 0xCD9E8D57 * c
        a, b, c, d = second >> 32 ^ b ^ low, second & WORD, first >> 32 ^ d ^ high, first & WORD
        low, high = low + 0x9E3779B9 & WORD, high + 0xBB67AE85 & WORD
    return [a, b, c, d]


def philox_words(seed, stream, start, n):
    return [philox(stream << 64 | i // 4, seed)[i % 4] for i in range(start, start + n)]


@pytest.fixture
def draws(device):
    """What the device draws, which must be what the host does."""
    device.define(
        """draws(on_device bool, kind int, n int, streams int, seed bigint, stream bigint,
                 drawn int, skipped bigint, bound bigint) RETURNS float8[]""",
        RANDOM,
        RANDOM_DECL,
    )

    def run(kind, n, streams=1, seed=1, stream=0, drawn=0, skipped=0, bound=0):
        wide = np.array([seed, stream, drawn, skipped, bound], np.uint64).view(np.int64).tolist()
        arguments = [KINDS.split().index(kind), n, streams, *wide]
        query = f"SELECT draws({', '.join(['%s'] * 9)})"
        host, there = (np.ravel(device.value(query, on, *arguments)) for on in (False, True))
        tolerance = {"normal32": 1e-4, "normal64": 1e-12}.get(kind, 0)
        np.testing.assert_allclose(there, host, rtol=0, atol=tolerance)
        return there

    return run


def test_rng_is_philox(draws):
    # The known answers of the Random123 library.
    zeros = [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    assert philox(0, 0) == zeros
    assert philox(2**128 - 1, 2**64 - 1) == [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]
    pi = philox(0x03707344_13198A2E_85A308D3_243F6A88, 0x299F31D0_A4093822)
    assert pi == [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1]

    assert draws("word", 4, seed=0).tolist() == zeros
    for seed, stream in [(1, 0), (0, 1), (2**64 - 1, 2**64 - 1), (0x299F31D0_A4093822, 2**40 + 3)]:
        words = philox_words(seed, stream, 0, 22)
        assert draws("word", 22, seed=seed, stream=stream).tolist() == words
        assert draws("low_of_64", 11, seed=seed, stream=stream).tolist() == words[::2]
        assert draws("high_of_64", 11, seed=seed, stream=stream).tolist() == words[1::2]


def test_discard_skips_ahead_from_anywhere(draws):
    for drawn in range(5):
        for skipped in [1, 2, 3, 4, 7, 2**34 - 2, 2**63 + 1]:
            words = philox_words(1, 0, drawn + skipped, 6)
            assert draws("word", 6, drawn=drawn, skipped=skipped).tolist() == words


@pytest.mark.parametrize(
    "kind, distribution",
    [
        ("uniform32", lambda x: x),
        ("uniform64", lambda x: x),
        ("normal32", lambda x: (1 + math.erf(x / math.sqrt(2))) / 2),
        ("normal64", lambda x: (1 + math.erf(x / math.sqrt(2))) / 2),
    ],
)
def test_draws_follow_their_distribution(draws, kind, distribution):
    values = draws(kind, 200, streams=250)
    quantiles = np.array([distribution(x) for x in np.sort(values)])
    assert quantiles[0] >= 0 and quantiles[-1] < 1
    # Kolmogorov and Smirnov's test, at one in a thousand.
    assert np.abs(quantiles - np.arange(50_000) / 50_000).max() < 1.95 / math.sqrt(50_000)
    for lag in [1, 200]:  # Along a stream, and across streams.
        assert abs(np.corrcoef(values[lag:], values[:-lag])[0, 1]) < 0.02
    assert (values == values.astype(np.float32)).all() == kind.endswith("32")


def test_below_has_no_bias(draws):
    assert not draws("below", 100, bound=1).any()
    dice = np.bincount(draws("below", 30_000, bound=6).astype(int))
    assert dice.tolist() == pytest.approx([5000] * 6, abs=260)
    # A plain remainder would favour the first third here, and a plain product every third number.
    values = draws("below", 30_000, bound=3 << 30).astype(np.int64)
    for thirds in [values >> 30, values % 3]:
        assert np.bincount(thirds).tolist() == pytest.approx([10_000] * 3, abs=330)


REPORT_DECL = """
#include <unistd.h>
struct Farewell { ~Farewell() { plcuda::notice("unwound"); } };
template <class Condition> void wait_for(Condition is_met) {
  for (int i = 0; i < 60000 && !is_met(); i++) usleep(1000);
}
"""

REPORTS = {
    "pid": "return plcuda::interrupted() ? 0 : getpid();",
    "error": 'Farewell farewell; plcuda::error("%d%% of %s", 50, "it %s");',
    "long_error": 'plcuda::error("start%*d", 100000, 1);',
    "bad_bytes": r'plcuda::notice("a\xff"); plcuda::error("b\xff");',
    "caught": 'try { plcuda::error("no"); } catch (...) { return 7; }',
    "notices": r"""
        plcuda::notice("%s=%.1f", "x", 1.5); puts("printed");
        plcuda::notice("one\ntwo"); plcuda::notice("%s", "100%d"); return 0;""",
    "warnings": r"""
        printf("unfinished"); plcuda::warning("%d\nmore", 1); plcuda::notice("plain");
        plcuda::warning("%s", plcuda::text("object")); return 0;""",
    "coded_error": """
        plcuda::error(plcuda::error_code("22012").detail("100%s").hint("Try."), "no %s",
                      plcuda::text("way"));""",
    "bare_code": 'plcuda::error(plcuda::error_code("P0001"), "bare");',
    "code_of_success": 'plcuda::error(plcuda::error_code("00000"), "bare");',
    "short_code": 'plcuda::error(plcuda::error_code("22"), "bare");',
    "odd_code": 'plcuda::error(plcuda::error_code("22p02"), "bare");',
    "null_code": 'plcuda::error(plcuda::error_code(nullptr), "bare");',
    "checks_pass": 'plcuda::check(cudaSuccess); plcuda::check(0, "nothing"); return 1;',
    "check_cuda": 'Farewell farewell; plcuda::check(cudaErrorInvalidValue, "my copy");',
    "check_memory": "void* p; plcuda::check(cudaMalloc(&p, 1ULL << 42));",
    "check_number": "plcuda::check(4711);",
    "stops": """
        plcuda::progress(1, 10);
        plcuda::progress(3, 10000000000);
        wait_for(plcuda::interrupted);
        return 1;""",
    "stops_with_error": """
        plcuda::progress(0, 1);
        wait_for(plcuda::interrupted);
        plcuda::error("my own words");""",
    "asks_and_goes_on": """
        plcuda::progress(0, 1);
        wait_for([] { return plcuda::interrupted() && false; });
        return 1;""",
    "reports_and_returns": """
        for (int i = 0; i < 30; i++) plcuda::progress(i, 30), usleep(10000);
        return 1;""",
}


@pytest.fixture
def reports(device):
    device.define_cases("run(text) RETURNS int", REPORTS, REPORT_DECL)
    return device


def test_error_unwinds_and_keeps_the_worker(reports):
    worker = reports.value("SELECT run('pid')")
    error = reports.error("SELECT run('error')")
    assert (error.sqlstate, error.diag.message_primary) == ("38000", "50% of it %s")
    assert reports.notices == ["unwound"]
    assert reports.rows("SELECT run('caught'), run('pid')") == [(7, worker)]


def test_an_error_can_have_a_code_a_detail_and_a_hint(reports):
    def fields(case):
        diag = reports.error("SELECT run(%s)", case).diag
        return diag.sqlstate, diag.message_primary, diag.message_detail, diag.message_hint

    assert fields("coded_error") == ("22012", "no way", "100%s", "Try.")
    assert fields("bare_code") == ("P0001", "bare", None, None)
    for case in ["code_of_success", "short_code", "odd_code", "null_code"]:
        sqlstate, message, detail, _ = fields(case)
        assert (sqlstate, message) == ("38000", "bare") and "not the SQLSTATE of an error" in detail


@pytest.mark.parametrize(
    "query", ["run('warnings')", "plcuda.result(plcuda.submit('run', 'warnings'::text), 0)"]
)
def test_warnings_keep_their_level_and_place(reports, query):
    reports.run(f"SELECT {query}")
    assert reports.notices == ["unfinished", "1", "more", "plain", "object"]
    assert reports.warnings == ["1", "more", "object"]


def test_a_format_takes_text_and_outputs(either_compiler):
    db = either_compiler
    db.define(
        "f(name text, OUT a float8, OUT b int, OUT line text)",
        """a = 1.5, b = 7;
           const std::string word = "own";
           if (name.empty()) plcuda::error("no %s model [%s] in %s", word, name, "list");
           plcuda::notice("%.1f %d %zu", a, b, name.size());
           line = plcuda::format("%s=%d", name, b);""",
        "#include <string>",
    )
    assert db.rows("SELECT * FROM f('n')") == [(1.5, 7, "n=7")]
    assert db.notices == ["1.5 7 1"]
    assert db.error("SELECT f('')").diag.message_primary == "no own model [] in list"
    body = program('plcuda::notice("%d", x); return 0;')
    error = db.error(f"CREATE FUNCTION g(x int[]) RETURNS int LANGUAGE plcuda AS $${body}$$")
    assert "a format takes numbers" in str(error)


def test_messages_may_be_long_or_badly_encoded(reports):
    assert reports.error("SELECT run('long_error')").diag.message_primary.startswith("start   ")
    assert reports.error("SELECT run('bad_bytes')").diag.message_primary == "b\\xff"
    assert reports.notices == ["a\\xff"]


def test_notices_keep_their_place_among_printed_lines(reports):
    reports.run("SELECT run('notices')")
    assert reports.notices == ["x=1.5", "printed", "one", "two", "100%d"]


@pytest.mark.parametrize(
    "case, sqlstate, words",
    [
        ("check_cuda", "38000", "my copy.*invalid argument"),
        ("check_memory", "53200", "out of memory"),
        ("check_number", "38000", "4711"),
    ],
)
def test_check_names_the_status_and_the_line(reports, case, sqlstate, words):
    body = reports.value("SELECT prosrc FROM pg_proc WHERE oid = 'run'::regproc")
    error = reports.error("SELECT run(%s)", case)
    assert error.sqlstate == sqlstate
    assert re.search(words, str(error))
    assert f"line {body.splitlines().index(REPORTS[case]) + 1} " in str(error).replace("\n", " ")
    assert reports.value("SELECT run('checks_pass')") == 1


def progress_of(session, observer):
    query = "SELECT function::text, done, total FROM plcuda.progress WHERE pid = %s"
    return observer.rows(query, session.pid)


def start(session, case, observer):
    call = in_background(lambda: session.run("SELECT run(%s)", case))
    processes.wait_until(lambda: progress_of(session, observer) or call.done(), 60)
    return call


def cancel(session, call, observer):
    observer.run("SELECT pg_cancel_backend(%s)", session.pid)
    with pytest.raises(psycopg.errors.QueryCanceled):
        call.result(30)


def test_progress_is_seen_by_those_who_may_see_the_query(db, connect):
    db.define_cases("run(text) RETURNS int", REPORTS, REPORT_DECL)
    caller, monitor, stranger = (f"{db.schema}_{role}" for role in ["caller", "monitor", "other"])
    db.run(f"CREATE ROLE {caller} LOGIN; CREATE ROLE {stranger} LOGIN")
    db.run(f"CREATE ROLE {monitor} LOGIN IN ROLE pg_read_all_stats")
    session = connect(user=caller)
    expected = [("run(text)", 3, 10**10)]

    call = start(session, "stops", db)
    processes.wait_until(lambda: progress_of(session, db) == expected, 10)
    for role, rows in [(caller, expected), (monitor, expected), (stranger, [])]:
        assert progress_of(session, connect(user=role)) == rows
    cancel(session, call, db)
    assert progress_of(session, db) == []

    assert start(session, "reports_and_returns", db).result(30).fetchall() == [(1,)]
    assert progress_of(session, db) == []


@pytest.mark.parametrize("case", ["stops", "stops_with_error"])
def test_a_function_that_stops_when_cancelled_keeps_its_worker(reports, connect, case):
    observer = connect()
    worker = reports.value("SELECT run('pid')")
    cancel(reports, start(reports, case, observer), observer)
    assert reports.value("SELECT run('pid')") == worker


def test_a_timeout_interrupts_too(reports):
    worker = reports.value("SELECT run('pid')")
    error = reports.error("SET LOCAL statement_timeout = '500ms'; SELECT run('stops')")
    assert error.sqlstate == "57014" and "statement timeout" in str(error)
    assert reports.value("SELECT run('pid')") == worker


def test_a_function_that_asks_and_goes_on_is_killed(reports, connect):
    observer = connect()
    worker = reports.value("SELECT run('pid')")
    cancel(reports, start(reports, "asks_and_goes_on", observer), observer)
    processes.wait_until(lambda: not processes.is_running(worker), 10)
    assert progress_of(reports, observer) == []
    assert reports.value("SELECT run('pid')") not in (0, worker)


def test_a_terminated_session_leaves_no_worker_and_no_progress(reports, connect):
    session = connect().use_device(reports.device_type)
    worker = session.value("SELECT run('pid')")
    call = start(session, "asks_and_goes_on", reports)
    reports.run("SELECT pg_terminate_backend(%s)", session.pid)
    with pytest.raises(psycopg.OperationalError, match="administrator command"):
        call.result(30)
    processes.wait_until(lambda: not processes.is_running(worker), 10)
    processes.wait_until(lambda: not progress_of(session, reports), 10)
