"""Installing vmtally as a user would who has neither root nor the checkout."""

import json
import os

from support.paths import ROOT
from support.privileges import NOBODY
from support.process import run

# It leaves 500 calls in the region "job".
PROGRAM = """
import vmtally
def tick(): pass
with vmtally.region("job"):
    for _ in range(500): tick()
"""


def as_a_user(python, folder, commands, **options):
    """Runs shell commands in the folder as nobody, with that installation at ./python."""
    (folder / "python").mkdir(exist_ok=True)
    (folder / "program.py").write_text(PROGRAM)
    os.chown(folder, NOBODY, NOBODY)
    return run("unshare", "--mount", "sh", "-ec", f"""
        mount --bind "$1" python
        mount -t tmpfs none "$2"
        exec setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups \\
            env -i HOME="$PWD" PATH=/usr/bin:/bin sh -ec "$3"
        """, "sh", python.path.resolve().parents[1], ROOT, commands, cwd=folder, **options)


def install_and_count(python, folder, requirement, **options):
    """Returns the calls of tick() by region."""
    as_a_user(python, folder, f"""
        python/bin/python3 -m venv venv
        venv/bin/pip install --quiet --no-index {requirement}
        venv/bin/vmtally stat -e py_start --by region,function -o result.json \\
            -- venv/bin/python program.py""", **options)
    return ticks_by_region(folder / "result.json")


def ticks_by_region(path):
    result = json.loads(path.read_text())
    assert result["exact"], result["warnings"]
    return {row["key"]["region"]: row["counts"]["event.py_start"] for row in result["rows"]
            if row["key"].get("function") == "tick"}
