"""A client's own record of its commits, which shows a loss from a store and its twin both."""

from tools.soak.report import Failure

# For each store, the amount in each row, by its id.
Rows = dict[str, dict[int, int | None]]


def copy_of(rows: Rows) -> Rows:
    return {store: dict(amounts) for store, amounts in rows.items()}


class Ledger:
    def __init__(self, stores: list[str]) -> None:
        self.committed: Rows = {store: {} for store in stores}
        self.in_doubt: Rows | None = None  # The rows if a commit with no answer has happened.

    def acknowledge(self) -> None:
        assert self.in_doubt is not None
        self.committed, self.in_doubt = self.in_doubt, None

    def reconcile(self, found: Rows) -> None:
        if found == self.in_doubt:
            self.acknowledge()
        self.in_doubt = None
        for store, amounts in self.committed.items():
            lost = amounts.items() - found[store].items()
            extra = found[store].items() - amounts.items()
            if lost or extra:
                raise Failure(
                    f"{store} lacks {len(lost)} committed rows, such as {list(lost)[:3]}, and has "
                    f"{len(extra)} that were not committed, such as {list(extra)[:3]}"
                )
