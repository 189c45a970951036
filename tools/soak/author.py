"""Functions and queries that nobody has compiled before, so that the cache is written to."""

from tools.soak.actor import Actor, Operations
from tools.soak.comparisons import compare
from tools.soak.report import expect_equal
from tools.soak.schema import COMMON


class Author(Actor):
    mean_pause = 0.7

    def operations(self) -> Operations:
        return {
            "compile: function": (self.compile_function, 1),
            "compile: query": (self.compile_query, 1),
        }

    def compile_function(self) -> None:
        constant = self.random.randrange(10**12)
        with self.transaction():
            self.run(
                f"""CREATE OR REPLACE FUNCTION fresh(n int) RETURNS bigint LANGUAGE plcuda AS $$
                #plcuda_begin
                return plcuda::reduce(n, int64_t({constant}), [] __device__ (size_t i) {{
                  return int64_t(i);
                }});
                #plcuda_end
                $$"""
            )
            expect_equal("a new function", self.value("SELECT fresh(100)"), constant + 4950)

    def compile_query(self) -> None:
        formula = "id"
        for _ in range(8):
            operand = self.random.choice(["id", "amount", "owner"])
            formula = f"({formula} {self.random.choice('+-#&|')} {operand})"
        with self.snapshot_of(COMMON) as store:
            compare(self, store, f"SELECT sum({formula}) FROM {{}}")
