"""Makes the README's pictures, on the simulated driver: .venv/bin/python -m scripts.screenshots"""

import html
import math
import re
import sys
import tempfile
import time
from pathlib import Path

from tests.support.browser import Browser
from tests.support.machine import Machine
from tests.support.paths import GPUWHY, ROOT
from tests.support.tmux import Tmux

COLOURS = ["", "#ff6b70", "#4cc38a", "#f0b849", "#5b9dff", "#c78bfa", "#45c8dc", "#d8dee9"]
PAPER, INK = "#14171f", "#d8dee9"

TRAINING = """
import math, os, random, time, gpuwhy
print(os.getpid(), flush=True)
for step in gpuwhy.steps(range(10**6)):
    if os.path.exists("stop"):
        raise RuntimeError("CUDA error: unspecified launch failure")
    pace = (1.6 if os.path.exists("hot") else 1) * random.uniform(0.96, 1.04)
    with gpuwhy.scope("forward"):
        for layer in range(4):
            with gpuwhy.scope("attention"): time.sleep(0.006 * pace)
            with gpuwhy.scope("mlp"): time.sleep(0.004 * pace)
    with gpuwhy.scope("backward"): time.sleep(0.07 * pace)
    with gpuwhy.scope("optimizer"): time.sleep(0.015)
    gpuwhy.metric("loss", 1.5 + 4 * math.exp(-step / 90) + random.gauss(0, 0.08))
"""


def screen_as_html(screen: str) -> str:
    cells: list[str] = []
    colour, modes = INK, set[int]()
    for codes, text in re.findall(r"(?:\x1b\[([\d;]*)m)?([^\x1b]*)", screen):
        for code in map(int, filter(None, codes.split(";"))):
            colour = COLOURS[code - 30] if 31 <= code <= 37 else INK if code in (0, 39) else colour
            modes = set() if code == 0 else modes | {code}
        style = f"color:{PAPER};background:{colour}" if 7 in modes else f"color:{colour}"
        style += ";font-weight:bold" * (1 in modes) + ";opacity:.45" * (2 in modes)
        cells += ["<br>" if c == "\n" else f'<i style="{style}">{html.escape(c)}</i>' for c in text]
    return (
        f'<meta charset=utf-8><body style="background:{PAPER};margin:10px;overflow:hidden">'
        "<style>i{display:inline-block;width:9px;height:18px;white-space:pre;vertical-align:top;"
        f"font:normal 15px/18px 'DejaVu Sans Mono'}}</style><div style='line-height:18px'>"
        f"{''.join(cells)}"
    )


def photograph(tmux: Tmux, browser: Browser, picture: Path) -> None:
    page = tmux.options["cwd"] / "screen.html"
    page.write_text(screen_as_html(tmux.screen("-e", "-N")))
    columns, rows = int(tmux.show("pane_width")), int(tmux.show("pane_height"))
    browser.open(page, 9 * columns + 22, 18 * rows + 20)
    browser.screenshot(picture)


def play_scenario(machine: Machine, pid: int, seconds: int) -> None:
    for tick in range(4 * seconds):
        time.sleep(0.25)
        is_hot, is_evaluating = tick > 2.4 * seconds, 15 <= tick % 50 < 20
        if is_hot:
            (machine.folder / "hot").touch()
        for gpu in range(3):
            wave = math.sin(tick / 3 + gpu)
            heat = min(tick / seconds * 17, 42) if gpu == 2 else 14 * (1 - math.exp(-tick / 30))
            machine.driver.set(
                gpu,
                processes=[(pid, min(20_000 + 2500 * tick, 61_000 + 900 * gpu), 95)],
                busy=round(35 + 8 * wave if is_evaluating else 96 + 3 * wave),
                watts=round(260 if is_evaluating else (470 if is_hot else 620) + 35 * wave),
                celsius=round(47 + heat),
                reasons=0x20 if is_hot and gpu == 2 else 0,
                mhz=round(1200 + 60 * wave) if is_hot and gpu == 2 else 1980,
            )


def main(folder: Path, out: Path) -> None:
    machine, browser = Machine(folder), Browser()
    machine.driver.set(gpus=4, noisy=True)
    (folder / "train.py").write_text(TRAINING)
    machine.variables["PATH"] = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    job = machine.spawn([GPUWHY, "run", "--interval", "250ms", "python", "train.py"])
    tmux = Tmux(machine.options(), 124, 29)
    tmux.run(GPUWHY, "top", "--interval", "1s")
    play_scenario(machine, int(job.stdout.readline()), 40)
    photograph(tmux, browser, out / "top.png")
    tmux.close()
    machine.driver.set(2, xids=[79])
    time.sleep(1)
    (folder / "stop").touch()
    job.communicate()
    browser.open(machine.run_folder() / "report.html", 1280, 1310)
    browser.screenshot(out / "report.png")
    browser.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), ROOT / "docs")
