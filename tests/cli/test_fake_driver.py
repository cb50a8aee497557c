"""The fake is only worth testing against if NVIDIA's own bindings read it as a real H100."""

import json
import re
import subprocess

import pytest

from tests.support.machine import python

pytestmark = pytest.mark.optimised

READ_WITH_PYNVML = """
import json, time
from pynvml import *
nvmlInit()
gpu = nvmlDeviceGetHandleByIndex(0)
memory = nvmlDeviceGetMemoryInfo(gpu, version=nvmlMemory_v2)
start = time.monotonic()
sent = nvmlDeviceGetPcieThroughput(gpu, NVML_PCIE_UTIL_TX_BYTES)
blocked = time.monotonic() - start
try:
    fan = nvmlDeviceGetFanSpeed(gpu)
except NVMLError_NotSupported:
    fan = "N/A"
request = c_nvmlGpmMetricsGet_t(version=NVML_GPM_METRICS_GET_VERSION, numMetrics=1)
request.sample1 = nvmlGpmSampleGet(gpu, nvmlGpmSampleAlloc())
time.sleep(0.11)
request.sample2 = nvmlGpmSampleGet(gpu, nvmlGpmSampleAlloc())
request.metrics[0].metricId = NVML_GPM_METRIC_SM_UTIL
print(json.dumps({
    "blocked": blocked,
    "sm_active": nvmlGpmMetricsGet(request).metrics[0].value,
    "processes": [[p.pid, p.usedGpuMemory >> 20] for p in nvmlDeviceGetComputeRunningProcesses(gpu)],
    "smi": {
        "Product Name": nvmlDeviceGetName(gpu),
        "Driver Version": nvmlSystemGetDriverVersion(),
        "Total": f"{memory.total >> 20} MiB",
        "Reserved": f"{memory.reserved >> 20} MiB",
        "Used": f"{memory.used >> 20} MiB",
        "Average Power Draw": f"{nvmlDeviceGetPowerUsage(gpu) / 1000:.2f} W",
        "Current Power Limit": f"{nvmlDeviceGetEnforcedPowerLimit(gpu) / 1000:.2f} W",
        "GPU Current Temp": f"{nvmlDeviceGetTemperatureV(gpu, NVML_TEMPERATURE_GPU)} C",
        "SM": f"{nvmlDeviceGetClockInfo(gpu, NVML_CLOCK_SM)} MHz",
        "GPU": f"{nvmlDeviceGetUtilizationRates(gpu).gpu} %",
        "Tx Throughput": f"{sent} KB/s",
        "Replays Since Reset": str(nvmlDeviceGetPcieReplayCounter(gpu)),
        "Fan Speed": fan,
    },
}))
"""

PROCESSES = [(11327, 2566), (11328, 1542), (11345, 15690)]


def read_with_pynvml(machine):
    return json.loads(subprocess.check_output(python(READ_WITH_PYNVML), **machine.options()))


def test_nvidias_bindings_read_the_fake(machine, driver):
    driver.set(processes=PROCESSES)
    seen = read_with_pynvml(machine)
    assert seen["processes"] == [list(process) for process in PROCESSES]
    assert seen["sm_active"] == 94.5
    assert seen["blocked"] >= 0.02


@pytest.mark.parametrize("phase", ["idle", "load"])
def test_its_figures_are_the_captured_h100s(machine, driver, shared, phase):
    capture = shared / "data/linux-gpus/nvidia-smi/h100-80gb-hbm3__590.48.01.txt"
    section = capture.read_text().split(f"# {phase} :: query (-q)")[1]
    if phase == "load":
        driver.set(processes=PROCESSES, unlisted_mib=20)
    for label, value in read_with_pynvml(machine)["smi"].items():
        assert re.search(rf"^ *{label} +: (.*)$", section, re.MULTILINE)[1] == value, label
