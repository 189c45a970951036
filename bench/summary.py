"""The README's figures, and the file that carries them from a run to the chart."""

import enum
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path


class Work(enum.Enum):
    """In the README's order. The sizes are those that the suites use on a GPU."""

    WARM_CALL = "A call that runs one kernel"
    FIRST_CALL = "The first call in a connection"
    EIGHT_CONNECTIONS = "Eight callers of 100 µs kernels, per call"
    DOT_PRODUCT = "Dot product of two arrays of 10M real"
    DISTANCE_QUERY = "A distance formula on 100M rows"
    ONE_SEARCH = "10 nearest of 10M x 128, one query"
    MANY_SEARCHES = "10 nearest of 10M x 128, 1,000 queries"
    KMEANS = "A k-means step on 10M x 32"


@dataclass(frozen=True)
class Timing:
    name: str
    seconds: float

    @property
    def duration(self) -> str:
        """To three significant digits."""
        rounded = float(f"{self.seconds:.3g}")
        for unit, size in [("s", 1), ("ms", 1e-3)]:
            if rounded >= size:
                return f"{rounded / size:g} {unit}"
        return f"{rounded * 1e6:g} µs"


Row = tuple[Timing, Timing, Timing]  # plcuda, its peer and the floor.


@dataclass
class Summary:
    machine: str
    rows: dict[Work, Row] = field(default_factory=dict)

    @property
    def missing(self) -> list[Work]:
        return [work for work in Work if work not in self.rows]

    def in_order(self) -> list[tuple[Work, Row]]:
        return [(work, self.rows[work]) for work in Work if work in self.rows]

    def as_markdown(self) -> str:
        lines = ["| Work | plcuda | Peer | Floor |", "|---|---|---|---|"]
        for work, (ours, peer, floor) in self.in_order():
            cells = [work.value, ours.duration, f"{peer.duration} ({peer.name})", floor.duration]
            lines.append(f"| {' | '.join(cells)} |")
        return "\n".join(lines)

    def save(self, path: Path) -> None:
        rows = {work.name: list(map(asdict, row)) for work, row in self.in_order()}
        path.write_text(json.dumps({"machine": self.machine, "rows": rows}, indent=1) + "\n")

    @classmethod
    def load(cls, path: Path) -> "Summary":
        saved = json.loads(path.read_text())
        summary = cls(saved["machine"])
        for name, (ours, peer, floor) in saved["rows"].items():
            summary.rows[Work[name]] = Timing(**ours), Timing(**peer), Timing(**floor)
        return summary
