"""Runs the framework's own profiler, into the run's folder."""

from __future__ import annotations

import itertools
import os
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any, Literal

from . import _core, _steps

Framework = Literal["torch", "jax"]

_numbers = itertools.count(1)


def _loaded_framework() -> Framework | None:
    """JAX jobs often load data with torch, and libraries import JAX unasked: go by what is in use."""
    if "torch" not in sys.modules:
        return "jax" if "jax" in sys.modules else None
    bridge = sys.modules.get("jax._src.xla_bridge")
    jax_is_in_use = getattr(bridge, "backends_are_initialized", lambda: False)()
    return "jax" if jax_is_in_use and not sys.modules["torch"].cuda.is_initialized() else "torch"


def _mark_steps(annotate: Callable[[int], AbstractContextManager[Any]], stack: ExitStack) -> None:
    """Marks this thread's steps as the framework does, from one batch's arrival to the next's.

    An annotation cannot be taken back, so none begins before its batch is known to exist.
    """
    numbers = itertools.count()
    thread = threading.get_ident()
    open_step = stack.enter_context(ExitStack())

    def listen(has_batch: bool) -> None:
        if threading.get_ident() == thread:
            open_step.close()
            if has_batch:
                open_step.enter_context(annotate(next(numbers)))

    _steps.listeners.append(listen)
    stack.callback(_steps.listeners.remove, listen)


def _start_torch(path: str, options: dict[str, Any], stack: ExitStack) -> str:
    import torch

    path += ".pt.trace.json"
    profiler = torch.profiler.profile(**options)
    profiler.start()
    stack.callback(profiler.export_chrome_trace, path)
    stack.callback(profiler.stop)
    if torch.cuda.is_initialized():  # or the kernels still queued would be missing
        stack.callback(torch.cuda.synchronize)
    _mark_steps(lambda number: torch.profiler.record_function(f"ProfilerStep#{number}"), stack)
    return path


def _start_jax(path: str, options: dict[str, Any], stack: ExitStack) -> str:
    import jax

    jax.profiler.start_trace(path, **options)
    stack.callback(jax.profiler.stop_trace)
    _mark_steps(lambda number: jax.profiler.StepTraceAnnotation("step", step_num=number), stack)
    return path


_STARTERS: dict[str, Callable[[str, dict[str, Any], ExitStack], str]] = {
    "torch": _start_torch,
    "jax": _start_jax,
}


def _warn(text: str) -> None:
    print(f"gpuwhy: warning: {text}", file=sys.stderr)


class profile:
    """Profiles a `with` block with torch.profiler or jax.profiler, whichever is in use.

    The trace goes to `folder`; by default to the run's, or outside a run to `gpuwhy-profiles`.
    `options` go to `torch.profiler.profile` or `jax.profiler.start_trace`. A failure of the
    profiler is a warning, and leaves `path` as None.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] | None = None,
        *,
        framework: Framework | None = None,
        **options: Any,
    ) -> None:
        if framework not in (None, *_STARTERS):
            raise ValueError(f"framework must be 'torch' or 'jax', not {framework!r}")
        self._folder, self._framework, self._options = folder, framework, options
        self._stack = ExitStack()
        self.path: str | None = None

    def __enter__(self) -> profile:
        framework = self._framework or _loaded_framework()
        if framework is None:
            _warn("nothing is profiled, since neither torch nor jax has been imported")
            return self
        folder = os.path.abspath(
            self._folder or os.fsdecode(_core.profiles_folder()) or "gpuwhy-profiles"
        )
        rank = _core.rank()
        name = f"{'' if rank is None else f'rank{rank}-'}pid{os.getpid()}-{next(_numbers)}"
        try:
            os.makedirs(folder, exist_ok=True)
            while any(entry.split(".")[0] == name for entry in os.listdir(folder)):
                name += "a"  # in a container, every run has the same PID
            self.path = _STARTERS[framework](os.path.join(folder, name), self._options, self._stack)
        except Exception as error:
            _warn(f"the {framework} profiler did not start: {error}")
        return self

    def __exit__(self, *raised: object) -> None:
        try:
            self._stack.close()
            if self.path and not os.path.exists(self.path):  # Kineto only logs a failure
                raise OSError(f"{self.path} was not written")
        except Exception as error:
            self.path = None
            _warn(f"the profile was not saved: {error}")
