"""Why did this GPU job die or crawl? Scopes, steps, a sampler, and explanations of errors."""

from ._core import INPUT, Device, NoGpu, metric, scope, step
from ._core import VERSION as __version__
from ._recording import record
from ._steps import steps

# Importing `typing` would cost more than all the rest, and so would these modules.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._errors import (
        DeviceError,
        DeviceMismatch,
        DeviceUnavailable,
        OutOfMemory,
        subscribe_to_errors,
    )
    from ._events import (
        DeviceLostEvent,
        GpuEvent,
        MemoryEvent,
        PowerEvent,
        Subscription,
        TemperatureEvent,
        UtilizationEvent,
        XidEvent,
    )
    from ._explain import Diagnosis, explain
    from ._load import Run, load
    from ._profile import profile
    from ._sampler import GpuInfo, ProcessInfo, Sample, Sampler, SamplerStats, devices, select
else:

    def __getattr__(name: str) -> object:
        if name in __all__:
            from importlib import import_module

            for module in ("._events", "._errors", "._sampler", "._explain", "._load", "._profile"):
                if found := getattr(import_module(module, __name__), name, None):
                    return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "INPUT",
    "Device",
    "DeviceError",
    "DeviceLostEvent",
    "DeviceMismatch",
    "DeviceUnavailable",
    "Diagnosis",
    "GpuEvent",
    "GpuInfo",
    "MemoryEvent",
    "NoGpu",
    "OutOfMemory",
    "PowerEvent",
    "ProcessInfo",
    "Run",
    "Sample",
    "Sampler",
    "SamplerStats",
    "Subscription",
    "TemperatureEvent",
    "UtilizationEvent",
    "XidEvent",
    "__version__",
    "devices",
    "explain",
    "load",
    "metric",
    "profile",
    "record",
    "scope",
    "select",
    "step",
    "steps",
    "subscribe_to_errors",
]
