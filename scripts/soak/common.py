"""What the long runs share."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

BUILD = Path(os.environ.get("VMTALLY_BUILD", "build")).resolve()


class Bench:
    """Private copies of the collector and the interpreter, so that no other process is probed."""

    def __init__(self, folder: Path) -> None:
        (folder / "bin").mkdir()
        (folder / "lib").symlink_to(BUILD / "python/lib")
        self.python = shutil.copy(BUILD / "python/bin/python3", folder / "bin")
        self.collector = shutil.copy(BUILD / "vmtally", folder)
        self.output = folder / "result.json"

    def stock_python(self, version: str) -> Path:
        """As it comes if it can take the agent while it runs, and otherwise a venv with that."""
        folder, python = self.output.parent, BUILD / "stock" / version / "bin/python3"
        require(python.exists(), f"stock CPython {version} is missing; it takes micromamba")
        shutil.copytree(BUILD / "agent", folder / "agent", symlinks=True)
        if version >= "3.14":
            return python
        subprocess.run([python, "-m", "venv", "--without-pip", folder / version], check=True)
        subprocess.run([self.collector, "preload", folder / version / "bin/python"], check=True)
        return folder / version / "bin/python"

    def attach(self, *arguments: str) -> subprocess.Popen[str]:
        collector = subprocess.Popen(
            [self.collector, "stat", "-o", self.output, *arguments],
            stderr=subprocess.PIPE, text=True)
        assert collector.stderr
        line = collector.stderr.readline()
        require(line.startswith("vmtally: counting"), f"the collector did not start: {line}")
        return collector

    def stop(self, collector: subprocess.Popen[str]) -> Any:
        collector.terminate()
        _, errors = collector.communicate()
        require(collector.returncode == 0, f"the collector failed: {errors}")
        result = json.loads(self.output.read_text())
        # -a also sees this very process, which has no probes.
        others = [text for text in result["warnings"]
                  if not text.startswith(f"process {os.getpid()}: ")]
        require(result["exact"] or (result["warnings"] and not others),
                f"a result is not exact: {others}")
        return result


def require(condition: object, failure: str) -> None:
    if not condition:
        raise SystemExit(f"soak: {failure}")


def number_in(path: Path, label: str) -> int:
    """The number after "label:" in a file of /proc, or 0."""
    found = re.search(rf"^{label}:\s*(\d+)", path.read_text(), re.M)
    return int(found[1]) if found else 0
