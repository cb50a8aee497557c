"""`top` beside nvitop, and nvtop where it is installed."""

import shutil
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from bench.measure import PEERS, Figure, cpu_seconds, eight_busy_gpus, memory_mib
from tests.support.paths import GPUWHY
from tests.support.processes import family
from tests.support.terminal import Terminal


def watch(command: list[str], env: dict[str, str]) -> tuple[Terminal, float]:
    """Also gives the seconds until a GPU's name is on the screen."""
    start = time.perf_counter()
    terminal = Terminal(
        command, 50, 160, env={**env, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}
    )
    terminal.expect(b"H100")
    return terminal, time.perf_counter() - start


def keep_reading(terminal: Terminal) -> None:
    with suppress(OSError), open(terminal.master, "rb", buffering=0) as screen:
        while screen.read(65536):
            pass


def cost(folder: Path) -> Iterator[Figure]:
    env = eight_busy_gpus(folder)
    commands = {"top": [GPUWHY, "top"], "nvitop": [str(PEERS / "nvitop"), "--monitor"]}
    if nvtop := shutil.which("nvtop"):
        commands["nvtop"] = [nvtop]
    for name, command in commands.items():
        times = []
        for _ in range(7):
            terminal, seconds = watch(command, env)
            terminal.process.kill()
            times.append(seconds)
        most = 100 if name == "top" else None
        yield Figure(f"{name}: first frame with GPUs", 1000 * statistics.median(times), "ms", most)

    terminals = {name: watch(command, env)[0] for name, command in commands.items()}
    for terminal in terminals.values():
        threading.Thread(target=keep_reading, args=[terminal], daemon=True).start()
    time.sleep(5)
    pids = {name: list(family(one.process.pid)) for name, one in terminals.items()}
    before = {name: cpu_seconds(own) for name, own in pids.items()}
    time.sleep(90)
    cpu = {name: (cpu_seconds(own) - before[name]) / 0.9 for name, own in pids.items()}
    for name, own in pids.items():
        is_ours = name == "top"
        yield Figure(f"{name}: CPU", cpu[name], "% of core", 0.5 if is_ours else None)
        yield Figure(f"{name}: RSS", memory_mib(own, "Rss"), "MiB", 20 if is_ours else None)
        terminals[name].process.kill()
    yield Figure("share of nvitop's CPU", cpu["top"] / cpu["nvitop"], "x", at_most=0.25)
