"""Where the built programs and the shared data are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("GPUWHY_BUILD", "build")
GPUWHY = str(BUILD / "gpuwhy")
SHARED = ROOT.parent / "shared"
