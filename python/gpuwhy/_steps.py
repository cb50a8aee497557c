"""One step for each item of an iterable."""

from __future__ import annotations

from . import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any, TypeVar

    T = TypeVar("T")
    Source = TypeVar("Source", bound=Iterable[Any])


# Those of the profiles being taken. Each hears True as a batch arrives, and False as a loop ends.
listeners: list[Callable[[bool], None]] = []


def steps(iterable: Source) -> Source:
    """Marks a step for each item, and times the wait for it as input.

    The result has the iterable's length and attributes, and can be iterated as often as it can.
    """
    wrap: Any = _mark_each if hasattr(iterable, "__next__") else _Steps
    if hasattr(iterable, "__len__"):
        wrap = _SizedSteps
    stand_in: Source = wrap(iterable)
    return stand_in


def _mark_each(iterable: Iterable[T]) -> Iterator[T]:
    waiting = _core.scope(_core.INPUT)
    iterator = None
    while True:
        _core.step()
        try:
            with waiting:
                if iterator is None:
                    iterator = iter(iterable)
                item = next(iterator)
        except BaseException as error:
            _core.cancel_step()
            for listener in listeners:
                listener(False)
            if isinstance(error, StopIteration):
                return
            raise
        # Holding the batch here would keep its memory after the loop's body has let it go.
        holder = [item]
        del item
        for listener in listeners:
            listener(True)
        try:
            yield holder.pop()
        except GeneratorExit:
            _core.end_step()
            for listener in listeners:
                listener(False)
            raise


class _Steps:
    def __init__(self, iterable: Any) -> None:
        self._iterable = iterable

    def __iter__(self) -> Iterator[Any]:
        return _mark_each(self._iterable)

    def __getattr__(self, name: str) -> Any:
        # Pickling and copying ask before there is an iterable.
        return getattr(object.__getattribute__(self, "_iterable"), name)


class _SizedSteps(_Steps):
    def __len__(self) -> int:
        return len(self._iterable)
