"""A real pytest suite under the gate, beside the same suite under cachegrind."""

import shutil
import tempfile
import time

from .instructions import cachegrind
from .modes import COLLECTOR, EXTENSIONS, PROBED, ROOT, STOCK, Command, run
from .tables import print_table, verdict

GATE = "-e", "py_start,line,jump,regions", "--by", "region,function"
HOSTS = {"stock": (STOCK, 10), "patched": (PROBED, 20)}  # and how many times faster it should be


def seconds(folder: str, command: Command) -> float:
    began = time.perf_counter()
    run([*command, "-m", "pytest", "-p", "pytest_vmtally", "-p", "no:cacheprovider",
         "-o", "vmtally_runs=1", f"--rootdir={folder}", f"{folder}/networkx/classes"],
        PYTHONPATH=f"{folder}:{ROOT}/scripts:{EXTENSIONS}", PYTHONDONTWRITEBYTECODE="",
        PYTHONPYCACHEPREFIX=f"{folder}/compiled", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    return time.perf_counter() - began


def report() -> None:
    if not (EXTENSIONS / "networkx").exists():
        print("\nThe gate is left out: its suite comes with `make test-conda`.")
        return
    rows = [["interpreter", "alone", "gate", "cachegrind", "times faster", "target", "verdict"]]
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(EXTENSIONS / "networkx", f"{folder}/networkx")
        slow = 0.0
        for name, (python, target) in HOSTS.items():
            alone = min(seconds(folder, [python]) for _ in range(3))
            gated = min(seconds(folder, [COLLECTOR, "stat", "--no-bpf", *GATE, "-o",
                                         f"{folder}/gate.json", "--", python]) for _ in range(3))
            slow = slow or seconds(folder, [*cachegrind(folder), STOCK])
            rows.append([name, f"{alone:.1f} s", f"{gated:.1f} s", f"{slow:.1f} s",
                         f"{slow / gated:.1f}", str(target), verdict(target, slow / gated)])
    print_table("The tests of networkx.classes", rows)
