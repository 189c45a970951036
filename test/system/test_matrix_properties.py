"""Every matrix function against NumPy, on seeded random bits, compared in binary form."""

import struct

import numpy as np
import pytest
from psycopg import pq

DTYPES = {
    "bool": "?",
    "int2": ">i2",
    "int4": ">i4",
    "int8": ">i8",
    "float4": ">f4",
    "float8": ">f8",
}
ROUNDS = 40


class Matrices:
    """Makes random values of one element type, and passes them to and from the server."""

    def __init__(self, db, name):
        self.db = db
        self.name = name
        self.dtype = np.dtype(DTYPES[name])
        self.info = db.connection.adapters.types[name]
        self.rng = np.random.default_rng(self.info.oid)

    def length(self):
        return int(self.rng.choice([1, 2, self.rng.integers(1, 20), self.rng.integers(1, 150)]))

    def random(self, height=None, width=None):
        shape = (height or self.length(), width or self.length())
        if self.name == "bool":
            return self.rng.random(shape) < 0.5
        size = self.dtype.itemsize
        bits = np.frombuffer(self.rng.bytes(shape[0] * shape[1] * size), f">u{size}").copy()
        if self.dtype.kind == "f":
            special = np.array([np.inf, -np.inf, -0.0, np.nan], self.dtype).view(bits.dtype)
            signalling_nan = special[0] + bits.dtype.type(1)
            chosen = self.rng.random(bits.size) < 0.2
            bits[chosen] = self.rng.choice([*special, signalling_nan], chosen.sum())
        return bits.view(self.dtype).reshape(shape)

    def random_or_empty(self):
        return np.zeros((0, 0), self.dtype) if self.rng.random() < 0.15 else self.random()

    def encode(self, values):
        """PostgreSQL's binary form of a scalar or an array."""
        if values.ndim == 0:
            return values.tobytes()
        shape = values.shape if values.size else ()
        cells = np.empty(values.size, [("length", ">i4"), ("value", self.dtype)])
        cells["length"], cells["value"] = self.dtype.itemsize, values.ravel()
        bounds = b"".join(struct.pack(">ii", length, 1) for length in shape)
        return struct.pack(">iii", len(shape), 0, self.info.oid) + bounds + cells.tobytes()

    def as_result(self, matrix):
        return self.encode(matrix[:, 0] if matrix.shape[1] == 1 else matrix)

    def rows(self, query, *arguments):
        result = self.db.connection.pgconn.exec_params(
            query.encode(),
            [None if a is None else self.encode(a) for a in arguments],
            [self.info.array_oid if a is None or a.ndim else self.info.oid for a in arguments],
            [pq.Format.BINARY] * len(arguments),
            pq.Format.BINARY,
        )
        assert not result.error_message
        columns = range(result.nfields)
        return [[result.get_value(row, c) for c in columns] for row in range(result.ntuples)]

    def check(self, query, arguments, expected):
        assert self.rows(query, *arguments) == [[self.as_result(expected)]]

    def bound(self, function, *matrices):
        if function == "cbind":
            return self.bound("rbind", *(matrix.T for matrix in matrices)).T
        width = max(matrix.shape[1] for matrix in matrices)
        result = np.zeros((sum(len(matrix) for matrix in matrices), width), self.dtype)
        top = 0
        for matrix in matrices:
            result[top : top + len(matrix), : matrix.shape[1]] = matrix
            top += len(matrix)
        return result


@pytest.fixture(params=DTYPES)
def matrices(db, request):
    return Matrices(db, request.param)


def values_list(count):
    return "(VALUES " + ", ".join(f"({i}, ${i})" for i in range(1, count + 1)) + ") AS t (i, m)"


def columns_of(width):
    return ", ".join(f"$1[i][{column + 1}]" for column in range(width))


@pytest.mark.parametrize("width", [1, 2, 3, 4, 5, 6, 7, 8, 9, 40])
def test_array_matrix_of_scalars(matrices, width):
    m = matrices.random(300, width)
    source = "FROM generate_subscripts($1, 1) AS i"
    matrices.check(f"SELECT array_matrix({columns_of(width)}) {source}", [m], m)
    matrices.check(
        f"SELECT array_matrix({columns_of(width)} ORDER BY i DESC) FILTER (WHERE i % 3 = 0)"
        f" {source}",
        [m],
        m[::-3],
    )


def test_array_matrix_of_vectors(matrices):
    for _ in range(ROUNDS):
        m = matrices.random()
        matrices.check(f"SELECT array_matrix(VARIADIC m) FROM {values_list(len(m))}", list(m), m)


@pytest.mark.parametrize("disabled", ["enable_sort", "enable_hashagg"])
def test_array_matrix_by_group(matrices, disabled):
    matrices.db.run(f"SET {disabled} = off")
    m = matrices.random(500, 3)
    query = (
        f"SELECT i % 7, array_matrix({columns_of(3)}), array_matrix(i)::text"
        " FROM generate_subscripts($1, 1) AS i GROUP BY 1"
    )
    groups = matrices.rows(query, m)
    assert len(groups) == 7
    for group, matrix, numbers in groups:
        rows = np.array(numbers.decode().strip("{}").split(","), int)
        assert sorted(rows) == [i for i in range(1, 501) if i % 7 == int.from_bytes(group, "big")]
        assert matrix == matrices.as_result(m[rows - 1])


@pytest.mark.parametrize(
    ("frame", "rows_in_frame"),
    [
        ("UNBOUNDED PRECEDING AND CURRENT ROW", lambda i: slice(0, i + 1)),
        ("2 PRECEDING AND 1 FOLLOWING", lambda i: slice(max(0, i - 2), i + 2)),
        ("1 FOLLOWING AND UNBOUNDED FOLLOWING", lambda i: slice(i + 1, None)),
    ],
)
def test_window_frames(matrices, frame, rows_in_frame):
    m = matrices.random(80, 2)
    row = f"ARRAY[{columns_of(2)}]"
    query = f"""
        SELECT array_matrix({columns_of(2)}) OVER w, array_matrix(VARIADIC {row}) OVER w,
               rbind(ARRAY[{row}]) OVER w, cbind({row}) OVER w
        FROM generate_subscripts($1, 1) AS i WINDOW w AS (ORDER BY i ROWS BETWEEN {frame})"""
    parts = [m[rows_in_frame(i)] for i in range(len(m))]
    assert matrices.rows(query, m) == [
        [matrices.as_result(x) if part.size else None for x in (part, part, part, part.T)]
        for part in parts
    ]


@pytest.mark.parametrize("length", [1, 7, 8, 31, 32, 33, 64, 100, 1024, 20_001])
def test_array_matrix_of_bits(db, length):
    bits = np.random.default_rng(length).integers(0, 2, (5, length))
    db.run("CREATE TABLE fingerprints (b varbit)")
    for row in bits:
        db.run("INSERT INTO fingerprints VALUES (%s)", "".join(map(str, row)))
    words = np.packbits(np.pad(bits, [(0, 0), (0, -length % 32)]), axis=1).view(">i4")
    Matrices(db, "int4").check("SELECT array_matrix(b) FROM fingerprints", [], words)


def test_transpose_and_shape(matrices):
    for _ in range(ROUNDS):
        m = matrices.random()
        matrices.check("SELECT transpose($1)", [m], m.T)
        matrices.check("SELECT transpose($1)", [m[0]], m[:1])
        query = (
            "SELECT array_matrix_height($1), array_matrix_width($1), array_matrix_validation($1)"
        )
        assert matrices.rows(query, m) == [[*(struct.pack(">i", n) for n in m.shape), b"\1"]]


def test_matrix_unnest(matrices):
    for _ in range(ROUNDS):
        m = matrices.random()
        columns = ", ".join(f"c{i} {matrices.name}" for i in range(m.shape[1]))
        rows = matrices.rows(f"SELECT * FROM matrix_unnest($1) AS ({columns})", m)
        assert [b"".join(row) for row in rows] == [row.tobytes() for row in m]


@pytest.mark.parametrize("function", ["rbind", "cbind"])
def test_binding_two_matrices(matrices, function):
    for _ in range(ROUNDS):
        pair = [matrices.random_or_empty(), matrices.random_or_empty()]
        matrices.check(f"SELECT {function}($1, $2)", pair, matrices.bound(function, *pair))


@pytest.mark.parametrize("function", ["rbind", "cbind"])
def test_binding_a_scalar(matrices, function):
    query = f"SELECT {function}($1, $2)"
    for _ in range(ROUNDS):
        m, scalar = matrices.random(), matrices.random(1, 1).reshape(())
        line = np.broadcast_to(scalar, (1, m.shape[1]) if function == "rbind" else (len(m), 1))
        matrices.check(query, [m, scalar], matrices.bound(function, m, line))
        matrices.check(query, [scalar, m], matrices.bound(function, line, m))


@pytest.mark.parametrize("function", ["rbind", "cbind"])
def test_binding_aggregates(matrices, function):
    for _ in range(ROUNDS // 4):
        parts = [matrices.random_or_empty() for _ in range(matrices.rng.integers(1, 8))]
        inputs = list(parts)
        inputs.insert(matrices.rng.integers(len(parts) + 1), None)
        query = f"SELECT {function}(m) FROM {values_list(len(inputs))}"
        matrices.check(query, inputs, matrices.bound(function, *parts))


def test_column_helpers_agree_with_the_catalog(db):
    rng = np.random.default_rng(1)
    types = ["int", "real", "text", "real[]", "numeric(5, 2)"]
    db.run(f"CREATE TABLE t ({', '.join(f'c{i} {rng.choice(types)}' for i in range(30))})")
    for dropped in rng.choice(30, 8, replace=False):
        db.run(f"ALTER TABLE t DROP COLUMN c{dropped}")
    catalog = db.rows("""
        SELECT attname::text, attnum, atttypid::regtype::text FROM pg_attribute
        WHERE attrelid = 't'::regclass AND attnum > 0 AND NOT attisdropped""")
    query = """
        SELECT attnum_of('t', n[1]), atttype_of('t', n[1])::text,
               attnums_of('t', n), atttypes_of('t', n)::text[],
               attrs_type_check('t', n, y[1]), attrs_types_check('t', n, y)
        FROM (VALUES (%s::text[], %s::regtype[])) AS v (n, y)"""
    for _ in range(3 * ROUNDS):
        chosen = [catalog[i] for i in rng.integers(len(catalog), size=rng.integers(1, 4))]
        names, numbers, actual = map(list, zip(*chosen, strict=True))
        claimed = [name if rng.random() < 0.7 else "date" for name in actual]
        checks = (set(actual) == {claimed[0]}, actual == claimed)
        assert db.rows(query, names, claimed) == [(numbers[0], actual[0], numbers, actual, *checks)]
