"""Which release the build takes on a machine that can download nothing."""

import hashlib
import os
import shutil

import pytest

from support.paths import ROOT
from support.process import run

RELEASES = "3.13.9", "3.13.8"


@pytest.fixture
def fetch(tmp_path):
    """fetch({release: text of its cached tarball}). The right text is the release's name."""
    scripts = shutil.copytree(ROOT / "scripts/build", tmp_path / "scripts/build")
    (scripts / "releases.txt").write_text("".join(
        f"{name} stable {hashlib.sha256(name.encode()).hexdigest()}\n" for name in RELEASES))
    for downloader in "apt-get", "curl":
        (tmp_path / downloader).symlink_to(shutil.which("false"))

    def with_cache(cached, *arguments, status=0):
        for name, text in cached.items():
            (tmp_path / f"Python-{name}.tar.xz").write_text(text)
        return run(scripts / "fetch-cpython.sh", *arguments, status=status,
                   env={"VMTALLY_CACHE": tmp_path, "PATH": f"{tmp_path}:{os.environ['PATH']}"})
    return with_cache


def test_the_first_release_is_taken_in_silence(fetch):
    done = fetch({name: name for name in RELEASES})
    assert done.stdout.endswith("/Python-3.13.9.tar.xz\n") and not done.stderr


@pytest.mark.parametrize("first", [{}, {"3.13.9": "damaged"}], ids=["missing", "damaged"])
def test_the_next_is_taken_with_a_warning(fetch, first):
    done = fetch(first | {"3.13.8": "3.13.8"})
    assert done.stdout.endswith("/Python-3.13.8.tar.xz\n")
    assert "3.13.9 cannot be downloaded" in done.stderr and "SECURITY" in done.stderr


def test_no_other_stands_in_for_one_that_was_asked_for(fetch):
    done = fetch({"3.13.8": "3.13.8"}, "3.13.9", status=1)
    assert not done.stdout and "PYTHON_TARBALL" in done.stderr
