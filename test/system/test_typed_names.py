"""An argument's name never changes what a classic program means."""

import itertools

# A program that has this cannot be a classic one, so no failed compile is tried again as such.
TYPED = "plcuda::progress(0, 1);"


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def define_with_names(db, names, code, decl="", directives=""):
    """Defines f, with an integer argument for each name."""
    arguments = ", ".join(f"{quoted(name)} int" for name in names)
    db.define(f"f({arguments}) RETURNS int", code, decl, directives)


def call(db, values):
    return db.value(f"SELECT f({', '.join(['%s::int'] * len(values))})", *values)


def expecting(expressions):
    """Code that fails, and says where, unless each of these is 7."""
    return "\n".join(
        f'if (({expression}) != 7) EEXIT("wrong: %s", R"({expression})");'
        for expression in expressions
    )


# For each name, its declaration and an expression that is 7 if the name means that.
GLOBALS = {
    "plain": ("int plain = 7;", "plain"),
    "second": ("static const int ignored = 1, second = 7;", "second * ignored"),
    "braced": ("constexpr int braced{7};", "braced"),
    "direct": ("const int direct(7);", "direct"),
    "listed": ("const int listed[2] = {0, 7};", "listed[1]"),
    "pointed": ('const char* const pointed = "\\7";', "*pointed"),
    "helper": ("static int helper(int x) { return x; }", "helper(7)"),
    "callback": ("int seven() { return 7; } int (*callback)() = seven;", "callback()"),
    "wrapped": ("STATIC_INLINE(int) wrapped() { return 7; }", "wrapped()"),
    "generic": ("template <int N> constexpr int generic = N;", "generic<7>"),
    "record": ("struct record { char bytes[7]; };", "sizeof(record)"),
    "instance": ("struct { int field = 7; } instance;", "instance.field"),
    "alias": ("using alias = char[7];", "sizeof(alias)"),
    "named": ("typedef struct { char bytes[7]; } named;", "sizeof(named)"),
    "member": ("enum { before = 6, member };", "member"),
    "scoped": ("enum class scoped : char { a = 7 };", "(int)scoped(7)"),
    "space": ("namespace space { const int inner = 7; }", "space::inner"),
    "hidden": ("namespace { const int hidden = 7; }", "hidden"),
    "opened": ("namespace open { const int opened = 7; } using namespace open;", "opened"),
    "brought": ("namespace far { const int brought = 7; } using far::brought;", "brought"),
    "linked": ('extern "C" { int linked = 7; }', "linked"),
    "aligned": ("alignas(16) int aligned __attribute__((unused)) = 7;", "aligned"),
    "resident": ("__device__ char resident[7];", "sizeof resident"),
    "valued": ("#define valued 7", "valued"),
    "applied": ("#define applied(x) (x)", "applied(7)"),
    "expanded": ("#define CONSTANT(name) const int name = 7;\nCONSTANT(expanded)", "expanded"),
}


def test_a_name_at_namespace_scope_wins(either_compiler):
    define_with_names(
        either_compiler,
        GLOBALS,
        f"{expecting(use for _, use in GLOBALS.values())}\n{TYPED} return arg1 + arg26;",
        "\n".join(declaration for declaration, _ in GLOBALS.values()),
    )
    assert call(either_compiler, range(1, 27)) == 27
    assert call(either_compiler, [None] * 26) == 0


# For each name, code that adds 1 to `passed` if the name means what the code declares.
LOCALS = {
    "top": "int top = 7; passed += top == 7;",
    "later": "int sooner = 0, *later = &sooner; passed += *later == 0;",
    "inner": "{ const double inner(7); passed += inner == 7; }",
    "counter": "for (int counter = 0; counter < 1; counter++) passed += counter + 1;",
    "item": "const int ones[] = {1}; for (const auto& item : ones) passed += item;",
    "tested": "if (int tested = 7) passed += tested == 7;",
    "parameter": "passed += [](int parameter) { return parameter; }(1);",
    "captured": "passed += [captured = 1] { return captured; }();",
    "bound": "auto [bound, other] = make_int2(1, 0); passed += bound + other;",
    "caught": "try { throw 1; } catch (int caught) { passed += caught; }",
    "boxed": "Box<Box<int>> boxed{{1}}; passed += boxed.content.content;",
    "content": "Box<int> box{.content = 1}; passed += (&box)->content;",
    "pointer": "VectorTypeInt* pointer = NULL; passed += !pointer;",
    "storage": "static char storage[7]; passed += sizeof storage == 7;",
    "kind": "enum { kind = 1 }; passed += kind;",
    "local_type": "struct local_type { int v = 1; }; passed += local_type().v;",
    "from_macro": "DECLARE(from_macro); passed += from_macro;",
    "in_macro": "COUNT_ONE();",
    "macro_parameter": "passed += SAME(1);",
    "in_helper": "passed += helper(1);",
    "qualified": "passed += Box<int>::qualified;",
    "label": "goto label; label: passed++;",
    "quoted": 'passed += sizeof "quoted" == 7; // quoted',
    "excluded": "#if 0\npassed += excluded;\n#endif\npassed++;",
}
LOCALS_DECL = """
template <class T> struct Box { T content; static const int qualified = 1; };
#define DECLARE(name) int name = 1
#define COUNT_ONE() do { int in_macro = 1; passed += in_macro; } while (0)
#define SAME(macro_parameter) (macro_parameter)
static int helper(int in_helper) { return in_helper; }
"""


def test_a_name_that_only_a_local_shares_is_not_the_argument(either_compiler):
    code = "\n".join(["int passed = 0;", *LOCALS.values(), "return passed;"])
    samples = {"int": "100", "text": "'a'", "uuid": "gen_random_uuid()", "real[]": "'{1}'"}
    types = dict(zip(LOCALS, itertools.cycle(samples)))
    arguments = ", ".join(f"{name} {type_name}" for name, type_name in types.items())
    either_compiler.define(f"f({arguments}) RETURNS int", code, LOCALS_DECL)
    for values in [map(samples.get, types.values()), ["NULL"] * len(LOCALS)]:
        assert either_compiler.value(f"SELECT f({', '.join(values)})") == len(LOCALS)


def test_a_classic_kernel_with_its_arguments_names(device):
    device.define(
        "scale(v real[], factor real, n int, i text, scale reggstore) RETURNS real[]",
        """VectorTypeFloat* v = (VectorTypeFloat*)arg1;
           if (!v) return NULL;
           const float factor = arg2;
           int n = v->height;
           scale<<<(n + 31) / 32, 32>>>(v, factor, n);
           return v;""",
        """KERNEL_FUNCTION(void) scale(VectorTypeFloat* v, float factor, int n) {
             const int i = get_global_id();
             if (i < n) v->values[i] *= factor;
           }""",
    )
    assert device.rows(
        """SELECT scale('{1,2}', 3, NULL, NULL, NULL), scale('{1,2}', NULL, 9, 'x', NULL),
                  scale(NULL, NULL, NULL, NULL, NULL)"""
    ) == [([3, 6], [0, 0], None)]


LIBRARY_USES = {
    "max": "max(7, 3)",
    "min": "min(7, 9)",
    "y1": "y1(1.0) < 0 ? 7 : 0",
    "index": '*index("a\\7", 7)',
    "time": "time(NULL) > 1000 ? 7 : 0",
    "abs": "abs(-7)",
    "free": "apply(free)",
    "rand": "&rand != nullptr ? 7 : 0",
    "size_t": "(size_t)7",
    "dim3": "dim3(7).x",
    "float4": "sizeof(float4) - 9",
    "varlena": "(varlena*)0 ? 0 : 7",
    "cl_int": "sizeof(cl_int) + 3",
    "cudaSuccess": "cudaSuccess + 7",
    "stdout": "fileno(stdout) + 6",
    "errno": "(errno = 7, errno)",
    "VARHDRSZ": "VARHDRSZ + 3",
    "Max": "Max(7, 1)",
    "std": "std::abs(-7)",
    "swap": "(swap(low, high), low)",
    "vector": "vector<int>(7).size()",
}


def test_a_classic_program_keeps_the_libraries_names(either_compiler):
    define_with_names(
        either_compiler,
        LIBRARY_USES,
        f"int low = 0, high = 7;\n{expecting(LIBRARY_USES.values())}\nreturn arg1;",
        """#include <time.h>
           #include <vector>
           using namespace std;
           static int apply(void (*release)(void*)) { release(malloc(1)); return 7; }""",
    )
    assert call(either_compiler, [100] * len(LIBRARY_USES)) == 100
    assert call(either_compiler, [None] * len(LIBRARY_USES)) == 0


def test_a_library_name_that_is_used_as_a_number_is_the_argument(db):
    names = ["max", "y1", "index", "time", "gamma", "size", "by_macro", "abs"]
    define_with_names(
        db,
        names,
        "return max * 2 + y1 * 3 + index * 5 + time * 7 + gamma * 11 + abs(size) * 13 + TWICE;",
        "#define TWICE (2 * by_macro)",
    )
    assert call(db, [1, 10, 100, 1000, 10_000, -100_000, 1_000_000, None]) == 3_417_532
    for name in ["y1", "by_macro"]:
        values = ", ".join("NULL" if other == name else "1" for other in names)
        error = db.error(f"SELECT f({values})")
        assert error.sqlstate == "22004" and f'"{name}"' in str(error)


UNUSABLE = [
    *["int", "class", "new", "this", "return", "and", "true", "requires", "co_await", "asm"],
    *["typeof", "NULL", "EOF", "linux", "__LINE__", "__device__", "__mine", "plcuda"],
    *["plcuda_main", "arg1", "arg2", "two words", "1st", "a-b", "a;b", 'say "no"', "it's"],
    *["back\\", "line\nbreak", "*/", "/*", "//", "\n#error x\n", "%s%n", "??/", "😀", "x" * 63],
]


def test_any_name_works_as_argn(either_compiler):
    db = either_compiler
    total = " + ".join(f"arg{n} * {n}" for n in range(1, len(UNUSABLE) + 1))
    define_with_names(
        db,
        [*UNUSABLE, "usable"],
        f"""class Local {{ public: int get() {{ return this != NULL and true; }} }};
            if (EOF != -1 || __LINE__ > 9) return plcuda::null;
            return (new Local)->get() * usable + {total};""",
    )
    values = range(100, 100 + len(UNUSABLE))
    assert call(db, [*values, 5]) == 5 + sum(n * value for n, value in enumerate(values, 1))
    assert call(db, [None] * len(UNUSABLE) + [5]) == 5


def test_an_output_without_a_usable_name_is_outn(db):
    db.define(
        """f(n int, OUT "class" int, OUT "a ""b""\n\\" text, OUT taken int, OUT int,
             OUT "out1" int, OUT fine int)""",
        """out1 = n; out2 = "two"; taken = ::taken; out4 = 4; out5 = 5; fine = 3; out6 += 3;""",
        "const int taken = 3;",
    )
    assert db.rows("SELECT * FROM f(1)") == [(1, "two", 3, 4, 5, 6)]


def test_a_local_hides_an_argument_only_in_its_scope(db):
    db.define(
        "f(n int, m int) RETURNS int",
        """int total = n;
           for (int n = 0; n < 3; n++) total += n;
           { int m = 1000; total += m; }
           return total + m * 10;""",
    )
    assert db.value("SELECT f(100, 2)") == 1123
    for arguments, name in [("NULL, 2", "n"), ("1, NULL", "m")]:
        error = db.error(f"SELECT f({arguments})")
        assert error.sqlstate == "22004" and f'"{name}"' in str(error)


def test_an_argument_that_only_device_code_uses(device):
    device.define(
        "f(gamma real, step int) RETURNS real[]",
        """const auto all = plcuda::make_array<float>(2);
           const auto v = all.device();
           plcuda::for_each(2, [=] __device__ (size_t i) { v[i] = gamma + step * i; });
           return all;""",
    )
    assert device.value("SELECT f(0.5, 2)") == [0.5, 2.5]
    for arguments, name in [("NULL, 2", "gamma"), ("1, NULL", "step")]:
        error = device.error(f"SELECT f({arguments})")
        assert error.sqlstate == "22004" and f'"{name}"' in str(error)


def test_names_are_part_of_what_is_compiled(db):
    db.define("forward(a int, b int) RETURNS int", "return a - b;")
    db.define("backward(b int, a int) RETURNS int", "return a - b;")
    assert db.rows("SELECT forward(5, 3), backward(5, 3), backward(a => 5, b => 3)") == [(2, -2, 2)]


def test_names_from_own_headers_and_included_text_win(db, cluster):
    directory = cluster.make_directory(cluster.home / db.schema)
    (directory / "outer.h").write_text('#include "inner.h"\nconst int outer = 7;\n')
    (directory / "inner.h").write_text("const int inner = 7;\n#define defined_there 7\n")
    db.run(f"SET plcuda.include_path = '{directory}'")
    db.run(
        """CREATE FUNCTION extra(int, int, int, int, int) RETURNS text
           RETURN 'const int included = 7;'"""
    )
    names = ["outer", "inner", "defined_there", "included"]
    define_with_names(
        db,
        [*names, "y1"],
        f"{expecting(names)}\n{TYPED} return y1;",
        '#include "outer.h"\n#plcuda_include extra',
    )
    assert call(db, [1, 2, 3, 4, 5]) == call(db, [None, None, None, None, 5]) == 5
