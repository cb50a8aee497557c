"""A job that had a terminal still has one."""

import os
import shlex
import signal
import termios

import pytest

from tests.support.machine import python
from tests.support.paths import GPUWHY

pytestmark = pytest.mark.threaded

# Not input(), which misses a signal that comes between its prompt and its read.
WAIT_FOR_A_LINE = """
import os, select
os.write(1, b"ready")
while not select.select([0], [], [], 0.05)[0]: pass
"""


def run(command):
    return [GPUWHY, "run", "--", *command]


def test_the_same_bytes_reach_the_screen(machine):
    source = r"""
import os, sys
print([os.isatty(fd) for fd in range(3)], os.get_terminal_size(1), os.get_terminal_size(2))
sys.stderr.write("\r 10%|#\r100%|\x1b[32m####\x1b[0m\t\x00\n" * 3000)
"""
    bare = machine.terminal(python(source), rows=31, columns=97)
    recorded = machine.terminal(run(python(source)), rows=31, columns=97)
    assert bare.finish() == recorded.finish() == 0
    assert b"[True, True, True] os.terminal_size(columns=97, lines=31)" in bare.output
    assert recorded.output.startswith(bare.output)


def test_resizing(machine):
    source = f"""
import os, signal
signal.signal(signal.SIGWINCH, lambda *_: os.write(1, b"now %d\\n" % os.get_terminal_size(1).columns))
{WAIT_FOR_A_LINE}
"""
    terminal = machine.terminal(run(python(source)))
    terminal.expect(b"ready")
    terminal.resize(40, 132)
    terminal.expect(b"now 132")
    terminal.type(b"\n")
    assert terminal.finish() == 0


def test_pdb_and_passwords(machine):
    terminal = machine.terminal(
        run(python("import getpass; x = getpass.getpass(); breakpoint(); pass"))
    )
    terminal.expect(b"Password:")
    terminal.type(b"hunter2\n")
    terminal.expect(rb"\(Pdb\)")
    terminal.type(b"p len(x) * 6\n")
    terminal.expect(b"42")
    terminal.type(b"c\n")
    assert terminal.finish() == 0
    assert b"hunter2" not in terminal.output


def test_ctrl_c_arrives_once(machine):
    source = f"""
import signal
got = []
signal.signal(signal.SIGINT, lambda *_: (got.append(1), print("interrupted")))
{WAIT_FOR_A_LINE}
signal.sigtimedwait([signal.SIGUSR1], 0.3)
print("count", len(got))
"""
    terminal = machine.terminal(run(python(source)))
    terminal.expect(b"ready")
    terminal.type(b"\x03")
    terminal.expect(b"interrupted")
    terminal.type(b"\n")
    terminal.expect(b"count 1")
    assert terminal.finish() == 0


def test_ctrl_c_still_gets_a_verdict(machine):
    terminal = machine.terminal(run(python(WAIT_FOR_A_LINE)))
    terminal.expect(b"ready")
    terminal.type(b"\x03")
    terminal.expect(b"killed by SIGINT")
    assert terminal.finish() == -signal.SIGINT


def test_ctrl_z_and_fg(machine):
    machine.variables["PS1"] = "prompt> "
    shell = machine.terminal(["bash", "--norc", "--noediting", "+o", "history", "-i"])
    shell.expect(b"prompt> ")
    job = python("print('rea' + 'dy'); print('got', input() * 2); exit(7)")
    shell.type(shlex.join(run(job)).encode() + b"\n")
    shell.expect(b"ready")
    shell.type(b"\x1a")
    shell.expect(b"Stopped")
    shell.expect(b"prompt> ")
    shell.type(b"fg\n")
    shell.expect(b"gpuwhy run")
    shell.type(b"ab\n")
    shell.expect(b"got abab")
    shell.expect(b"prompt> ")
    shell.type(b"exit\n")
    assert shell.finish() == 7


def test_curses_gets_single_keys_and_leaves_the_terminal_as_it_was(machine):
    source = """
import curses
def main(screen):
    screen.addstr("ready")
    return screen.getkey()
print("key", curses.wrapper(main))
input()
"""
    terminal = machine.terminal(run(python(source)))
    terminal.expect(b"ready")
    terminal.type(b"k")
    terminal.expect(b"key k")
    assert termios.tcgetattr(terminal.master)[3] & termios.ICANON
    assert termios.tcgetattr(terminal.master)[3] & termios.ECHO
    terminal.type(b"\n")
    assert terminal.finish() == 0


def test_a_pager_that_reads_its_keys_from_standard_error(machine):
    machine.variables["LESS"] = ""
    terminal = machine.terminal(run(["sh", "-c", "seq 1000 | less"]))
    terminal.expect(rb"23\r+\n")
    terminal.type(b"G")
    terminal.expect(b"1000")
    terminal.type(b"q")
    assert terminal.finish() == 0


def test_a_closed_terminal_hangs_up_on_the_job(machine):
    terminal = machine.terminal(run(["sh", "-c", "echo ready; exec sleep 60"]))
    terminal.expect(b"ready")
    os.close(terminal.master)
    assert terminal.process.wait(20) == -signal.SIGHUP
    assert machine.verdict()["signal"] == signal.SIGHUP
