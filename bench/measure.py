"""What the benchmarks share."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tests.support.fake_driver import FakeDriver

PEERS = Path(sys.executable).parent


@dataclass
class Figure:
    what: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    def __str__(self) -> str:
        text = f"{self.what:58} {self.value:9.2f} {self.unit:9}"
        if self.at_most is not None:
            return (
                f"{text} {'met' if self.value <= self.at_most else 'MISSED'}: <= {self.at_most:g}"
            )
        if self.at_least is not None:
            return (
                f"{text} {'met' if self.value >= self.at_least else 'MISSED'}: >= {self.at_least:g}"
            )
        return text


Benchmark = Callable[[Path], Iterator[Figure]]


def eight_busy_gpus(folder: Path) -> dict[str, str]:
    """The environment of a machine with eight noisy GPUs, each with a process."""
    driver = FakeDriver(folder)
    driver.set(gpus=8, noisy=True, no_events=True, processes=[(os.getpid(), 60000, 95)])
    return {**os.environ, **driver.environment()}


def median_seconds(
    commands: Sequence[str], runs: int, env: dict[str, str] | None = None
) -> list[float]:
    """The wall time of each shell command. They take turns, so that drift hits all alike."""
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(runs):
        for command, taken in zip(commands, times):
            start = time.perf_counter()
            subprocess.run(
                command,
                shell=True,
                env=env,
                check=True,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken) for taken in times]


def peak_mib(command: Sequence[str | Path]) -> float:
    done = subprocess.run(
        ["time", "-f", "%M", *command],
        check=True,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    return int(done.stderr.split()[-1]) / 1024


def cpu_seconds(pids: Sequence[int]) -> float:
    stats = [stat for pid in pids for stat in Path(f"/proc/{pid}/task").glob("*/schedstat")]
    return sum(int(stat.read_text().split()[0]) for stat in stats) / 1e9


def memory_mib(pids: Sequence[int], kind: str) -> float:
    """`kind` is Rss, which counts a shared page in each process, or Pss, which counts it once."""
    rollups = [Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids]
    return sum(int(text.split(f"\n{kind}:")[1].split()[0]) for text in rollups) / 1024
