"""Functions that return sets, and the ways in which a query can read one."""

import pytest


def define_squares(db):
    db.define(
        "squares(n int) RETURNS TABLE (i int, square bigint, label text) STRICT",
        """if (n < 0) plcuda::error("negative");
           i = plcuda::make_array<int>(n);
           square = plcuda::make_array<int64_t>(n);
           for (int k = 0; k < n; k++) label.push_back(plcuda::format("%d of %d", k, n));
           const auto numbers = i.device();
           const auto squares = square.device();
           plcuda::for_each(n, [=] __device__ (size_t k) {
             numbers[k] = k;
             squares[k] = k * k;
           });""",
    )
    return db


def squares(n):
    return [(k, k * k, f"{k} of {n}") for k in range(n)]


@pytest.fixture
def sets(db):
    return define_squares(db)


def test_a_table_from_a_kernel(device):
    define_squares(device)
    for n in [0, 1, 3, 70_000]:
        assert device.rows("SELECT * FROM squares(%s)", n) == squares(n)
        assert device.rows("SELECT (r).* FROM (SELECT squares(%s) AS r) AS s", n) == squares(n)
    assert device.rows("SELECT * FROM squares(NULL)") == device.rows("SELECT squares(NULL)") == []


def test_a_set_that_is_not_read_to_its_end(sets):
    assert sets.rows("SELECT * FROM squares(1000) LIMIT 2") == squares(1000)[:2]
    assert sets.rows("SELECT (squares(1000)).square LIMIT 2 OFFSET 3") == [(9,), (16,)]
    assert sets.rows(
        "SELECT n, (SELECT (squares(n)).label LIMIT 1) FROM unnest('{5,0,3,4}'::int[]) AS n"
    ) == [(5, "0 of 5"), (0, None), (3, "0 of 3"), (4, "0 of 4")]


def test_rescans(sets):
    expected = [row for n in [3, 0, 2, 2] for row in squares(n)]
    counts = "unnest('{3,0,NULL,2,2}'::int[]) AS n"
    assert sets.rows(f"SELECT s.* FROM {counts}, LATERAL squares(n) AS s") == expected
    assert sets.rows(f"SELECT (squares(n)).* FROM {counts}") == expected
    assert sets.rows(
        f"SELECT label FROM {counts}, LATERAL (SELECT (squares(n)).label LIMIT 1 OFFSET 1) AS s"
    ) == [("1 of 3",), ("1 of 2",), ("1 of 2",)]


def test_two_sets_at_once(sets):
    expected = [("0 of 2", "0 of 3"), ("1 of 2", "1 of 3"), (None, "2 of 3")]
    assert sets.rows("SELECT (squares(2)).label, (squares(3)).label") == expected
    both = "ROWS FROM (squares(2), squares(3)) AS s (a, b, first, c, d, second)"
    assert sets.rows(f"SELECT first, second FROM {both}") == expected
    nested = [(label,) for n in range(4) for *_, label in squares(n)]
    assert sets.rows("SELECT (squares((squares(4)).i)).label") == nested


def test_cursors_outlive_other_calls_errors_and_the_worker(sets):
    sets.run(
        """BEGIN;
           DECLARE listed CURSOR FOR SELECT (squares(5)).label;
           DECLARE scrolled SCROLL CURSOR FOR SELECT label FROM squares(6);
           DECLARE held CURSOR WITH HOLD FOR SELECT (squares(7)).label"""
    )
    sizes = {"listed": 5, "scrolled": 6, "held": 7}
    interruptions = [
        "SELECT count(*) FROM squares(50000)",
        "DO $$ BEGIN PERFORM squares(-1); EXCEPTION WHEN SQLSTATE '38000' THEN END $$",
        "SET plcuda.host_memory_limit = '64GB'; SELECT squares(9)",  # This replaces the worker.
        "SELECT squares(1)",
    ]
    for k, interruption in enumerate(interruptions):
        for cursor, n in sizes.items():
            assert sets.value(f"FETCH {cursor}") == f"{k} of {n}"
        sets.run(interruption)
    assert sets.value("FETCH BACKWARD FROM scrolled") == "2 of 6"
    sets.run("COMMIT")
    assert sets.rows("FETCH ALL FROM held") == [(f"{k} of 7",) for k in [4, 5, 6]]


@pytest.mark.unsanitized("own allocator")
def test_an_abandoned_set_leaves_no_memory_behind(sets):
    def memory():
        with open(f"/proc/{sets.pid}/status") as status:
            fields = dict(line.split(":", 1) for line in status)
        return int(fields["VmSize"].split()[0]) * 1024

    def abandon():
        assert sets.value("SELECT (squares(100000)).i LIMIT 1") == 0
        assert sets.error("SELECT 1 / (5 - (squares(100000)).i)").sqlstate == "22012"

    abandon()
    before = memory()
    for _ in range(10):
        abandon()
    assert memory() - before < 10 << 20  # Each set takes 3 MB.


def test_a_set_of_one_type(db):
    db.run("CREATE DOMAIN small AS int CHECK (VALUE < 100)")
    db.define(
        "each_of(x int[]) RETURNS SETOF small", "if (x.is_null()) return plcuda::null; return x;"
    )
    for x in [[], [7], [1, None, 3], [None] * 9]:
        rows = [(value,) for value in x]
        assert db.rows("SELECT each_of(%s::int[])", x) == rows
        assert db.rows("SELECT * FROM each_of(%s::int[])", x) == rows
    assert db.rows("SELECT each_of(NULL)") == []
    assert db.rows("SELECT * FROM each_of('{5,6}') WITH ORDINALITY") == [(5, 1), (6, 2)]
    assert db.error("SELECT each_of('{1,100}')").sqlstate == "23514"


COLUMN_CASES = {
    "nothing": "",
    "scalars": """
        flag = plcuda::make_array<bool>({true, false, true});
        small = plcuda::make_array<int16_t>({-1, 2, 3});
        small.set_null(1);
        day = plcuda::make_array<int>({0, 31, 2147483646});
        day.set_null(2);
        card = plcuda::make_array<plcuda::raw<8>>(3);
        card[1].bytes[5] = 255;""",
    "strings": """
        code = plcuda::make_strings(3);
        code.set(0, "é");
        code.set(2, "");
        blob.push_back(std::string_view("\\0\\xff", 2));
        blob.push_back("");
        blob.push_back(plcuda::null);""",
    "matrix": "point = x;",
    "from_kernel": """
        point = plcuda::make_matrix<float>(3, 2);
        small = plcuda::make_array<int16_t>(3);
        const auto v = point.device();
        const auto absent = small.nulls().device();
        plcuda::for_each(3, [=] __device__ (size_t k) {
          v(k, 0) = k;
          v(k, 1) = k + 0.5f;
          absent[k] = k == 1;
        });""",
    "null_element": "point = x; point.set_null(0, 1);",
    "no_width": "point = plcuda::make_matrix<float>(2, 0);",
    "unequal": "flag = plcuda::make_array<bool>(2); code = plcuda::make_strings(3);",
    "one_empty": "flag = plcuda::make_array<bool>(2); small = plcuda::make_array<int16_t>(0);",
    "bad_day": "day = plcuda::make_array<int>({0, 2147483646});",
    "bad_text": 'code.push_back("a"); code.push_back("\\xff");',
    "long_text": 'code.push_back("abc");',
}


@pytest.fixture(params=["row", "column"])
def columns(request, device):
    device.run(
        """CREATE TYPE mixed AS (flag bool, gone int, small int2, day date, card macaddr,
                                 code varchar(2), blob bytea, point real[]);
           ALTER TYPE mixed DROP ATTRIBUTE gone"""
    )
    device.define_cases(
        "f(text, x real[] DEFAULT NULL) RETURNS SETOF mixed",
        {case: f"{code}\nreturn;" for case, code in COLUMN_CASES.items()},
        directives=f"#plcuda_matrix_order {request.param}",
    )
    return device


def test_each_kind_of_column(columns):
    assert columns.rows("SELECT * FROM f('nothing')") == []
    assert columns.rows("SELECT f('scalars')::text") == [
        ("(t,-1,2000-01-01,00:00:00:00:00:00,,,)",),
        ("(f,,2000-02-01,00:00:00:00:00:ff,,,)",),
        ("(t,3,,00:00:00:00:00:00,,,)",),
    ]
    strings = [("é", b"\0\xff", None), (None, b"", None), ("", None, None)]
    assert columns.rows("SELECT code, blob, flag FROM f('strings')") == strings
    from_kernel = [(0, [0, 0.5]), (None, [1, 1.5]), (0, [2, 2.5])]
    assert columns.rows("SELECT small, point FROM f('from_kernel')") == from_kernel


def test_a_matrix_gives_a_row_to_a_row(columns):
    def points(case, x=None):
        return [point for (point,) in columns.rows("SELECT point FROM f(%s, %s::real[])", case, x)]

    for height, width in [(1, 4), (3, 2), (70, 33)]:
        matrix = [[row * 100 + column for column in range(width)] for row in range(height)]
        assert points("matrix", matrix) == matrix
    assert points("matrix", [1, 2]) == [[1], [2]]
    assert points("matrix", "{}") == []
    assert points("no_width") == [[], []]
    assert points("null_element", [[1, 2, 3], [4, 5, 6]]) == [[1, None, 3], [4, 5, 6]]


def test_columns_are_checked(columns):
    for case, other in [("unequal", "code"), ("one_empty", "small")]:
        error = columns.error("SELECT * FROM f(%s)", case)
        assert error.sqlstate == "39000" and '"flag"' in str(error) and f'"{other}"' in str(error)
    for case, sqlstate in [("bad_day", "39000"), ("bad_text", "22021"), ("long_text", "22001")]:
        assert columns.error("SELECT * FROM f(%s)", case).sqlstate == sqlstate


@pytest.mark.parametrize("returns", ["SETOF numeric", "TABLE (a int, b text[])", "SETOF record"])
def test_a_column_that_no_variable_can_hold_is_refused(db, returns):
    create = f"CREATE FUNCTION f() RETURNS {returns} LANGUAGE plcuda AS '#plcuda_begin'"
    assert db.error(create).sqlstate == "0A000"


@pytest.fixture
def wide(db):
    db.define(
        "wide(height int, width int) RETURNS SETOF float8[]",
        """auto all = plcuda::make_matrix<double>(height, width);
           for (int row = 0; row < height; row++) all(row, width - 1) = row;
           return all;""",
    )
    return db


def test_a_set_of_more_than_a_gigabyte(wide):
    height, width = 1100, 125_000
    assert height * width * 8 > 1 << 30
    assert wide.rows(
        "SELECT count(*), sum(r[%s]) FROM (SELECT wide(%s, %s) AS r) AS s", width, height, width
    ) == [(height, sum(range(height)))]


@pytest.mark.unsanitized("memory limit")
def test_the_limits_of_a_value_and_a_set(wide):
    error = wide.error("SELECT wide(1, 135000000)")
    assert error.sqlstate == "54000" and "1 GB" in str(error)
    wide.use_device("cpu").run("SET plcuda.host_memory_limit = '256MB'")
    assert wide.error("SELECT wide(400, 125000)").sqlstate == "53200"
    assert wide.rows("SELECT wide(2, 2)") == [([0, 0],), ([0, 1],)]
