"""Drives a program on a pseudo-terminal, as a person at a keyboard would."""

import fcntl
import os
import re
import select
import struct
import subprocess
import termios
import time


class Terminal:
    def __init__(self, command, rows=24, columns=80, **options):
        self.master, slave = os.openpty()
        self.resize(rows, columns)
        self.output = b""
        self._matched = 0
        self.process = subprocess.Popen(
            command,
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY),
            **options,
        )
        os.close(slave)

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys):
        os.write(self.master, keys)

    def _read(self, deadline):
        left = deadline - time.monotonic()
        assert left > 0 and select.select([self.master], [], [], left)[0], self.output
        try:
            data = os.read(self.master, 65536)
        except OSError:
            return False
        self.output += data
        return True

    def expect(self, pattern):
        deadline = time.monotonic() + 20
        while not (match := re.compile(pattern).search(self.output, self._matched)):
            assert self._read(deadline), self.output
        self._matched = match.end()
        return match

    def finish(self):
        deadline = time.monotonic() + 20
        while self._read(deadline):
            pass
        return self.process.wait(20)
