"""pip builds vmtally from a git URL, for a user who is not root."""

import pytest

from support import stock, wheel
from support.paths import ROOT
from support.privileges import NOBODY
from support.process import run

pytestmark = pytest.mark.bpf


def test_the_last_commit_installs_and_counts(public_folder):
    source = public_folder / "source"
    run("git", "clone", "--quiet", "--no-hardlinks", ROOT, source)
    run("chown", "-R", NOBODY, source)
    assert wheel.install_and_count(stock.find("3.13"), public_folder, f"git+file://{source}",
                                   timeout=1800) == {"job": 500}
