"""`gpuwhy pick`, `run --gpus` and the library's `select`, on the simulated driver."""

import os
import subprocess

import pytest

from tests.support.machine import python
from tests.support.paths import BUILD, GPUWHY

SHOW_AND_WAIT = ["sh", "-c", "echo $CUDA_VISIBLE_DEVICES; cat"]


@pytest.fixture(autouse=True)
def four_gpus(driver):
    driver.set(gpus=4, serial=os.getpid())  # locks are the whole machine's


def numbers(value):
    return [int(uuid[4:12], 16) - 0xFA4E0000 for uuid in value.decode().split(",")]


def picked(machine, *arguments):
    done = machine.call("pick", *arguments)
    assert done.returncode == 0, done.stderr
    return numbers(done.stdout)


def refusal(machine, *arguments):
    done = machine.call("pick", *arguments)
    assert (done.returncode, done.stdout) == (1, b"")
    return done.stderr.decode()


@pytest.mark.parametrize(
    ("state", "why"),
    [
        ({"processes": [(1, 500)]}, "pid 1"),
        ({"unlisted_mib": 9000}, "is in use"),
        ({"lost": True}, "it is lost"),
        ({"ecc_uncorrected": 2}, "uncorrected memory errors"),
        ({"rows_pending": 1}, "waits for a reset"),
        ({"reasons": 0x40}, "heat"),
    ],
)
def test_a_busy_or_sick_gpu_is_passed_over(machine, driver, state, why):
    driver.set(0, **state)
    assert picked(machine, "-n", "3") == [1, 2, 3]
    message = refusal(machine, "-n", "4")
    assert "4 GPUs wanted, but 3 free and healthy (GPU 0: " in message
    assert why in message


def test_a_desktop_does_not_take_a_gpu_but_the_emptiest_comes_first(machine, driver):
    driver.set(0, graphics=[(1, 2000)], unlisted_mib=2000, busy=5)
    assert picked(machine, "-n", "4") == [1, 2, 3, 0]


def test_min_free_shares_a_gpu_that_has_room(machine, driver):
    for gpu, mib in enumerate((70_000, 50_000, 30_000, 79_000)):
        driver.set(gpu, processes=[(1, mib)])
    assert picked(machine, "--min-free", "20GiB", "-n", "2") == [2, 1]
    assert "only" in refusal(machine, "--min-free", "60 GB")
    assert machine.call("pick", "--min-free", "20").returncode == 2


def test_it_stays_within_the_visible_devices(machine, driver):
    machine.variables["CUDA_VISIBLE_DEVICES"] = "3,1"
    driver.set(3, processes=[(1, 500)])
    assert picked(machine) == [1]
    assert "2 visible under CUDA_VISIBLE_DEVICES='3,1'" in refusal(machine, "-n", "3", "--wait")
    driver.set(0, name="Tesla T4")
    assert "CUDA_DEVICE_ORDER" in refusal(machine)


def test_a_mig_instance_is_picked_by_its_own_uuid(machine, driver):
    driver.set(gpus=1, mig=1)
    first, second, _ = machine.status()["devices"][0]["mig_instances"]
    driver.set(processes=[(1, 500, 0, first["gpu_instance"])])
    assert machine.call("pick").stdout.decode() == second["uuid"] + "\n"


def test_wait_returns_when_a_gpu_is_freed(machine, driver):
    driver.set(processes=[(1, 500)])
    waiting = machine.spawn([GPUWHY, "pick", "--wait"])
    assert b"waiting" in waiting.stderr.readline()
    driver.set(2, processes=[])
    assert numbers(waiting.communicate(timeout=20)[0]) == [2]


def test_jobs_started_together_get_different_gpus_for_as_long_as_they_live(machine):
    command = [GPUWHY, "run", "--gpus", "2", "--", *SHOW_AND_WAIT]
    jobs = [machine.spawn(command) for _ in range(2)]
    held = [numbers(job.stdout.readline()) for job in jobs]
    assert sorted(held[0] + held[1]) == [0, 1, 2, 3]
    assert "another gpuwhy run holds it" in refusal(machine)
    refused = machine.call("run", "--gpus", "1", "--", "touch", "ran")
    assert (refused.returncode, (machine.folder / "ran").exists()) == (1, False)

    third = machine.spawn([GPUWHY, "run", "--gpus", "2", "--wait", *SHOW_AND_WAIT])
    assert b"waiting" in third.stderr.readline()
    jobs[0].communicate(timeout=20)
    assert numbers(third.stdout.readline()) == held[0]
    for job in (jobs[1], third):
        job.communicate(timeout=20)


@pytest.mark.optimised
def test_select_in_python(machine, driver):
    source = """
import gpuwhy
for wanted in (["cuda:1", "cuda", "cpu"], "auto", ["cuda:2", "cpu"], ["rocm", "mps", "cuda:0"]):
    print(gpuwhy.select(wanted))
gpuwhy.subscribe_to_errors(print)
for wanted, error in ((["cuda:9", "xpu"], gpuwhy.DeviceUnavailable), (["cpu", "gpu"], ValueError)):
    try: gpuwhy.select(wanted)
    except error: print("raised")
"""
    driver.set(0, processes=[(1, 500)])
    driver.set(1, lost=True)
    output = subprocess.check_output(python(source), text=True, **machine.options())
    unavailable = "Device cuda:9 is unavailable during select"
    assert output.splitlines() == ["cuda:2"] * 3 + ["cuda:0", unavailable, "raised", "raised"]


def test_select_in_cpp(machine):
    machine.variables["CUDA_VISIBLE_DEVICES"] = "2"
    assert subprocess.check_output(BUILD / "tests/selecting", **machine.options()) == (
        b"cuda:0 cuda:0 cpu cuda:1\n"
    )
