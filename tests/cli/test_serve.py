"""What `gpuwhy serve` says, on the simulated driver, and how it meets faults."""

import json
import os
import signal
import subprocess
import time

import pytest

from tests.support.fake_driver import GIB, MIB, uuid_of
from tests.support.machine import python
from tests.support.processes import family, helper, wait_for
from tests.support.serve import PROMTOOL, get


def test_readings_are_in_base_units_and_unsupported_ones_are_absent(machine, driver):
    driver.set(gpus=2)
    driver.set(1, processes=[(os.getpid(), 60000, 95)], busy=97, watts=612.5, mhz=1830)
    serve = machine.serve()
    serve.expect("gpuwhy_gpu_busy_ratio", [0.97], gpu=1, uuid=uuid_of(1))
    assert serve.values("gpuwhy_power_watts", gpu=1) == [612.5]
    assert serve.values("gpuwhy_clock_sm_hertz", gpu=1) == [1.83e9]
    assert serve.values("gpuwhy_workload_memory_bytes") == [60000 * MIB]
    assert serve.values("gpuwhy_device_up") == [1, 1]
    assert "# TYPE gpuwhy_energy_joules_total counter" in serve.text()
    assert "fan" not in serve.text()
    assert serve.values("gpuwhy_host_memory_total_bytes")[0] > GIB
    lint = subprocess.run([PROMTOOL, "check", "metrics"], input=serve.text().encode())
    assert lint.returncode == 0


def test_the_status_document_is_that_of_status_without_commands(machine, driver):
    job = machine.spawn([*python("import time; time.sleep(99)"), "private-dataset"])
    driver.set(processes=[(job.pid, 100)])
    for options, is_shown in ((), False), (["--show-commands"], True):
        serve = machine.serve("--dcgm", *options)
        serve.expect("gpuwhy_workload_processes", [1])
        text = get(serve.address, "/api/v1/status")[1]
        assert ("private-dataset" in text, "private-dataset" in serve.text()) == (is_shown, False)
    local = machine.status()
    assert json.loads(text).keys() == local.keys()
    assert json.loads(text)["devices"][0].keys() == local["devices"][0].keys()


@pytest.mark.threaded
def test_a_hung_gpu_has_no_readings_until_it_recovers(machine, driver):
    driver.set(gpus=2)
    serve = machine.serve("--dcgm")
    serve.expect("gpuwhy_device_up", [1, 1])
    driver.set(1, hang="*")
    serve.expect("gpuwhy_device_up", [1, 0])
    driver.set(0, watts=123)
    serve.expect("gpuwhy_power_watts", [123])
    assert serve.values("DCGM_FI_DEV_POWER_USAGE") == [123]
    assert serve.values("gpuwhy_device_state", uuid=uuid_of(1), state="unresponsive") == [1]
    wait_for(lambda: serve.values("gpuwhy_device_sample_age_seconds", gpu=1)[0] > 3)
    assert serve.values("gpuwhy_device_sample_age_seconds", gpu=0)[0] < 3
    assert get(serve.address, "/healthz") == (200, "ok\n")
    driver.set(1, hang="")
    serve.expect("gpuwhy_device_up", [1, 1])


def test_probes_do_not_pile_up_on_a_driver_that_never_starts(machine, driver):
    driver.set(hang="Init")
    serve = machine.serve()
    serve.expect("gpuwhy_driver_up", [0])
    seen, most = set(), 0
    while len(seen) < 3:
        probes = set(family(serve.process.pid)) - {serve.process.pid}
        seen, most = seen | probes, max(most, len(probes))
        time.sleep(0.1)
    assert most <= 3
    driver.set(hang="")
    serve.expect("gpuwhy_device_up", [1])


def test_a_driver_that_is_loaded_later_is_found(machine, driver):
    driver.set(fail="Init", error=18)
    serve = machine.serve()
    serve.expect("gpuwhy_driver_up", [0])
    driver.set(fail="")
    serve.expect("gpuwhy_device_up", [1])


def test_xids_are_counted_by_code_and_outlive_the_probe(machine, driver):
    serve = machine.serve("--dcgm")
    serve.expect("DCGM_FI_DEV_XID_ERRORS", [0])
    driver.set(xids=[31, 31, 63])
    serve.expect("gpuwhy_xid_errors_total", [2], code=31)
    serve.expect("DCGM_FI_DEV_XID_ERRORS", [63], err_code=63)
    driver.set(xids=[])
    os.kill(helper(serve.process.pid, "gpuwhy-probe"), signal.SIGKILL)
    driver.set(watts=99)
    serve.expect("gpuwhy_power_watts", [99])
    wait_for(lambda: serve.values("gpuwhy_xid_age_seconds", code=31)[0] > 1.5)
    driver.set(xids=[31])
    serve.expect("gpuwhy_xid_errors_total", [3], code=31)
    driver.set(lost=True)
    serve.expect("gpuwhy_device_state", [1], state="lost", uuid=uuid_of(0))
    assert serve.values("gpuwhy_xid_errors_total", code=63) == [1]
    assert serve.values("gpuwhy_power_watts") == []


@pytest.fixture
def owners(machine):
    """Gives a process of a made-up /proc a cgroup."""

    def add(pid, cgroup):
        folder = machine.folder / "proc" / str(pid)
        folder.mkdir(parents=True)
        (folder / "stat").write_text(f"{pid} ({'kthreadd' if pid == 2 else 'job'}) S{' 0' * 40}\n")
        (folder / "cgroup").write_text(f"0::{cgroup}\n")

    add(2, "/")  # which shows that this is the host's /proc
    return add


def test_workloads_are_named_bounded_and_end_with_their_owner(machine, driver, owners):
    container = "ab" * 32
    owners(5000, f"/kubepods/pod11111111-0000-0000-0000-{'0' * 12}/{container}")
    for pid in range(5001, 5041):
        owners(pid, f"/system.slice/slurmstepd.scope/job_{pid}/step_0")
    (machine.folder / "logs").mkdir()
    (machine.folder / f"logs/trainer-0_research_main-{container}.log").touch()
    driver.set(processes=[(5000, 900)] + [(pid, 10) for pid in range(5001, 5041)])
    serve = machine.serve("--dcgm", "--procfs", "proc", "--container-logs", "logs")
    pod = {"pod": "trainer-0", "namespace": "research", "container": "main"}
    serve.expect("gpuwhy_workload_memory_bytes", [900 * MIB], **pod)
    memory = serve.values("gpuwhy_workload_memory_bytes")
    assert (len(memory), sum(memory)) == (32, 1300 * MIB)
    assert len(serve.values("DCGM_FI_DEV_GPU_UTIL", **pod)) == 1
    driver.set(processes=[(5007, 10)])
    serve.expect("gpuwhy_workload_processes", [1])
    assert serve.values("DCGM_FI_DEV_GPU_UTIL", hpc_job=5007)
    assert "trainer-0" not in serve.text()


def test_dcgm_names_units_and_labels(machine, driver):
    driver.set(processes=[(os.getpid(), 60000, 95)], busy=97, mhz=1830, celsius=61)
    serve = machine.serve("--dcgm", "--hostname", "node-7")
    serve.expect("DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", [pytest.approx(0.63, abs=0.01)])
    ((labels, value),) = serve.series("DCGM_FI_DEV_GPU_UTIL")
    device = machine.status()["devices"][0]
    assert (value, labels) == (
        97,
        {
            "gpu": "0",
            "UUID": uuid_of(0),
            "pci_bus_id": "0000" + device["pci_address"].upper(),
            "device": "nvidia0",
            "modelName": device["name"],
            "Hostname": "node-7",
            "hostname": "node-7",
            "DCGM_FI_DRIVER_VERSION": "590.48.01",
        },
    )
    assert serve.values("DCGM_FI_DEV_SM_CLOCK") == [1830]
    assert serve.values("DCGM_FI_DEV_FB_USED") == [device["metrics"]["memory_used_bytes"] // MIB]
    (millijoules,) = serve.values("DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION")
    assert millijoules == pytest.approx(device["metrics"]["energy_joules"] * 1000, rel=0.05)
    assert "DCGM" not in machine.serve().text()


def test_dcgm_gives_each_mig_instance_its_memory(machine, driver):
    driver.set(mig=True)
    serve = machine.serve("--dcgm")
    parts = wait_for(lambda: serve.series("DCGM_FI_DEV_FB_USED"))
    assert [(labels["GPU_I_PROFILE"], labels["GPU_I_ID"]) for labels, _ in parts] == [
        ("3g.40gb", "2"),
        ("2g.20gb", "3"),
        ("1g.10gb", "9"),
    ]


def test_label_values_stay_text(machine, driver):
    driver.set(name='a"} 1\\b\udcff')
    serve = machine.serve("--hostname", 'x"\n# y')
    serve.expect("gpuwhy_device_info", [1], model='a"} 1\\b\ufffd')
    assert serve.values("gpuwhy_host_info", hostname='x"\n# y') == [1]
    assert (
        subprocess.run([PROMTOOL, "check", "metrics"], input=serve.text().encode()).returncode == 0
    )


def test_sigterm_ends_it_cleanly_even_with_a_hung_driver(machine, driver):
    driver.set(hang="*")
    serve = machine.serve()
    serve.expect("gpuwhy_driver_up", [0])
    serve.process.terminate()
    assert serve.process.wait(20) == 0
