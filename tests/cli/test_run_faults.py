"""Our troubles cost one warning, never the job."""

import os
import resource
import signal

import pytest

from tests.support.machine import kill_all, python
from tests.support.processes import family, helper, state_of, wait_for


def finish_unharmed(job):
    """Returns the warnings."""
    job.do("print('x' * 5_000_000); exit(5)")
    stderr = job.finish()
    assert (job.process.returncode, len(job.stdout)) == (5, 5_000_001)
    return [line for line in stderr.splitlines() if "warning" in line]


def test_an_unwritable_folder(machine):
    (machine.folder / "file").write_text("")
    (warning,) = finish_unharmed(machine.start_job("-o", "file/runs"))
    assert "file/runs" in warning


def test_a_disk_that_is_full(machine, container):
    script = 'mount -t tmpfs -o size=4k none full && head -c 4096 /dev/zero >full/x && exec "$@"'
    (machine.folder / "full").mkdir()
    job = machine.start_job("-o", "full", wrapper=[*container, "sh", "-c", script, "sh"])
    (warning,) = finish_unharmed(job)
    assert "No space left" in warning


@pytest.mark.optimised
def test_a_disk_that_fills_keeps_what_was_written(machine, driver):
    driver.set(noisy=True)
    job = machine.start_job(
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (12000, 12000))
    )
    assert b"warning: cannot write the recording" in job.process.stderr.readline()
    assert finish_unharmed(job) == []
    report = machine.report()
    assert not report["complete"]
    assert report["duration_seconds"] > 0


def test_output_that_cannot_be_written_is_counted_and_kills_nobody(machine):
    with open("/dev/full", "wb") as full:
        done = machine.run("sh", "-c", "echo 12345; sleep 0.2; echo 678; exit 3", stdout=full)
    assert done.returncode == 3
    assert b"10 bytes of the job's output could not be written: No space left" in done.stderr


@pytest.mark.parametrize(
    "fault", [{"hang": "nvmlInit"}, {"hang": "PowerUsage"}, {"crash": "PowerUsage"}]
)
def test_a_driver_that_hangs_or_crashes(machine, driver, fault):
    driver.set(**fault)
    job = machine.start_job()
    job.record_for(1.2)
    everyone = family(job.process.pid)
    assert len(finish_unharmed(job)) == 1
    assert machine.verdict()["complete"]
    wait_for(lambda: all(state_of(pid) == "gone" for pid in everyone))


@pytest.mark.threaded
@pytest.mark.parametrize(
    ("name", "sent", "warnings"),
    [
        ("gpuwhy-recorder", signal.SIGKILL, 1),
        ("gpuwhy-recorder", signal.SIGSTOP, 1),
        ("gpuwhy-probe", signal.SIGSTOP, 1),
        ("signal-witness", signal.SIGKILL, 0),
    ],
)
def test_a_helper_that_dies_or_freezes(machine, name, sent, warnings):
    job = machine.start_job()
    job.record_for(0.2)
    everyone = family(job.process.pid)
    os.kill(helper(job.process.pid, name), sent)
    assert len(finish_unharmed(job)) == warnings
    kill_all(everyone)
    assert machine.report()["duration_seconds"] >= 0.2


def test_a_dead_probe_is_replaced(machine, driver):
    job = machine.start_job()
    job.record_for(0.2)
    os.kill(helper(job.process.pid, "gpuwhy-probe"), signal.SIGKILL)
    driver.set(processes=[(job.pid, 100)])
    assert wait_for(lambda: machine.report()["devices"])[0]["busy_percent"] in (100, None)
    assert len(finish_unharmed(job)) <= 1


def test_signals_are_forwarded_without_the_witness(machine):
    job = machine.start_job()
    os.kill(helper(job.process.pid, "signal-witness"), signal.SIGKILL)
    job.process.terminate()
    assert job.process.wait(20) == -signal.SIGTERM


@pytest.mark.optimised
@pytest.mark.parametrize("arguments", [["status"], ["run", "--", "true"]])
def test_no_zombie_is_left_to_a_container_that_reaps_none(machine, container, arguments):
    source = "import glob, subprocess, sys; subprocess.run(sys.argv[1:]); sys.exit(len(glob.glob('/proc/[0-9]*')) - 1)"
    # On a crowded machine a helper may miss its moment.
    wait_for(lambda: machine.call(*arguments, wrapper=container + python(source)).returncode == 0)
