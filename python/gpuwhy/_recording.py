"""Recording from inside a program."""

from __future__ import annotations

import atexit
import os
import sys

from . import _core


def _share_with_children() -> None:
    """`os.environ` is a copy, which does not see what the C++ side has set."""
    if name := _core.socket_name():
        os.environ["GPUWHY_SOCKET"] = name
    else:
        os.environ.pop("GPUWHY_SOCKET", None)


def traceback_bytes(error: BaseException) -> bytes:
    import traceback

    return "".join(traceback.format_exception(error)).encode(errors="replace")


class record:
    """Records a `with` block as `gpuwhy run` would a job, and prints the verdict after it.

    Inside another recording it joins that one, and `folder` is None.
    """

    def __init__(self, parent_folder: str | os.PathLike[str] = "gpuwhy-runs") -> None:
        self._parent_folder = os.path.abspath(parent_folder)
        self.folder: str | None = None

    def __enter__(self) -> record:
        self._recording = _core.Recording(os.fsencode(self._parent_folder))
        self.folder = os.fsdecode(self._recording.folder) or None
        _share_with_children()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        exit_code = 0 if error is None else 1
        if isinstance(error, SystemExit) and isinstance(error.code or 0, int):
            exit_code = int(error.code or 0) & 0xFF
        verdict = self._recording.finish(exit_code, traceback_bytes(error) if error else b"")
        _share_with_children()
        sys.stderr.write(verdict)


def _hand_over_uncaught_error() -> None:
    if error := getattr(sys, "last_value", None):
        _core.set_error_text(traceback_bytes(error))


if os.environ.get("GPUWHY_RECORD"):
    _share_with_children()
    atexit.register(_hand_over_uncaught_error)
