"""Transactions that change a store, its twin and the ledger alike."""

import psycopg

from tools.soak import schema
from tools.soak.actor import Actor, Operations, Scene
from tools.soak.comparisons import compare_call, compare_totals
from tools.soak.ledger import Ledger, Rows, copy_of
from tools.soak.report import expect_equal

MOST_ROWS = 4000


def own_store(number: int) -> str:
    return f"own_{number}"


class Writer(Actor):
    """It has rows in the common store, and a store to itself that it may truncate."""

    def __init__(self, scene: Scene, number: int) -> None:
        super().__init__(scene, f"writer {number}")
        self._owner = number
        self._stores = [schema.COMMON, own_store(number)]
        self.ledger = Ledger(self._stores)
        self._draft: Rows = {}
        self._next_id = 1
        self._is_prepared = False

    def operations(self) -> Operations:
        return {
            "write: commit": (self.commit, 10),
            "write: two-phase commit": (self.commit_in_two_phases, 3),
            "write: roll back": (self.roll_back, 2),
            "write: compact": (self.compact, 1),
            "write: audit the ledger": (self.audit, 1),
        }

    def commit(self) -> None:
        self._write()
        self.ledger.in_doubt = self._draft
        try:
            self.run("COMMIT")
        except psycopg.Error:
            if not self.connection.closed:
                self.ledger.in_doubt = None
            raise
        self.ledger.acknowledge()

    def commit_in_two_phases(self) -> None:
        self._write()
        self.ledger.in_doubt = self._draft
        self.run(f"PREPARE TRANSACTION '{self.name}'")
        self._is_prepared = True
        self.scene.is_over.wait(self.random.uniform(0, 0.1))
        self._commit_prepared()

    def roll_back(self) -> None:
        self._write()
        if self.random.random() < 0.7:
            self.run("ROLLBACK")
        else:
            self.run(f"PREPARE TRANSACTION '{self.name}'")
            self.run(f"ROLLBACK PREPARED '{self.name}'")

    def compact(self) -> None:
        with self.transaction():
            self.run(f"SELECT plcuda.gstore_compact('{self.random.choice(self._stores)}')")

    def audit(self) -> None:
        found: Rows = {}
        for store in self._stores:
            query = f"SELECT id, amount FROM {{}} WHERE owner = {self._owner} ORDER BY id"
            self.run("BEGIN; SET LOCAL plcuda.enable_pushdown = off")
            rows = self.rows(query.format(store))
            expect_equal(f"rows of {store}", rows, self.rows(query.format(schema.twin(store))))
            self.run("COMMIT")
            found[store] = dict(rows)
            expect_equal(f"distinct rows of {store}", len(found[store]), len(rows))
        self.ledger.reconcile(found)

    def repair(self) -> None:
        if self.rows(f"SELECT FROM pg_prepared_xacts WHERE gid = '{self.name}'"):
            if self.ledger.in_doubt is None:
                self.run(f"ROLLBACK PREPARED '{self.name}'")
            else:
                self._is_prepared = True
                self._commit_prepared()
        elif self._is_prepared:  # Nothing rolls it back, so it must have been committed.
            self._is_prepared = False
            self.ledger.acknowledge()
        self.audit()

    def _commit_prepared(self) -> None:
        self.run(f"COMMIT PREPARED '{self.name}'")
        self._is_prepared = False
        self.ledger.acknowledge()

    def _write(self) -> None:
        self._draft = copy_of(self.ledger.committed)
        self.begin()
        for _ in range(self.random.randint(1, 4)):
            if self.random.random() < 0.2:
                self._change_under_savepoint()
            else:
                self._change()
        if self.random.random() < 0.3:  # These see an image of rows that are not committed.
            compare = compare_call if self.random.random() < 0.5 else compare_totals
            compare(self, own_store(self._owner))

    def _change_under_savepoint(self) -> None:
        before = copy_of(self._draft)
        self.run("SAVEPOINT change")
        self._change()
        if self.random.random() < 0.6:
            self.run("ROLLBACK TO change")
            self._draft = before
        self.run("RELEASE change")

    def _change(self) -> None:
        store = self.random.choice(self._stores)
        changes = [self._insert, self._copy, self._update, self._delete, self._truncate]
        may_grow = len(self._draft[store]) < MOST_ROWS
        weights = [4 * may_grow, 2 * may_grow, 3, 2, 0.3 * (store != schema.COMMON)]
        self.random.choices(changes, weights)[0](store)

    def _new_ids(self) -> range:
        ids = range(self._next_id, self._next_id + round(2 ** self.random.uniform(0, 11)))
        self._next_id = ids.stop
        return ids

    def _some_rows(self, store: str) -> tuple[str, list[int]]:
        divisor = self.random.choice([2, 3, 7, 50, 1000])
        rest = self.random.randrange(divisor)
        ids = [each for each in self._draft[store] if each % divisor == rest]
        return f"owner = {self._owner} AND id % {divisor} = {rest}", ids

    def _on_both(self, store: str, statement: str, rows: int) -> None:
        for table in (store, schema.twin(store)):
            expect_equal("rows changed", self.run(statement.format(table)).rowcount, rows)

    def _insert(self, store: str) -> None:
        ids, salt = self._new_ids(), self.random.randrange(1, 1000)
        amount = f"nullif(i * {salt} % 1009, 0)"
        statement = f"""INSERT INTO {{}} SELECT {self._owner}, i, {amount},
                        {schema.NOTE.format(amount)}
                        FROM generate_series({ids[0]}::bigint, {ids[-1]}) AS i"""
        self._on_both(store, statement, len(ids))
        self._draft[store].update({each: each * salt % 1009 or None for each in ids})

    def _copy(self, store: str) -> None:
        amounts = {each: self.random.randrange(1000) for each in self._new_ids()}
        text = "".join(f"{self._owner}\t{each}\t{n}\tcopy {n}\n" for each, n in amounts.items())
        for table in (store, schema.twin(store)):
            self.last_statement = f"COPY {table} FROM STDIN"
            with self.connection.cursor().copy(self.last_statement) as copy:
                copy.write(text)
        self._draft[store].update(amounts)

    def _update(self, store: str) -> None:
        (condition, ids), step = self._some_rows(store), self.random.randrange(1, 100)
        changes = f"amount = coalesce(amount, 0) + {step}, note = {schema.NOTE.format('amount')}"
        self._on_both(store, f"UPDATE {{}} SET {changes} WHERE {condition}", len(ids))
        amounts = self._draft[store]
        amounts.update({each: (amounts[each] or 0) + step for each in ids})

    def _delete(self, store: str) -> None:
        condition, ids = self._some_rows(store)
        self._on_both(store, f"DELETE FROM {{}} WHERE {condition}", len(ids))
        for each in ids:
            del self._draft[store][each]

    def _truncate(self, store: str) -> None:
        self.run(f"TRUNCATE {schema.twin(store)}, {store}")  # In the order of readers' locks.
        self._draft[store].clear()
