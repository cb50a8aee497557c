"""A real GPU is rare, so the parts of tests/hardware/ that can run without one do."""

import json
import subprocess

import pytest

from tests.support.fake_driver import MIB, uuid_of
from tests.support.machine import python
from tests.support.paths import ROOT


@pytest.mark.optimised
def test_the_survey_reads_the_fake(machine, driver):
    driver.set(processes=[(77, 100)])
    machine.variables["PYTHONPATH"] = str(ROOT / "tests/hardware")
    source = f"import json, nvml_survey as s; print(json.dumps(s.survey(s.Nvml('{uuid_of(0)}'), 77, 0.6)))"
    results = json.loads(subprocess.check_output(python(source), **machine.options()))
    assert results["pids_are_ours"]
    assert results["memory_v1"]["used"] - results["memory_v2"]["used"] == 479 * MIB
    assert results["calls"]["GetFanSpeed"]["status"] == 3
    assert results["calls"]["GetPcieThroughput"]["microseconds"] >= 20_000
    assert results["gpm"]["sample"]["status"] == results["fields"]["138"]["status"] == 0


def test_the_comparison_with_nvidia_smi_can_pass_and_fail(machine, driver, shared, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests/hardware")
    from checks import SMI_READINGS, disagreements

    capture = (shared / "data/linux-gpus/nvidia-smi/h100-80gb-hbm3__590.48.01.txt").read_text()
    table = capture.split("# load :: query-gpu")[1].splitlines()
    row = {
        name.split(" [")[0]: value.split(" ")[0]
        for name, value in zip(table[3].split(", "), table[4].split(", "))
    }
    aliases = {"clocks.sm": "clocks.current.sm", "clocks.mem": "clocks.current.memory"}
    smi = {name: row[aliases.get(name, name)] for name in SMI_READINGS}
    assert len(disagreements(machine.status()["devices"][0]["metrics"], smi)) >= 5
    driver.set(processes=[(77, 19818)])
    assert disagreements(machine.status()["devices"][0]["metrics"], smi) == []
