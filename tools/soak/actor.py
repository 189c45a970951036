"""A connection that does random operations on a thread of its own, and judges their errors."""

import random
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus

from tools import processes
from tools.cluster import Cluster, Connection
from tools.soak import schema
from tools.soak.excuses import DISCONNECTED, WARNING, Fault, History
from tools.soak.report import Failure, Report

MEAN_PAUSE_SECONDS = 0.02

# Each has a name and a weight.
Operations = dict[str, tuple[Callable[[], None], float]]


@dataclass
class Scene:
    """What the actors and the faults share."""

    cluster: Cluster
    seed: int
    stores: list[str]
    report: Report = field(default_factory=Report)
    history: History = field(default_factory=History)
    is_over: threading.Event = field(default_factory=threading.Event)

    def random_for(self, name: str) -> random.Random:
        return random.Random(f"{self.seed}/{name}")


class Actor:
    mean_pause = MEAN_PAUSE_SECONDS

    def __init__(self, scene: Scene, name: str) -> None:
        self.scene = scene
        self.name = name
        self.random = scene.random_for(name)
        self.backend: int | None = None
        self.successes = 0
        self.activity: tuple[str, float] | None = None  # What it is doing, and since when.
        self.last_statement = ""
        self._connection: Connection | None = None
        self._warnings: list[str] = []
        self._own_faults: ExitStack | None = None
        self._needs_repair = False
        self._last_contact = 0.0

    def operations(self) -> Operations:
        raise NotImplementedError

    def repair(self) -> None:
        """Clears up after an operation that a fault has cut short."""

    def act_until_over(self) -> None:
        operations = self.operations()
        weights = [weight for _, weight in operations.values()]
        while not self.scene.is_over.is_set() and not self.scene.report.failures:
            (name,) = self.random.choices(list(operations), weights)
            # However far this one gets, the later ones make the same choices.
            pause, next_seed = self.random.expovariate(1 / self.mean_pause), self.random.random()
            with ExitStack() as self._own_faults:
                self.successes += self.attempt(name, operations[name][0])
            self._own_faults = None
            self.random.seed(next_seed)
            self.scene.is_over.wait(pause)
        # A savepoint or a prepared transaction keeps locks past an error, and others may want them.
        if self._needs_repair:
            self.insist("clear up", lambda: None)

    def insist(self, name: str, operation: Callable[[], None]) -> None:
        """For when no more faults come, though the last may still be felt."""
        while not self.scene.report.failures and not self.attempt(name, operation):
            time.sleep(0.1)

    def do_everything_once(self) -> None:
        for name, (operation, _) in self.operations().items():
            self.insist(name, operation)

    def attempt(self, name: str, operation: Callable[[], None]) -> bool:
        start = time.monotonic()
        self.activity = (name, start)
        try:
            self._get_ready()
            operation()
            self.scene.report.count_operation(name)
            return True
        except psycopg.Error as error:
            self._needs_repair = True
            is_lost = error.sqlstate is None and self.connection.closed
            self._judge(name, DISCONNECTED if is_lost else str(error.sqlstate), str(error), start)
        except Failure as failure:
            self._fail(name, str(failure))
        except Exception:
            self._fail(name, traceback.format_exc())
        finally:
            while self._warnings:
                self._judge(name, WARNING, self._warnings.pop(), start)
            self.activity = None
        return False

    @property
    def connection(self) -> Connection:
        assert self._connection
        return self._connection

    def disconnect(self) -> None:
        if self._connection:
            self._connection.close()

    def run(self, statement: str) -> psycopg.Cursor[tuple[Any, ...]]:
        self.last_statement = statement
        start = time.monotonic()
        cursor = self.connection.execute(statement)
        self._last_contact = start
        return cursor

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self.run(query).fetchall()

    def value(self, query: str) -> Any:
        ((value,),) = self.rows(query)
        return value

    def begin(self, isolation: str = "READ COMMITTED") -> None:
        self.run(f"BEGIN ISOLATION LEVEL {isolation}")
        milliseconds = round(2 ** self.random.uniform(0, 9))
        chance = self.random.random()
        if self._own_faults is None or chance > 0.07:
            return
        fault = Fault.TIMEOUT if chance > 0.01 else Fault.IDLE_EXIT
        setting = "statement_timeout" if fault == Fault.TIMEOUT else "plcuda.idle_timeout"
        self._own_faults.enter_context(self.scene.history.injecting(fault, self.backend))
        self.scene.report.count_fault(fault)
        self.run(f"SET LOCAL {setting} = {milliseconds}")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.begin()
        yield
        self.run("COMMIT")

    @contextmanager
    def snapshot_of(self, store: str | None = None) -> Iterator[str]:
        """A transaction in which a store, by default a random one, must equal its twin."""
        store = store or self.random.choice(self.scene.stores)
        self.begin("REPEATABLE READ")
        # TRUNCATE empties a heap table for older snapshots too, so this comes before the snapshot.
        self.run(f"LOCK {schema.twin(store)} IN ACCESS SHARE MODE")
        yield store
        self.run("COMMIT")

    def _get_ready(self) -> None:
        if not self._connection or self._connection.closed:
            self._connect()
        if self.connection.info.transaction_status != TransactionStatus.IDLE:
            self.run("ROLLBACK")
        if self._needs_repair:
            self.repair()
            self._needs_repair = False

    def _connect(self) -> None:
        # Only once the old backend has gone is the fate of its transaction settled.
        if old_backend := self.backend:
            processes.wait_until(lambda: not processes.is_running(old_backend), 60)
        self.backend = None
        start = time.monotonic()
        while True:
            try:
                self._connection = self.scene.cluster.connect()
                break
            except psycopg.OperationalError as error:
                if not self.scene.history.explains(DISCONNECTED, "", None, start):
                    raise Failure(f"cannot connect: {error}") from None
                time.sleep(0.1)
        self._connection.prepare_threshold = None  # psycopg loses track of them after a cancel.
        self._connection.add_notice_handler(self._hear)
        self.backend = self._connection.info.backend_pid

    def _hear(self, notice: psycopg.errors.Diagnostic) -> None:
        if notice.severity_nonlocalized == "WARNING":
            self._warnings.append(f"{notice.message_primary}\n{notice.message_detail or ''}")

    def _judge(self, name: str, state: str, message: str, start: float) -> None:
        # A backend can end between two operations, however long the pause is.
        if state in (DISCONNECTED, "57P01", "57P02") or "because of crash" in message:
            start = min(start, self._last_contact)
        if self.scene.history.explains(state, message, self.backend, start):
            self.scene.report.count_operation(name, state)
        else:
            self._fail(name, f"no fault explains {state}: {message}")

    def _fail(self, name: str, text: str) -> None:
        if self.scene.report.failures:
            return  # The trial is being broken off, which causes errors of its own.
        self.scene.report.fail(
            f"{self.name} (backend {self.backend}), in {name}: {text}\n"
            f"  Its last statement: {self.last_statement:.400}"
        )
