"""Calls of PL/CUDA functions: direct, asynchronous, and beyond each limit on memory."""

from functools import partial

import psycopg

from tools import sanitizers
from tools.soak import schema
from tools.soak.actor import Actor, Operations
from tools.soak.comparisons import compare_call, twin_digest
from tools.soak.report import Failure, expect_equal

HOST_MEMORY_LIMIT = 4 << 30  # Room for a CUDA context. Nothing touches that much.
MOST_STEPS = (
    1 << 21
)  # In all of a kernel's threads together: tens of milliseconds on either device.


class Caller(Actor):
    def operations(self) -> Operations:
        operations: Operations = {
            "call: private, store": (partial(self.call_on_store, "private"), 3),
            "call: private, array": (partial(self.call_on_array, "private"), 3),
            "call: concurrent, store": (partial(self.call_on_store, "concurrent"), 3),
            "call: concurrent, array": (partial(self.call_on_array, "concurrent"), 3),
            "call: asynchronous": (self.call_asynchronously, 3),
            "limit: memory_limit": (self.exceed_device_limit, 0.5),
            "limit: gstore_memory_limit": (self.exceed_image_limit, 0.5),
        }
        if not sanitizers.ARE_ON:  # A sanitized worker has no such limit.
            operations["limit: host_memory_limit"] = self.exceed_host_limit, 0.5
        return operations

    def repair(self) -> None:
        if self.rows("SELECT FROM plcuda.calls"):
            self.run("DISCARD ALL")

    def call_on_store(self, kind: str) -> None:
        with self.snapshot_of() as store:
            compare_call(self, store, kind)

    def call_on_array(self, kind: str) -> None:
        arguments, expected = self._array_arguments()
        with self.transaction():
            found = self.value(f"SELECT {schema.digest_function(kind)}(NULL, {arguments})")
            expect_equal("digest of an array", found, expected)

    def call_asynchronously(self) -> None:
        answers = {}
        with self.snapshot_of() as store:
            of_store = twin_digest(self, store)
            for _ in range(self.random.randint(1, 5)):
                arguments, of_array = self._array_arguments()
                submit = (
                    f"plcuda.submit('{self._any_function()}', '{store}'::reggstore, {arguments})"
                )
                answers[self.value(f"SELECT {submit}")] = of_store + of_array
        unwanted = self.random.choice(list(answers)) if self.random.random() < 0.2 else None
        is_cancelled = unwanted is not None and self.value(f"SELECT plcuda.cancel({unwanted})")
        for call in self.random.sample(list(answers), len(answers)):
            query = f"SELECT plcuda.result({call}, NULL::bigint)"
            if call == unwanted and is_cancelled:
                self._expect_error(query, "57014", "call was cancelled")
            else:
                expect_equal("result of an asynchronous call", self.value(query), answers[call])

    def exceed_device_limit(self) -> None:
        self.begin()
        self.run("SET LOCAL plcuda.memory_limit = '8MB'")
        call = f"SELECT {self._any_function()}(device_bytes => {16 << 20})"
        self._expect_error(call, "53200", "plcuda.memory_limit")
        self.run("ROLLBACK")

    def exceed_host_limit(self) -> None:
        call = f"SELECT {self._any_function()}(host_bytes => {HOST_MEMORY_LIMIT})"
        self._expect_error(call, "53200", "std::bad_alloc")

    def exceed_image_limit(self) -> None:
        """A row of its own calls for an image that nobody else can have loaded."""
        self.begin()
        self.run("SET LOCAL plcuda.gstore_memory_limit = '64kB'")
        self.run(f"INSERT INTO {schema.COMMON} VALUES ({schema.FIXED_OWNER}, 0)")
        call = f"SELECT {self._any_function()}('{schema.COMMON}')"
        self._expect_error(call, "53200", "does not fit")
        self.run("ROLLBACK")

    def _any_function(self) -> str:
        return schema.digest_function(self.random.choice(list(schema.FUNCTIONS)))

    def _array_arguments(self) -> tuple[str, int]:
        count = round(2 ** self.random.uniform(0, 15))
        rounds = self.random.randint(0, MOST_STEPS // count)
        arguments, answer = schema.series_digest(self.random.randrange(10**5), count, rounds)
        pause_ms = self.random.choice([0, 0, 5, 100])
        return f"{arguments}, {pause_ms}, {self.random.choice([0, 1 << 20, 32 << 20])}", answer

    def _expect_error(self, query: str, state: str, words: str) -> None:
        try:
            self.run(query)
        except psycopg.Error as error:
            if error.sqlstate == state and words in str(error):
                return
            raise
        raise Failure(f"no error, where {state} was due")
