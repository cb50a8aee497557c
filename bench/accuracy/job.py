"""The job that `gpuwhy run` is given: python -m bench.accuracy.job SCENARIO."""

import sys

from bench.accuracy import real, simulated  # noqa: F401
from bench.accuracy.scenario import SCENARIOS

if __name__ == "__main__":
    SCENARIOS[sys.argv[1]].job()
