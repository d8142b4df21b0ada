"""Where the things under test are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TESTS = ROOT / "tests"
BUILD = ROOT / os.environ.get("VMTALLY_BUILD", "build")

# A sanitizer run points this at its own build of the collector.
COLLECTOR = ROOT / os.environ.get("VMTALLY_COLLECTOR", BUILD / "vmtally")

AGENT = BUILD / "agent/vmtally.so"

# Never attach to these two: anyone may be running them. Use the fixtures' copies.
PROBED_INSTALL = ROOT / os.environ.get("VMTALLY_VM", BUILD / "python")
SHARED_INSTALL = BUILD / "python-shared"

TARBALL = BUILD / "Python.tar.xz"
STOCK_PYTHON = BUILD / "reference/stock/bin/python3"
PYSTATS_PYTHON = BUILD / "reference/pystats/bin/python3"
