"""Real profilers, on the CPU."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support import perfetto
from tests.support.machine import python
from tests.support.paths import BUILD, ROOT
from tests.support.traces import Plane, xspace

JOB = ROOT / "tests/frameworks/profiled_job.py"

READ_WITH_JAX = """
import json, sys, jax
planes = jax.profiler.ProfileData.from_file(sys.argv[1]).planes
print(json.dumps({p.name: [e.start_ns for l in p.lines for e in l.events] for p in planes}))
"""


@pytest.fixture(autouse=True)
def on_the_cpu(machine):
    machine.variables |= {"CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu"}


def output_of(machine, *command):
    return subprocess.check_output(command, text=True, **machine.options())


@pytest.mark.parametrize(("framework", "kind"), [("torch", "chrome_json"), ("jax", "xspace")])
def test_a_profile_lines_up_with_the_recording(machine, traces, framework, kind):
    done = machine.run(sys.executable, JOB, framework)
    assert done.returncode == 0, done.stderr
    assert Path(done.stdout.decode().strip()).parent == machine.run_folder() / "profiles"
    assert b"The host's largest costs are" in done.stderr
    assert [trace["format"] for trace in machine.verdict()["profiles"]["traces"]] == [kind]
    steps = machine.verdict()["profiles"]["traces"][0]["steps"]
    assert steps["count"] == 10
    assert steps["min_ns"] >= 30e6
    assert machine.report()["profiles"] == machine.verdict()["profiles"]

    merged = traces.convert(machine.run_folder(), to="all.pftrace")
    query = "select ts, ts + dur as end from slice where name = '{}' order by ts"
    marks = perfetto.query(merged, *map(query.format, ("outer", "theirs", "inner")))
    assert [len(rows) for rows in marks] == [10, 10, 10]
    slack = 50_000
    for outer, theirs, inner in zip(*marks):
        assert outer["ts"] - slack < theirs["ts"] < inner["ts"] + slack
        assert inner["end"] - slack < theirs["end"] < outer["end"] + slack
    assert {"GPU 0 power_watts", "GPU 0 memory_used_bytes"} <= perfetto.counters(merged).keys()


def test_the_late_rank_is_named_from_the_profiles_of_torchrun(machine):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    rendezvous = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    machine.variables["GLOO_SOCKET_IFNAME"] = "lo"
    done = machine.run(*launcher, *rendezvous, JOB, "torch", "ddp", timeout=180)
    assert done.returncode == 0, done.stderr
    collectives = machine.verdict()["profiles"]["collectives"]
    assert (collectives["matched"], collectives["arrivals"][0]["participant"]) == (10, "rank 1")


def test_self_times_are_those_of_pytorchs_own_table(machine, traces):
    source = """
import json, torch
with torch.profiler.profile() as profile:
    for _ in range(20):
        torch.nn.functional.linear(torch.ones(64, 64), torch.ones(64, 64), torch.ones(64))
profile.export_chrome_trace("t.json")
print(json.dumps({e.key: (e.count, e.self_cpu_time_total) for e in profile.key_averages()}))
"""
    theirs = json.loads(output_of(machine, *python(source)))
    ours = traces.analyze("t.json", "--top", "99")["traces"][0]["top_host_operations"]
    assert len(ours) > 5
    for one in ours:
        assert [one["count"], one["self_ns"] / 1000] == pytest.approx(theirs[one["name"]], abs=0.1)


def test_a_profiler_that_fails_leaves_the_job_alone(machine):
    source = """
import gpuwhy, torch
with gpuwhy.profile("/proc/nowhere") as failed: pass
try:
    with gpuwhy.profile() as kept: raise KeyError
except KeyError:
    print(failed.path, kept.path)
"""
    failed, kept = output_of(machine, *python(source)).split()
    assert failed == "None"
    assert [Path(kept)] == list(machine.folder.glob("gpuwhy-profiles/*.json"))


def test_jax_reads_what_the_pjrt_profiler_saves(machine, traces):
    plane = Plane("/device:GPU:0")
    plane.line("Stream #1", [plane.event("gemm", 0, 1000)], time.time_ns() + 10**10)
    machine.variables["FAKE_PJRT_XSPACE"] = str(traces.write("raw", xspace(plane)))
    plugin = BUILD / "tests/libfake_pjrt.so"
    cycle = ["start", "stop", "collect", "save=p.xplane.pb"]
    assert output_of(machine, BUILD / "tests/profiled", plugin, *cycle) == ""
    planes = json.loads(output_of(machine, *python(READ_WITH_JAX), "p.xplane.pb"))
    assert list(planes) == ["/device:GPU:0", "Task Environment"]
    assert 0 < planes["/device:GPU:0"][0] < 10**10


@pytest.mark.skipif(
    "PJRT_PLUGIN" not in os.environ, reason="set PJRT_PLUGIN to JAX's xla_cuda_plugin.so"
)
def test_the_real_cuda_plugin_goes_through_the_whole_cycle(machine):
    words = ["available", "start", "work", "stop", "collect", "save=p.xplane.pb", "save=p.pftrace"]
    assert output_of(machine, BUILD / "tests/profiled", os.environ["PJRT_PLUGIN"], *words) == ""
    assert "Task Environment" in output_of(machine, *python(READ_WITH_JAX), "p.xplane.pb")
    work = "select count(*) n from slice where name = 'work'"
    assert perfetto.query(machine.folder / "p.pftrace", work) == [[{"n": 1}]]
