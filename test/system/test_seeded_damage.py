"""Seeded damage to input whose parser needs a server, and so has no libFuzzer target."""

from collections import Counter

import psycopg
import pytest
from stores import create_store

# A static's destructor runs after the worker has written the result, and before it replies.
VANDAL = """
#include <stdio.h>
static struct Vandal {
  int position, mask;
  ~Vandal() {
    FILE* const maps = fopen("/proc/self/maps", "r");
    char line[512];
    for (size_t start, offset; fgets(line, sizeof line, maps);) {
      const bool is_result = sscanf(line, "%zx-%*x rw-s %zx", &start, &offset) == 2 &&
                             offset == size_t{128} << 30;
      if (is_result) ((char*)start)[position] ^= mask;
    }
    fclose(maps);
  }
} vandal;
"""

SET = """
i = plcuda::make_array<int>(3);
day = plcuda::make_array<int>(3);
pair = plcuda::make_matrix<float>(3, 2);
for (int k = 0; k < 3; k++) {
  i[k] = day[k] = pair[2 * k] = pair[2 * k + 1] = k;
  label.push_back(plcuda::format("row %d", k));
}
"""

VALUES = {
    "jsonb": '{"a": [1.5, null, {"bb": "c"}], "key": true}',
    "numeric": "-1234.5678",
    "text[]": "{a,NULL,bcdef}",
    "int[]": "{{1,NULL},{3,4}}",
    "varbit": "10110",
    "cidr": "192.0.2.0/24",
    "timetz": "12:00+01",
    "json": '["a"]',
}

CASES = {
    "set": (
        ") RETURNS TABLE (i int, day date, label text, pair real[], missing int)",
        SET,
        "",
        ["int", "date", "text", "real[]", "int"],
    ),
    "record": (
        "".join(f", INOUT v{i} {name}" for i, name in enumerate(VALUES)) + ")",
        "",
        "".join(f", '{value}'" for value in VALUES.values()),
        list(VALUES),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_damaged_rows_are_refused_or_usable(db, random, case):
    rest, code, arguments, types = CASES[case]
    aim = "vandal.position = arg1; vandal.mask = arg2;"
    db.use_device("cpu").define(f"f(int, int{rest}", aim + code, VANDAL)
    # Each value must survive being written out and read in again.
    names = [f"c{i}" for i in range(len(types))]
    columns = ", ".join(f"c{i}::text::{name}::text" for i, name in enumerate(types))
    query = f"SELECT {columns} FROM f(%s, %s{arguments}) AS r({', '.join(names)})"
    whole = db.rows(query, 0, 0)

    outcomes = Counter()
    for position in range(560):
        for mask in [1 << int(random.integers(8)), int(random.integers(1, 256))]:
            try:
                outcomes["same" if db.rows(query, position, mask) == whole else "changed"] += 1
            except psycopg.Error as error:
                is_from_the_check = "PL/CUDA function" in str(error)
                assert is_from_the_check, (position, mask, str(error))
                assert error.sqlstate in ("39000", "42804", "22021", "22P02"), (position, mask)
                outcomes["refused"] += 1
    assert min(outcomes[each] for each in ["same", "changed", "refused"]) > 20, outcomes
    assert db.rows(query, 0, 0) == whole


@pytest.mark.parametrize(
    "type_name, items",
    [
        ("gstore_slots", ["t", "UTF8", "id", "integer", "mood", "{schema}.mood"]),
        ("gstore_values", ["t", "mood", "{schema}.mood", "calm", None, "glad"]),
    ],
)
def test_damaged_text_of_a_dump_is_refused_or_stable(db, random, type_name, items):
    db.run("CREATE TYPE mood AS ENUM ('calm', 'glad')")
    create_store(db, "t", "id int, mood mood")
    items = [item and item.format(schema=db.schema) for item in items]
    spares = [*items, None, "", "-", "a.b.c.d", '"', "pg_class"]
    reread = f"SELECT %s::text::plcuda.{type_name}::text"
    outcomes = Counter()
    for _ in range(300):
        damaged = list(items)
        start = random.integers(len(items))
        picks = random.integers(len(spares), size=random.integers(3))
        damaged[start : start + random.integers(5)] = [spares[pick] for pick in picks]
        try:
            text = db.value(reread, db.value("SELECT %s::text[]::text", damaged))
        except psycopg.Error as error:
            assert error.sqlstate[:2] in ("22", "42", "0A"), damaged
            outcomes["refused"] += 1
        else:
            once_more = db.value(reread, text)
            assert db.value(reread, once_more) == once_more, damaged
            outcomes["accepted"] += 1
    assert min(outcomes["refused"], outcomes["accepted"]) > 10, outcomes
