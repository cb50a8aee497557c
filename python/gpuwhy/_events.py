"""What subscribers receive."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class GpuEvent:
    time: float  # as time.time()
    index: int  # the driver's, not a framework's ordinal
    uuid: str


@dataclass(frozen=True)
class MemoryEvent(GpuEvent):
    used_bytes: int
    free_bytes: int
    total_bytes: int
    used_share: float


@dataclass(frozen=True)
class UtilizationEvent(GpuEvent):
    gpu_busy_percent: float
    memory_busy_percent: float | None


@dataclass(frozen=True)
class TemperatureEvent(GpuEvent):
    celsius: float


@dataclass(frozen=True)
class PowerEvent(GpuEvent):
    watts: float
    limit_watts: float | None


@dataclass(frozen=True)
class XidEvent(GpuEvent):
    code: int
    count: int
    meaning: str


@dataclass(frozen=True)
class DeviceLostEvent(GpuEvent):
    state: str
    problem: str


class _Thread(threading.local):
    in_callback = False


this_thread = _Thread()


class Subscription:
    """Events arrive until `unsubscribe`, or the end of a `with` block on this."""

    def __init__(self, callback: Callable[[Any], object], on_cancel: Callable[[], object]) -> None:
        self._callback: Callable[[Any], object] | None = callback
        self._on_cancel = on_cancel
        self._idle = threading.Condition()
        self._calls_in_progress = 0
        self._has_raised = False

    def unsubscribe(self) -> None:
        """No call starts after this. It waits for one in progress, unless it comes from a callback."""
        with self._idle:
            self._callback = None
            self._on_cancel()
            if not this_thread.in_callback:
                self._idle.wait_for(lambda: self._calls_in_progress == 0)

    def __enter__(self) -> Subscription:
        return self

    def __exit__(self, *_: object) -> None:
        self.unsubscribe()

    def _deliver(self, event: object) -> None:
        with self._idle:
            callback = self._callback
            if callback is None:
                return
            self._calls_in_progress += 1
        this_thread.in_callback = True
        try:
            callback(event)
        except Exception:
            if not self._has_raised:
                logging.getLogger("gpuwhy").exception("a subscriber raised; this is logged once")
            self._has_raised = True
        finally:
            this_thread.in_callback = False
            with self._idle:
                self._calls_in_progress -= 1
                self._idle.notify_all()
