"""Holds gpuwhy against a real GPU. See README.md here."""

import argparse
import contextlib
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import time
import traceback
from pathlib import Path

import nvml_survey

HERE = Path(__file__).resolve().parent
MIB = 1 << 20

# nvidia-smi's name: (ours, its unit in ours, the difference allowed, in its unit)
SMI_READINGS = {
    "memory.total": ("memory_total_bytes", MIB, 1),
    "memory.reserved": ("memory_reserved_bytes", MIB, 1),
    "memory.used": ("memory_used_bytes", MIB, 2),
    "memory.free": ("memory_free_bytes", MIB, 2),
    "utilization.gpu": ("gpu_busy_percent", 1, 10),
    "utilization.memory": ("memory_busy_percent", 1, 10),
    "power.draw": ("power_watts", 1, 40),
    "enforced.power.limit": ("power_limit_watts", 1, 0.01),
    "temperature.gpu": ("temperature_celsius", 1, 3),
    "fan.speed": ("fan_percent", 1, 5),
    "clocks.sm": ("clock_sm_mhz", 1, 150),
    "clocks.mem": ("clock_memory_mhz", 1, 1),
    "clocks.max.graphics": ("clock_graphics_max_mhz", 1, 0),
    "pcie.link.gen.current": ("pcie_link_gen", 1, 0),
    "pcie.link.width.current": ("pcie_link_width", 1, 0),
    "ecc.errors.uncorrected.volatile.total": ("ecc_uncorrected_errors", 1, 0),
}


def workload(name, seconds=0):
    return [sys.executable, str(HERE / "workloads.py"), name, str(seconds)]


def last_json(output):
    return json.loads(output.splitlines()[-1])


@contextlib.contextmanager
def running(name, seconds):
    with subprocess.Popen(workload(name, seconds), stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline().startswith("ready"), f"the {name} workload failed"
            yield process
        finally:
            process.kill()


def disagreements(metrics, smi):
    found = []
    for name, (ours, unit, allowed) in SMI_READINGS.items():
        theirs = None if "N/A" in smi[name] or "Not Supported" in smi[name] else float(smi[name])
        mine = None if metrics[ours] is None else metrics[ours] / unit
        if (mine is None) != (theirs is None) or (
            mine is not None and abs(mine - theirs) > allowed
        ):
            found.append(f"{name}: nvidia-smi says {theirs}, we say {mine}")
    return found


class Checks:
    NAMES = ("readings", "healthy", "out_of_memory", "co_tenant", "slowdown", "traces", "driver")

    def __init__(self, gpuwhy, out):
        self.gpuwhy, self.out = gpuwhy, out
        self.uuid = subprocess.check_output(workload("uuid"), text=True).strip()

    def record(self, name, command):
        parent = self.out / name
        done = subprocess.run(
            [self.gpuwhy, "run", "-o", parent, "--", *command], capture_output=True, text=True
        )
        (self.out / f"{name}.log").write_text(done.stderr)
        return done, json.loads((max(parent.iterdir()) / "verdict.json").read_text())

    def readings(self):
        names = ["name", "driver_version", *SMI_READINGS]
        query = [
            "nvidia-smi",
            "-i",
            self.uuid,
            "--format=csv,noheader,nounits",
            "--query-gpu=" + ",".join(names),
        ]
        with running("train", 60):
            time.sleep(5)
            status = subprocess.check_output([self.gpuwhy, "status", "--json"], text=True)
            smi = dict(zip(names, subprocess.check_output(query, text=True).strip().split(", ")))
        (self.out / "status.json").write_text(status)
        (self.out / "nvidia-smi.json").write_text(json.dumps(smi, indent=1))
        document = json.loads(status)
        (device,) = [d for d in document["devices"] if d["uuid"] == self.uuid]
        assert (device["name"], document["drivers"][0]["version"]) == (
            smi["name"],
            smi["driver_version"],
        )
        assert not (found := disagreements(device["metrics"], smi)), found
        return {"missing": device["missing"]}

    def healthy(self):
        done, verdict = self.record("healthy", workload("train", 32))
        assert (done.returncode, verdict["findings"]) == (0, []), done.stderr
        (device,) = verdict["devices"]
        assert device["uuid"] == self.uuid
        assert device["busy_percent"] > 60, device
        context = device["peak_memory_bytes"] - last_json(done.stdout)["reserved_bytes"]
        assert 0 <= context < 2048 * MIB, device
        assert abs(device["energy_joules"] / device["energy_from_power_joules"] - 1) < 0.1, device
        return device

    def out_of_memory(self):
        done, verdict = self.record("out_of_memory", workload("exhaust"))
        assert done.returncode == verdict["exit_code"] == 1
        assert [d["uuid"] for d in verdict["devices"]] == [self.uuid]
        failure = verdict["failure"]
        assert (failure["cause"], failure["uuid"]) == ("working_set", self.uuid), failure
        return failure

    def co_tenant(self):
        with running("hold", 120):
            _, verdict = self.record("co_tenant", workload("train", 8))
        inferred = verdict["devices"][0]["inferred"]
        assert [f["kind"] for f in verdict["findings"]] == ([] if inferred else ["shared_gpu"])
        return {"inferred": inferred}

    def slowdown(self):
        bare, recorded = [], []
        for _ in range(4):
            bare.append(
                last_json(subprocess.check_output(workload("train", 6)))["steps_per_second"]
            )
            recorded.append(
                last_json(self.record("slowdown", workload("train", 6))[0].stdout)[
                    "steps_per_second"
                ]
            )
        percent = 100 * (1 - statistics.median(recorded) / statistics.median(bare))
        noise = 100 * (max(bare) - min(bare)) / statistics.median(bare)
        assert percent < max(1, noise), (bare, recorded)
        return {"slowdown_percent": percent, "spread_of_bare_runs_percent": noise}

    def traces(self):
        def device_in(trace):
            analysis = subprocess.check_output([self.gpuwhy, "analyze", "--json", self.out / trace])
            (device,) = json.loads(analysis)["traces"][0]["devices"]
            assert device["kernels"] >= 20, device
            assert device["idle_gaps"]["late_launch_ns"] > device["idle_gaps"]["unknown_ns"], device
            return device

        environment = {**os.environ, "WORKLOAD_TRACE": str(self.out)}
        theirs = last_json(subprocess.check_output(workload("profile"), env=environment))
        ours = device_in("torch.json.gz")["busy_ns"]
        assert abs(ours / theirs["device_ns"] - 1) < 0.01, (ours, theirs)
        if not importlib.util.find_spec("jax"):
            return {"torch_busy_ns": ours, "jax": "not installed"}
        subprocess.check_call(workload("profile_jax"), env=environment)
        return {"torch_busy_ns": ours, "jax_busy_ns": device_in("jax")["busy_ns"]}

    def driver(self):
        nvml = nvml_survey.Nvml(self.uuid)
        with running("train", 120) as job:
            results = nvml_survey.survey(nvml, job.pid, seconds=5)
        with running("copy", 4) as job:
            kilobytes = statistics.median(nvml.pcie_rx_kilobytes() for _ in range(60))
            results["pcie_byte_counter"] = [time.sleep(0.1) or nvml.field(198) for _ in range(15)]
            payload = last_json(job.stdout.read())["bytes_per_second"]
        # The link also carries packet headers, so this is a lower bound on the size of a "KB".
        results["payload_bytes_per_pcie_kb"] = payload / kilobytes
        (self.out / "nvml.json").write_text(json.dumps(results, indent=1))
        assert 700 < payload / kilobytes < 1100, "PCIe throughput is not in kilobytes"
        return {key: results[key] for key in ("payload_bytes_per_pcie_kb", "pids_are_ours")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuwhy", default=HERE.parents[1] / "build/gpuwhy")
    parser.add_argument("--out", type=Path, default=Path("hardware-results"))
    parser.add_argument("names", nargs="*", default=Checks.NAMES)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    try:
        checks = Checks(arguments.gpuwhy, arguments.out)
    except subprocess.CalledProcessError:
        sys.exit("These checks need PyTorch and a GPU that it can use.")
    results = {}
    for name in arguments.names:
        try:
            results[name] = {"passed": True, "figures": getattr(checks, name)()}
        except Exception:
            results[name] = {"passed": False, "error": traceback.format_exc()}
        print(name, results[name].get("error") or results[name]["figures"], flush=True)
    (arguments.out / "results.json").write_text(json.dumps(results, indent=1))
    failed = sum(not result["passed"] for result in results.values())
    print(f"{len(results) - failed} passed, {failed} failed")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
