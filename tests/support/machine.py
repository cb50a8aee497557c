"""Runs gpuwhy in a scratch folder, on a simulated driver."""

import contextlib
import json
import os
import signal
import subprocess
import sys

from tests.support.fake_driver import FakeDriver
from tests.support.paths import BUILD, GPUWHY
from tests.support.processes import family, wait_for
from tests.support.serve import Serve
from tests.support.terminal import Terminal

PIPE = subprocess.PIPE

# Prints its PID, then runs each line of its input.
OBEDIENT_JOB = "import os, sys\nprint(os.getpid(), flush=True)\nfor line in sys.stdin: exec(line)"


def python(source):
    return [sys.executable, "-c", source]


class Machine:
    def __init__(self, folder):
        self.folder = folder
        self.driver = FakeDriver(folder)
        self.variables = {"TERM": "xterm", "PYTHONPATH": str(BUILD / "python")}
        self.started = []

    def options(self, **overrides):
        ours = ("CUDA_", "NO_COLOR", "GPUWHY_", "SLURM_", "RANK", "PYTHON")
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(ours)}
        environment = {**inherited, **self.driver.environment(), **self.variables}
        return {"cwd": self.folder, "env": environment, **overrides}

    def call(self, *arguments, wrapper=(), **options):
        options = {"stdout": PIPE, "stderr": PIPE, "timeout": 60, **options}
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        return subprocess.run([*wrapper, GPUWHY, *arguments], **self.options(**options))

    def spawn(self, command, **options):
        options = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, **options}
        self.started.append(
            subprocess.Popen(command, start_new_session=True, **self.options(**options))
        )
        return self.started[-1]

    def serve(self, *arguments):
        serve = Serve(["--interval", "100ms", *arguments], **self.options())
        self.started.append(serve.process)
        return serve

    def terminal(self, command, **size):
        terminal = Terminal(command, **size, **self.options())
        self.started.append(terminal.process)
        return terminal

    def status(self, *arguments, expect=0, **options):
        done = self.call("status", "--json", *arguments, **options)
        assert done.returncode == expect, done.stderr
        return json.loads(done.stdout)

    def watch(self, *arguments):
        """Yields documents from a running `status --watch`."""
        process = self.spawn(
            [GPUWHY, "status", "--json", "--watch", "--interval", "100ms", *arguments]
        )
        for count, line in enumerate(process.stdout):
            assert count < 300, "what the test waits for never came"
            yield json.loads(line)

    def run(self, *command, **options):
        return self.call("run", "--interval", "100ms", "--", *command, **options)

    def start_job(self, *arguments, wrapper=(), **options):
        command = [*wrapper, GPUWHY, "run", "--interval", "100ms", *arguments, "--"]
        return Job(self, self.spawn(command + python(OBEDIENT_JOB), **options))

    def run_folder(self):
        (folder,) = (self.folder / "gpuwhy-runs").iterdir()
        return folder

    def recording(self):
        return self.run_folder() / "recording.pftrace"

    def verdict(self):
        return json.loads((self.run_folder() / "verdict.json").read_text())

    def report(self):
        """The verdict so far, or None if there is no recording yet."""
        done = self.call("report", "--json", "gpuwhy-runs")
        return json.loads(done.stdout) if done.returncode == 0 else None

    def clean_up(self):
        for process in self.started:
            if process.poll() is None:
                kill_all(family(process.pid))
            process.wait()


def kill_all(pids):
    for sent in (signal.SIGSTOP, signal.SIGKILL):
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, sent)


class Job:
    """An obedient job under `gpuwhy run`."""

    def __init__(self, machine, process):
        self.machine = machine
        self.process = process
        self.pid = int(process.stdout.readline())

    def do(self, statement):
        self.process.stdin.write(statement.encode() + b"\n")
        self.process.stdin.flush()

    def record_for(self, seconds):
        """Returns once the recording has grown by this much."""
        start = wait_for(self.machine.report)["duration_seconds"]
        wait_for(
            lambda: self.machine.report()["duration_seconds"] >= start + seconds,
            seconds + 20,
            pause=min(seconds / 3, 1),
        )

    def finish(self):
        """Ends its input, and returns all that came on standard error."""
        self.stdout, stderr = self.process.communicate(timeout=30)
        return stderr.decode(errors="replace")
