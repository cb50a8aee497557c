"""`explain` beside grep."""

from collections.abc import Iterator
from pathlib import Path

from bench.measure import Figure, median_seconds, peak_mib
from bench.recording import write_training_log
from tests.support.paths import GPUWHY, ROOT

ERROR = (ROOT / "tests/logs/whole/torch22_tqdm.log").read_bytes()

# Logs in which every line must be unwrapped and read.
WORST_CASES = {
    "tracebacks": ERROR,
    "caught errors": b"caught CUDA error: out of memory, retrying\nstep 1 loss 2\n",
    "one line of errors": b"RuntimeError: CUDA error: out of memory ",
}


def scan(folder: Path) -> Iterator[Figure]:
    log = folder / "log"
    write_training_log(log, 1000)
    with log.open("ab") as end:
        end.write(ERROR)
    # Into /dev/null, grep would stop at the first match.
    ours, grep = median_seconds(
        [f"{GPUWHY} explain {log}", f"grep -c 'out of memory' {log} | cat"], runs=5
    )
    yield Figure("1 GB of training log", 1000 / ours, "MB/s", at_least=500)
    yield Figure(f"share of the speed of grep -c ({1000 / grep:.0f} MB/s)", grep / ours, "x")
    yield Figure("its peak memory", peak_mib([GPUWHY, "explain", log]), "MiB", at_most=32)

    for name, unit in WORST_CASES.items():
        times = []
        for megabytes in (2, 20):
            log.write_bytes(unit * (megabytes * 10**6 // len(unit)))
            times += median_seconds([f"{GPUWHY} explain {log}"], runs=3)
        what = f"nothing but {name} ({20 / times[1]:.0f} MB/s), ten times the size"
        yield Figure(what, times[1] / times[0], "x time", at_most=12)
