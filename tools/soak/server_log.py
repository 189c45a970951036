"""Finds trouble in the server's log that no fault was meant to cause."""

import re

from tools.soak.excuses import CRASHES, Fault, History

SERVER_DEATH = re.compile(r"\(PID (\d+)\) (?:was terminated by|exited with exit code (?!1$))")
SERVICE_DEATH = re.compile(r"PL/CUDA (keeper|dispatcher) (?:was terminated by|exited with status)")
ALWAYS_WRONG = re.compile(
    r"PANIC:|TRAP:|Sanitizer|runtime error:|terminate called|plcuda-(keeper|dispatcher|agent): "
    r"|WARNING: .*(leak|still referenced|was not closed)"
)


def unexplained_lines(log: str, history: History) -> list[str]:
    killed = history.targets(CRASHES)
    kills_left = {
        "keeper": len(history.targets({Fault.KILL_KEEPER})),
        "dispatcher": len(history.targets({Fault.KILL_DISPATCHER})),
    }
    lines = []
    for line in log.splitlines():
        was_killed = "signal 9" in line
        if death := SERVER_DEATH.search(line):
            is_explained = was_killed and int(death[1]) in killed
        elif death := SERVICE_DEATH.search(line):
            kills_left[death[1]] -= was_killed
            is_explained = was_killed and kills_left[death[1]] >= 0
        else:
            is_explained = not ALWAYS_WRONG.search(line)
        if not is_explained:
            lines.append(line)
    return lines
