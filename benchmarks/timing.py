"""What a command or a call costs."""

import subprocess
from time import process_time
from typing import NamedTuple


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.cpu:.2f} CPU s, {self.wall:.2f} s, {self.megabytes:.0f} MB"


def timed_command(*words: object) -> Cost:
    """By GNU time, since a child of this process would start with our own peak memory."""
    command = ["/usr/bin/time", "-f", "%U %S %e %M", *map(str, words)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise SystemExit(result.stderr)
    user, system, wall, kilobytes = map(float, result.stderr.split()[-4:])
    return Cost(user + system, wall, kilobytes * 1024 / 1e6)


def best_seconds(call, repeats: int = 3) -> float:
    """The least CPU time of some calls."""
    seconds = []
    for _ in range(repeats):
        started = process_time()
        call()
        seconds.append(process_time() - started)
    return min(seconds)


def in_turns(*calls, repeats: int = 3) -> list[float]:
    """Each call's least CPU time. A busy spell of the machine then falls on all alike."""
    rounds = [[best_seconds(call, 1) for call in calls] for _ in range(repeats)]
    return [min(seconds) for seconds in zip(*rounds, strict=True)]
