"""The files of deploy/. Only the alert rules can be run here; the rest are checked statically."""

import configparser
import json
import shlex
import subprocess

import pytest
import yaml

from tests.support.paths import ROOT
from tests.support.serve import PROMTOOL

DEPLOY = ROOT / "deploy"
GPU = 'gpu="0",instance="n1"'


@pytest.mark.parametrize(
    ("alert", "minute", "healthy", "faulty"),
    [
        ("GpuLost", 5, {f'gpuwhy_device_state{{{GPU},state="ok"}}': "1x9"}, {f'gpuwhy_device_state{{{GPU},state="lost"}}': "1x9"}),
        ("GpuDriverDown", 8, {"gpuwhy_driver_up": "1 1 1 1 1 1 0 0 0"}, {"gpuwhy_driver_up": "0x9"}),
        ("GpuXid", 2, {'gpuwhy_xid_age_seconds{code="13"}': "0+60x9", 'gpuwhy_xid_age_seconds{code="79"}': "9000+60x9"},
         {'gpuwhy_xid_age_seconds{code="79"}': "_ 5 65"}),
        ("GpuThrottled", 20, {'gpuwhy_clock_throttled{reason="power_cap"}': "1x30"}, {'gpuwhy_clock_throttled{reason="software_thermal"}': "1x30"}),
        ("GpuAllocatedButIdle", 70,
         {f'gpuwhy_workload_memory_bytes{{{GPU},user="a"}}': "9e9x80", f"gpuwhy_gpu_busy_ratio{{{GPU}}}": "0x30 0.9 0x50"},
         {f'gpuwhy_workload_memory_bytes{{{GPU},user="a"}}': "9e9x80", f"gpuwhy_gpu_busy_ratio{{{GPU}}}": "0x80"}),
        ("GpuSamplesStale", 5, {'gpuwhy_device_state{state="asleep"}': "1x9"}, {'gpuwhy_device_state{state="unresponsive"}': "1x9"}),
        ("GpuwhyDown", 20, {'up{instance="database"}': "0x30"}, {'up{instance="n1"}': "1 0x30", 'gpuwhy_host_info{instance="n1"}': "1 stale"}),
    ],
)  # fmt: skip
def test_an_alert_fires_for_its_fault_alone(tmp_path, alert, minute, healthy, faulty):
    def case(series, firing):
        count = f'count(ALERTS{{alertname="{alert}",alertstate="firing"}}) or vector(0)'
        return {
            "interval": "1m",
            "input_series": [{"series": name, "values": text} for name, text in series.items()],
            "promql_expr_test": [
                {
                    "expr": count,
                    "eval_time": f"{minute}m",
                    "exp_samples": [{"labels": "{}", "value": firing}],
                }
            ],
        }

    tests = {
        "rule_files": [str(DEPLOY / "prometheus/alerts.yml")],
        "tests": [case(healthy, 0), case(faulty, 1)],
    }
    (tmp_path / "tests.yml").write_text(json.dumps(tests))
    assert subprocess.run([PROMTOOL, "test", "rules", tmp_path / "tests.yml"]).returncode == 0


def test_the_unit_and_the_daemonset_use_options_that_exist(machine):
    unit = configparser.ConfigParser()
    unit.read(DEPLOY / "gpuwhy.service")
    assert shlex.split(unit["Service"]["ExecStart"])[1:] == ["serve"]
    pod = yaml.safe_load((DEPLOY / "kubernetes/daemonset.yaml").read_text())["spec"]["template"][
        "spec"
    ]
    listen, address, *others = pod["containers"][0]["args"]
    assert (listen, address) == (
        "--listen",
        f":{pod['containers'][0]['ports'][0]['containerPort']}",
    )
    machine.serve(*others).expect("gpuwhy_host_info", [1], hostname="$(NODE_NAME)")


def test_the_slurm_example_is_valid_bash():
    assert subprocess.run(["bash", "-n", DEPLOY / "slurm/train.sbatch"]).returncode == 0
