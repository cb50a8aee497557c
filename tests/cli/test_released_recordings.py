"""A recording made by any release must open whole in every later one."""

import json
import shutil

import pytest

from tests.support.paths import ROOT

RELEASED = sorted((ROOT / "tests/recordings").glob("*.pftrace"))


@pytest.mark.parametrize("recording", RELEASED, ids=lambda path: path.stem)
def test_it_opens_whole(machine, recording):
    shutil.copy(recording, machine.folder)
    verdict = json.loads(machine.call("report", "--json", recording.name).stdout)
    assert (verdict["complete"], verdict["exit_code"], verdict["notes"]) == (True, 1, [])
    assert (verdict["failure"]["cause"], verdict["failure"]["device_index"]) == ("other_process", 1)
    assert [f["kind"] for f in verdict["findings"]] == ["thermal_throttling", "shared_gpu"]
    assert verdict["devices"][0]["peak_memory_bytes"] == 20000 << 20
    assert (verdict["steps"]["count"], verdict["scopes"][0]["count"]) == (300, 6000)
    steps = machine.call("export", "--steps", recording.name)
    assert (steps.returncode, len(steps.stdout.splitlines())) == (0, 301)
    assert machine.call("export", recording.name).stdout.count(b",rank 0,loss,") == 300
