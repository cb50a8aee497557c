import os
import signal
import subprocess

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support import perfetto  # noqa: E402
from tests.support.machine import Machine  # noqa: E402
from tests.support.paths import SHARED  # noqa: E402
from tests.support.tmux import Tmux  # noqa: E402
from tests.support.traces import Traces  # noqa: E402


def pytest_configure():
    # A shell's & and nohup leave these ignored, and the jobs under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGQUIT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    yield machine
    machine.clean_up()
    # Whatever a test did to gpuwhy, each recording that it left must open cleanly in Perfetto.
    for recording in sorted(tmp_path.glob("gpuwhy-runs/*/recording.pftrace"))[:2]:
        starts = "select count(*) n from slice where name = 'job started'"
        assert perfetto.query(recording, starts) == [[{"n": 1}]]


@pytest.fixture
def driver(machine):
    return machine.driver


@pytest.fixture
def tmux(machine):
    session = Tmux(machine.options())
    yield session
    session.close()


@pytest.fixture
def traces(machine):
    return Traces(machine)


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        assert not os.environ.get("CI"), "CI must have ../shared"
        pytest.skip("../shared is absent")
    return SHARED


@pytest.fixture
def container():
    """A command prefix that starts a program in new PID and mount namespaces."""
    wrapper = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*wrapper, "true"]).returncode != 0:
        pytest.skip("this machine does not allow namespaces")
    return wrapper
