"""What a trial did and found."""

import threading
from collections import Counter, defaultdict


class Failure(Exception):
    """The product has broken a promise."""


def expect_equal(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise Failure(f"{what}: found {found!r:.300}, expected {expected!r:.300}")


class Report:
    def __init__(self) -> None:
        self.failures: list[str] = []
        self.notes: list[str] = []
        self.has_failed = threading.Event()
        self._lock = threading.Lock()
        self._operations: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._faults: defaultdict[str, Counter[bool]] = defaultdict(Counter)

    def fail(self, text: str) -> None:
        self.failures.append(text)
        self.has_failed.set()

    def count_operation(self, name: str, outcome: str = "right") -> None:
        """Any other outcome is an error that a fault explains."""
        with self._lock:
            self._operations[name][outcome] += 1

    def count_fault(self, name: str, was_applied: bool = True) -> None:
        with self._lock:
            self._faults[name][was_applied] += 1

    def text(self) -> str:
        lines = [f"\n{'Operation':<28}{'Right':>8}  Errors that faults explain"]
        with self._lock:
            for name, outcomes in sorted(self._operations.items()):
                errors = [f"{what} x{n}" for what, n in sorted(outcomes.items()) if what != "right"]
                lines.append(f"{name:<28}{outcomes['right']:>8}  {', '.join(errors)}".rstrip())
            lines.append(f"\n{'Fault':<28}{'Applied':>8}  Not applied")
            for name, tries in sorted(self._faults.items()):
                lines.append(f"{name:<28}{tries[True]:>8}  {tries[False] or ''}".rstrip())
        verdict = [f"FAILED: {text}" for text in self.failures] or ["Passed."]
        return "\n".join([*lines, "", *self.notes, *verdict])
