"""Runs a shell in a tmux of its own, and reads its screen."""

import shlex
import subprocess

from tests.support.processes import wait_for


class Tmux:
    def __init__(self, options, width=80, height=24):
        self.options = {**options, "env": {**options["env"], "LC_ALL": "C.UTF-8"}}
        self.options["env"].pop("TMUX", None)
        self.call("new-session", "-d", "-x", str(width), "-y", str(height), "bash --norc")
        self.call("set", "status", "off")
        self.resize(width, height)

    def call(self, *arguments):
        command = ["tmux", "-f", "/dev/null", "-S", "tmux.socket", *arguments]
        return subprocess.check_output(command, text=True, **self.options)

    def resize(self, width, height):
        self.call("resize-window", "-x", str(width), "-y", str(height))

    def run(self, *command):
        self.call("send-keys", "-l", shlex.join(map(str, command)) + "\n")

    def press(self, *keys):
        self.call("send-keys", *keys)

    def screen(self, *options):
        return self.call("capture-pane", "-p", *options)

    def show(self, variable):
        return self.call("display", "-p", f"#{{{variable}}}").strip()

    def expect(self, *texts, without=None):
        def shown():
            screen = self.screen()
            is_right = all(text in screen for text in texts) and not (without and without in screen)
            return screen if is_right else None

        try:
            return wait_for(shown, 30, pause=0.05)
        except AssertionError:
            raise AssertionError(f"{texts} never came:\n{self.screen()}") from None

    def close(self):
        self.call("kill-server")
