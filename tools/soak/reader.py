"""Queries on a store, checked against its twin in one snapshot."""

from collections.abc import Callable
from functools import partial

from tools.soak import comparisons, schema
from tools.soak.actor import Actor, Operations
from tools.soak.report import expect_equal


class Reader(Actor):
    def operations(self) -> Operations:
        return {
            "read: plain scan": (partial(self.read, comparisons.compare_scan), 2),
            "read: pushed aggregates": (partial(self.read, comparisons.compare_totals), 4),
            "read: pushed rows": (partial(self.read, comparisons.compare_selection), 4),
            "read: old snapshot": (self.read_old_snapshot, 0.5),
            "read: no room for the image": (self.read_without_room, 0.5),
            "read: evict and export": (self.evict_and_export, 0.5),
        }

    def read(self, comparison: Callable[[Actor, str], None]) -> None:
        with self.snapshot_of() as store:
            comparison(self, store)

    def read_old_snapshot(self) -> None:
        """Writers move on, and images come and go, under an open cursor."""
        query = "SELECT owner, id, amount FROM {} WHERE id % 17 = 3"
        with self.snapshot_of() as store:
            self.run(f"DECLARE slow CURSOR FOR {query.format(store)}")
            rows = self.rows("FETCH 10 FROM slow")
            self.scene.is_over.wait(self.random.uniform(0, 0.5))
            rows += self.rows("FETCH ALL FROM slow")
            expected = self.rows(query.format(schema.twin(store)))
            expect_equal(f"a cursor on {store}", sorted(rows), sorted(expected))
            comparisons.compare_totals(self, store)

    def read_without_room(self) -> None:
        with self.snapshot_of() as store:
            self.run(
                f"SET LOCAL plcuda.gstore_memory_limit = '{2 ** self.random.randint(4, 13)}kB'"
            )
            comparisons.compare_totals(self, store)

    def evict_and_export(self) -> None:
        with self.snapshot_of(schema.COMMON) as store:
            self.run(f"SELECT plcuda.gstore_evict('{store}')")
            self.run(f"SELECT plcuda.gstore_release(plcuda.gstore_export('{store}', '{{id}}'))")
            comparisons.compare_totals(self, store)
