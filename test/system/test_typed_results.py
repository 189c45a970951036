"""What `return` takes, OUT parameters, composite results, void and DO."""

import pytest

CLASSIC_TEXT = 'char* p = (char*)malloc(6); SET_VARSIZE(p, 6); memcpy(p + 4, "ok", 2); return p;'

# For each case, its code and its result.
TEXTS = {
    "text": ('return plcuda::text("naïve");', "naïve"),
    "string": ("return std::string(40, 's');", "s" * 40),
    "view": ("std::string local(40, 'v'); return std::string_view(local).substr(1);", "v" * 39),
    "chars": ("return plcuda::make_array<char>({'a', 'b'});", "ab"),
    "literal": ('return "a literal";', "a literal"),
    "short_literal": ('return "d";', "d"),
    "empty_literal": ('return "";', ""),
    "empty_string": ("return std::string();", ""),
    "empty_view": ("return std::string_view();", ""),
    "c_string": ('char local[] = "abc"; return plcuda::text(local);', "abc"),
    "classic": (CLASSIC_TEXT, "ok"),
    "argument": ("return arg1;", "argument"),
    "null": ("return plcuda::null;", None),
    "null_text": ("return plcuda::text();", None),
    "null_pointer": ("return NULL;", None),
    "nullptr": ("return nullptr;", None),
}
BAD_TEXTS = {"invalid": 'return "\\xff";', "zero": 'return std::string("a\\0b", 3);'}


def define_results(db, type_name, results, others=None):
    bodies = {case: code for case, (code, _) in results.items()} | (others or {})
    db.define_cases(f"f(text) RETURNS {type_name}", bodies, "#include <string>")


def assert_results(db, results):
    actual = {case: db.value("SELECT f(%s)", case) for case in results}
    assert actual == {case: expected for case, (_, expected) in results.items()}


def test_text(either_compiler):
    define_results(either_compiler, "text", TEXTS, BAD_TEXTS)
    assert_results(either_compiler, TEXTS)
    for case in BAD_TEXTS:
        assert either_compiler.error("SELECT f(%s)", case).sqlstate == "22021"


def test_the_kin_of_text_are_checked(db):
    db.run("CREATE DOMAIN code AS varchar(3) NOT NULL CHECK (VALUE <> 'ab')")
    define_results(db, "code", TEXTS, BAD_TEXTS)
    assert db.value("SELECT f('c_string')") == "abc"
    for case, sqlstate in [("string", "22001"), ("chars", "23514"), ("null", "23502")]:
        assert db.error("SELECT f(%s)", case).sqlstate == sqlstate


def test_bytea(db):
    results = {
        "array": ("return plcuda::make_array<uint8_t>({0, 255});", b"\0\xff"),
        "empty": ("return plcuda::make_array<uint8_t>(0);", b""),
        "text": ('return plcuda::format("%c", 255);', b"\xff"),
        "string": ('return std::string("a\\0b", 3);', b"a\0b"),
        "view": ('return std::string_view("a\\0b", 2);', b"a\0"),
        "classic": (CLASSIC_TEXT, b"ok"),
        "null": ("return plcuda::null;", None),
    }
    define_results(db, "bytea", results, {"huge": "return plcuda::make_array<uint8_t>(1 << 30);"})
    assert_results(db, results)
    assert "1 GB" in str(db.error("SELECT f('huge')"))


def test_strings(db):
    results = {
        "nulls": ("return plcuda::make_strings(2);", [None, None]),
        "empty": ("return plcuda::make_strings(0);", []),
        "built": (
            """auto all = plcuda::make_strings(3);
               all.set(0, "replaced");
               all.set(0, std::string("é"));
               all.set(2, "");
               all.push_back(plcuda::null);
               all.push_back(all[0]);
               return all;""",
            ["é", None, "", None, "é"],
        ),
        "many": (
            """plcuda::strings all;
               for (int i = 0; i < 5000; i++) all.push_back(std::to_string(i));
               return all;""",
            [str(i) for i in range(5000)],
        ),
        "null": ("return plcuda::null;", None),
    }
    others = {
        "invalid": 'auto all = plcuda::make_strings(1); all.set(0, "\\xff"); return all;',
        "beyond": 'auto all = plcuda::make_strings(1); all.set(1, "a"); return all;',
    }
    define_results(db, "text[]", results, others)
    assert_results(db, results)
    assert db.error("SELECT f('invalid')").sqlstate == "22021"
    assert db.error("SELECT f('beyond')").sqlstate == "2202E"


def test_bits(db):
    results = {
        "empty": ("return plcuda::make_bits(0);", ""),
        "set": (
            """auto all = plcuda::make_bits(10);
               for (int i : {0, 3, 9}) all.set(i, true);
               all.set(3, false);
               return all;""",
            "1000000001",
        ),
        "stray": ("auto all = plcuda::make_bits(3); all.bytes()[0] = 255; return all;", "111"),
        "null": ("return plcuda::null;", None),
    }
    define_results(db, "varbit", results)
    assert_results(db, results)
    assert db.value("SELECT f('stray') = B'111'")


def test_a_scalar_or_null(db):
    db.define("half(n int) RETURNS int", "if (n % 2) return plcuda::null; return n / 2;")
    assert db.rows("SELECT half(8), half(0), half(7)") == [(4, 0, None)]


@pytest.mark.parametrize(
    "returns, code",
    [("real[]", "return plcuda::make_array<int>(1);"), ("void", "return 1;")],
)
def test_a_result_of_the_wrong_type_does_not_compile(db, returns, code):
    error = db.error(
        f"CREATE FUNCTION f() RETURNS {returns} LANGUAGE plcuda AS $$\n#plcuda_begin\n{code}\n$$"
    )
    assert error.sqlstate == "42601" and "3" in error.diag.message_primary


def test_void(db):
    db.define("say(n int) RETURNS void", 'if (n == 0) return; plcuda::notice("%d", n);')
    assert db.rows("SELECT say(n) IS NULL FROM generate_series(0, 2) AS n") == [(False,)] * 3
    assert db.notices == ["1", "2"]


def test_do(device):
    block = """DO LANGUAGE plcuda $$
        #plcuda_decl
        __global__ void greet() { printf("from the device\\n"); }
        #plcuda_begin
        static int runs = 0;
        plcuda::notice("run %d", ++runs);
        greet<<<1, 1>>>();
        #plcuda_end
        $$"""
    device.run(block)
    device.run(block)
    assert device.notices == ["run 1", "from the device"] * 2


def test_do_is_for_superusers_and_reports_errors(db):
    block = 'DO LANGUAGE plcuda $$\n#plcuda_begin\nplcuda::error("stop %d", 7);\n$$'
    error = db.error(block)
    assert error.sqlstate == "38000" and "stop 7" in error.diag.message_primary
    assert db.error("DO LANGUAGE plcuda 'return;'").sqlstate == "42601"
    db.run(f"CREATE ROLE {db.schema}_user; SET ROLE {db.schema}_user")
    assert db.error(block).sqlstate == "42501"


ROUND_TRIPS = {
    "bool": "f",
    "int2": "-32768",
    "int8": "-9223372036854775808",
    "real": "-0",
    "float8": "NaN",
    "date": "2026-01-31",
    "uuid": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
    "interval": "1 year -2 days",
    "numeric": "-12345.6789",
    "jsonb": '{"a": [1.5, null]}',
    "text": "naïve",
    "json": "[1, 2]",
    "bytea": "\\x00ff",
    "varbit": "101100111",
    "bool[]": "{t,NULL,f}",
    "int2[]": "{{1,NULL,3},{4,5,6}}",
    "float8[]": "{}",
    "timetz[]": "{01:02:03+01,NULL,04:05:06+02}",
    "macaddr[]": "{08:00:2b:01:02:03,08:00:2b:01:02:04}",
    "text[]": '{a,NULL,"",bcdef}',
    "bytea[]": '{"\\\\x00",NULL}',
}


def test_an_inout_starts_as_its_argument(either_compiler):
    db = either_compiler
    parameters = ", ".join(f"INOUT v{i} {name}" for i, name in enumerate(ROUND_TRIPS))
    clear = " ".join(f"v{i} = plcuda::null;" for i in range(len(ROUND_TRIPS)))
    db.define(f"f(clear bool, {parameters})", f"if (clear) {{ {clear} }}")
    values = ", ".join(f"%s::text::{name}" for name in ROUND_TRIPS)
    literals, nulls = list(ROUND_TRIPS.values()), [None] * len(ROUND_TRIPS)
    for clears, given, expected in [
        (False, literals, literals),
        (False, nulls, nulls),
        (True, literals, nulls),
    ]:
        row = db.value(f"SELECT ROW({values})::text", *expected)
        assert db.value(f"SELECT f(%s, {values})::text", clears, *given) == row


def test_out_parameters_among_the_arguments(device):
    device.define(
        """f(OUT total int8, x int[], OUT doubled int[], INOUT calls int, shift int,
             OUT label text, OUT never real)""",
        """if (x.empty()) return;
           total = 0;
           for (int value : x) total += value;
           total *= 10;
           total -= arg3;
           calls++;
           const int64_t plain = total;
           label = plcuda::format("%ld %d %d", (long)plain, total.is_null(), never.is_null());
           doubled = x;
           const auto v = out2.device();
           plcuda::for_each(v.size(), [=] __device__ (size_t i) { v[i] = v[i] * 2 + shift; });""",
    )
    assert device.rows("SELECT * FROM f('{1,2}', 5, 1)") == [(29, [3, 5], 6, "29 0 1", None)]
    assert device.rows("SELECT * FROM f('{}', 5, 1)") == [(None, None, 5, None, None)]
    assert device.value("SELECT (f('{4}', NULL, 0)).calls") == 1


def test_a_single_out_parameter(db):
    db.define("f(n int, OUT twice int)", "if (n > 0) twice = 2 * n;")
    assert db.rows("SELECT f(4), f(0)") == [(8, None)]


def test_a_composite_result_follows_its_type(connect):
    db, other = connect(), connect()
    db.run("CREATE TYPE item AS (id int, gone text, label text)")
    db.define("f(n int) RETURNS item", 'id = n; label = "x";')
    assert db.value("SELECT f(1)::text") == "(1,,x)"
    other.run(
        """ALTER TYPE item DROP ATTRIBUTE gone, ADD ATTRIBUTE extra real[],
                           ALTER ATTRIBUTE id TYPE float8"""
    )
    assert db.rows("SELECT * FROM f(2)") == [(2.0, "x", None)]
    assert db.value("SELECT f(2)::text") == "(2,x,)"
    other.run("ALTER TYPE item RENAME ATTRIBUTE label TO title")
    error = db.error("SELECT f(3)")
    assert error.sqlstate == "42601" and "label" in str(error)


def test_the_fields_of_a_row_are_checked(db):
    db.run(
        """CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0);
           CREATE TABLE t (gone int, n positive, code varchar(2), padded char(3), mask bit(2),
                           day date, document json, counts positive[], codes varchar(2)[]);
           ALTER TABLE t DROP gone"""
    )
    faults = {
        "negative": ("n = -1;", "23514"),
        "absent": ("out1 = plcuda::null;", "23502"),
        "long": ('code = "abc";', "22001"),
        "bits": ("mask = plcuda::make_bits(3);", "22026"),
        "day": ("day = 2147483646;", "39000"),
        "document": ('document = "{";', "22P02"),
        "element": ("counts = plcuda::make_array<int>({1, 0});", "23514"),
        "long_element": ('codes.push_back("abc");', "22001"),
    }
    sound = """code = "ab"; padded = "c"; mask = plcuda::make_bits(2); day = 1; document = "[]";
               counts = plcuda::make_array<int>({3}); codes.push_back("de");"""
    bodies = {case: code for case, (code, _) in faults.items()} | {"sound": sound}
    db.define_cases(
        "f(text) RETURNS t", {case: f"n = 1; {code} return;" for case, code in bodies.items()}
    )
    assert db.value("SELECT f('sound')::text") == '(1,ab,"c  ",00,2000-01-02,[],{3},{de})'
    actual = {case: db.error("SELECT f(%s)", case).sqlstate for case in faults}
    assert actual == {case: sqlstate for case, (_, sqlstate) in faults.items()}
