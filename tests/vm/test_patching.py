"""Putting the patches into a developer's checkout, and taking them out."""

import pytest

from vm.checkout import Checkout


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path, "Include", "Modules/*.*", "Objects", "Programs", "Python",
                    "Makefile.pre.in", "aclocal.m4", "configure*")


def times(checkout):
    return {name: (checkout.folder / name).stat().st_mtime_ns for name in checkout.changes()}


def test_patching_can_be_repeated_and_undone(checkout):
    checkout.patch()
    assert "--enable-vmtally" in (checkout.folder / "configure").read_text()
    checkout.edit("Python/ceval.c", "/* Execute compiled code */", "/* My own edit */")
    patched = times(checkout)
    (checkout.folder / "Python/vmtally/vm/of_an_older_version.c").touch()
    checkout.patch()
    assert times(checkout) == patched

    checkout.patch("--undo")
    assert checkout.git("diff", "--numstat") == "1\t1\tPython/ceval.c\n"
    assert checkout.changes() == ["Python/ceval.c"]
    assert "is not patched" in checkout.patch("--undo", status=1).stderr


def test_a_patch_that_does_not_fit_changes_nothing(checkout):
    (checkout.folder / "Python/gc.c").write_text("/* rewritten */\n")
    assert "gc.patch does not fit" in checkout.patch(status=1).stderr
    assert checkout.changes() == ["Python/gc.c"]
