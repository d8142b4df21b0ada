"""`vmtally preload`, and counting from Python on stock interpreters."""

import json
import shutil

import pytest

from agent.driving import doing
from support import paths, stock
from support.collector import vmtally
from support.process import run, run_json
from vm.test_module import (test_an_unknown_set_is_refused_at_start_up,  # noqa: F401
                            test_bad_arguments_raise, test_isolated_mode_ignores_the_variable,
                            test_no_privileges_are_needed, test_opname_has_the_specialized_forms)

ON_PATH = {"PYTHONPATH": f"{paths.AGENT.parent}:{paths.TESTS}"}
LOADED = "-I", "-B", "-W", "error", "-c", "import sys; print('vmtally' in sys.modules)"


def files_of(folder):
    return sorted(folder.rglob("*"))


def test_preload_and_remove(plain, tmp_path):
    python = stock.new_venv(plain, tmp_path)
    before = files_of(tmp_path)
    for _ in range(2):
        vmtally("preload", python)
    done = run(python, *LOADED)
    assert (done.stdout, done.stderr) == ("True\n", "")
    assert "removed" in vmtally("preload", "--remove", python).stderr
    assert files_of(tmp_path) == before
    assert "no preloaded agent" in vmtally("preload", "--remove", python).stderr


@pytest.fixture
def own_copy(public_folder):
    """The agent of a vmtally that is installed in the public folder."""
    shutil.copy(paths.COLLECTOR, public_folder / "vmtally")
    return shutil.copytree(paths.AGENT.parent, public_folder / "agent") / "vmtally.so"


def need_another_c_library(library):
    library.write_bytes(library.read_bytes().replace(b"libc.so.6\0", b"libc.so.9\0"))


def test_a_python_that_cannot_load_the_library_is_refused(plain, public_folder, own_copy):
    python = stock.new_venv(plain, public_folder / "venv")
    before = files_of(public_folder / "venv")
    need_another_c_library(own_copy)
    assert "libc.so.9" in run(public_folder / "vmtally", "preload", python, status=1).stderr
    assert files_of(public_folder / "venv") == before


def test_a_library_that_no_longer_loads_is_passed_over(plain, public_folder, own_copy):
    python = stock.new_venv(plain, public_folder / "venv")
    run(public_folder / "vmtally", "preload", python)
    need_another_c_library(own_copy)
    done = run(python, *LOADED)
    assert (done.stdout, done.stderr) == ("False\n", "")


def test_a_venv_outlives_vmtally(public_folder, own_copy):
    python = stock.new_venv(stock.find("3.13"), public_folder / "venv")
    run(public_folder / "vmtally", "preload", python)
    assert next(public_folder.glob("venv/lib/*/*/vmtally.so")).is_symlink()
    shutil.rmtree(public_folder / "agent")
    done = run(python, *LOADED)
    assert (done.stdout, done.stderr) == ("False\n", "")


def test_a_library_that_anyone_could_replace_is_copied(public_folder, own_copy):
    (public_folder / "agent").chmod(0o777)
    python = stock.new_venv(stock.find("3.13"), public_folder / "venv")
    run(public_folder / "vmtally", "preload", python)
    assert not next(public_folder.glob("venv/lib/*/*/vmtally.so")).is_symlink()
    assert run(python, *LOADED).stdout == "True\n"


@pytest.mark.parametrize("words, status, text", [
    ((), 2, "one PYTHON"), (("a", "b"), 2, "one PYTHON"), (("/no/such",), 1, "does not exist"),
    (("/bin/true",), 1, "is not CPython"),
    ((paths.PROBED_INSTALL / "bin/python3",), 0, "needs no agent")])
def test_wrong_targets(words, status, text):
    assert text in vmtally("preload", *words, status=status).stderr


def test_a_file_of_the_same_name_is_not_replaced(tmp_path):
    python = stock.new_venv(stock.find("3.13"), tmp_path)
    theirs = next(tmp_path.glob("lib/*/site-packages")) / "vmtally.so"
    theirs.write_text("theirs")
    assert "remove it first" in vmtally("preload", python, status=1).stderr
    vmtally("preload", "--remove", python)
    assert theirs.read_text() == "theirs"


def test_the_module(plain):
    assert run_json(plain, *doing("""
import vmtally
seen = []
vmtally.start("py_start,set_bases,opcodes,watched_dict_modification")
rare(3), ticks(10), vmtally.stop(), ticks(100)
seen.append(vmtally.counts())
vmtally.clear(), vmtally.start("py_start")
if os.fork():
    os._exit(os.wait()[1])
vmtally.clear(), ticks(5)
print(json.dumps([*seen, vmtally.counts()]))
"""), env=ON_PATH) == [{"event.py_start": 12, "rare.set_bases": 3}, {"event.py_start": 6}]


def test_the_variable_counts_a_tree_that_ends_in_every_way(plain, tmp_path):
    again = [str(plain), *doing("rare(100)")]
    run(plain, *doing(f"""
rare(1)
for end in lambda: os._exit(0), lambda: os.execv(sys.executable, {again}):
    if not os.fork():
        rare(10), end()
    os.wait()
"""), env=ON_PATH | {"VMTALLY": "set_bases,frames", "VMTALLY_DIR": tmp_path})
    total = json.loads(vmtally("report", "-f", "json", tmp_path).stdout)
    assert (total["counts"], total["exact"]) == ({"rare.set_bases": 121}, True)
    assert total["unavailable"] and any("patched" in warning for warning in total["warnings"])


def test_a_python_that_is_too_old_is_refused():
    assert "CPython 3.12 to 3.15" in vmtally("preload", stock.too_old(), status=1).stderr
