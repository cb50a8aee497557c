"""A scenario is the body of a job, and what its verdict should say."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Job = Callable[[], None]


@dataclass
class Scenario:
    job: Job
    # The first cause, then any other fault. Each is KIND, KIND/CAUSE, KIND@GPU or KIND#RANK.
    faults: tuple[str, ...]
    # What else is true of such a run, and so is no false alarm.
    may_add: tuple[str, ...] = ()
    ranks: int = 1
    machine: dict[str, Any] | None = None  # the simulated driver's first state; None is no driver
    in_container: bool = False

    @property
    def name(self) -> str:
        return self.job.__name__


SCENARIOS: dict[str, Scenario] = {}


def scenario(*faults: str, **settings: Any) -> Callable[[Job], Job]:
    def register(job: Job) -> Job:
        SCENARIOS[job.__name__] = Scenario(job, faults, **settings)
        return job

    return register
