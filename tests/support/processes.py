"""Looks at running processes."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def wait_for(condition: Callable[[], T], seconds: float = 20, pause: float = 0.02) -> T:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(pause)
    return result


def stat_fields(pid: int) -> list[str]:
    """The name, then the fields of /proc/PID/stat from the state on. Empty if it has gone."""
    try:
        text = Path(f"/proc/{pid}/stat").read_text(errors="replace")
    except OSError:
        return []
    return [text[text.index("(") + 1 : text.rindex(")")], *text[text.rindex(")") + 1 :].split()]


def state_of(pid: int) -> str:
    fields = stat_fields(pid)
    return "gone" if not fields or fields[1] == "Z" else fields[1]


def family(root: int) -> dict[int, str]:
    """A process and its descendants, with their names."""
    everyone = {int(p.name): stat_fields(int(p.name)) for p in Path("/proc").glob("[0-9]*")}
    found = [root]
    for parent in found:
        found += [pid for pid, fields in everyone.items() if fields and int(fields[2]) == parent]
    return {pid: everyone[pid][0] for pid in found if everyone.get(pid)}


def helper(root: int, name: str) -> int:
    return wait_for(lambda: [pid for pid, its in family(root).items() if its == name])[0]
