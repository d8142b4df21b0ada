"""make install, and what it ships. tests/manual/ has the package and the running service."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from support import paths
from support.collector import vmtally
from support.process import run, run_json

COMMANDS = re.findall(r"^  ([a-z]+) ", vmtally("--help").stdout, re.M)
PROGRAM = "class A: pass\nfor _ in range(321): A().__class__ = A"


def make(*words):
    """Ships what the other tests have tested, and builds nothing but the man page."""
    build = os.path.relpath(paths.BUILD, paths.ROOT)
    run("make", "-C", paths.ROOT, f"BUILD={build}", "-o", f"{build}/python/bin/python3",
        "-o", f"{build}/vmtally", *words, env={"MAKEFLAGS": ""})


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    stage = tmp_path_factory.mktemp("a stage")
    make("install", "PREFIX=/opt/tally", f"DESTDIR={stage}")
    assert [path.relative_to(stage) for path in stage.glob("*/*")] == [Path("opt/tally")]
    yield stage / "opt/tally"
    shutil.rmtree(stage)


def count_through_a_shell(prefix):
    """Only the collector's knowledge of its bundled interpreter can make this exact."""
    done = run(prefix / "bin/vmtally", "stat", "-e", "set_class", "-f", "json", "-o", "-", "--",
               "sh", "-c", '"$0" -c "$1"', prefix / "bin/vmtally-python3", PROGRAM)
    result = json.loads(done.stdout)
    assert result["exact"] and result["interpreters"][0]["path"].startswith(str(prefix))
    return result["counts"]["rare.set_class"]


@pytest.mark.bpf
def test_the_install_counts_a_program(prefix):
    assert count_through_a_shell(prefix) == 321


def test_nothing_could_replace_a_file_of_the_system(prefix):
    files = [path.relative_to(prefix) for path in prefix.rglob("*") if not path.is_dir()]
    assert len(files) > 1000 and not [path for path in files if "vmtally" not in str(path)]
    assert (prefix / "share/vmtally/bpftrace/exceptions.bt").stat().st_mode & 0o777 == 0o755


def test_the_interpreter_and_its_venvs_use_the_installed_library(prefix, tmp_path):
    python = prefix / "bin/vmtally-python3"
    run(python, "-m", "venv", "--without-pip", tmp_path / "venv")
    for each in python, tmp_path / "venv/bin/python":
        library = run_json(each, "-c", "import json, ssl, vmtally; print(json.dumps(ssl.__file__))")
        assert library.startswith(str(prefix))


def test_type_checkers_find_the_stub(prefix, script, tmp_path):
    done = run(sys.executable, "-m", "mypy", "--python-executable", prefix / "bin/vmtally-python3",
               script("import vmtally; reveal_type(vmtally.counts())"), cwd=tmp_path,
               env={"PYTHONSAFEPATH": 1})  # or mypy 1.0 hides types.py from any Python 3.13
    assert re.search(r"dict\[(builtins.)?str, (builtins.)?int\]", done.stdout)


def test_the_man_page_has_every_command_and_option(prefix):
    page = (prefix / "share/man/man1/vmtally.1").read_text().replace("\\-", "-")
    assert ".SH OVERHEAD" in page and len(COMMANDS) >= 7
    for command in COMMANDS:
        options = set(re.findall(r"\[(--[a-z-]+)", vmtally(command, "--usage").stdout))
        assert f"vmtally {command}" in page
        assert options - {"--help", "--usage"} <= set(re.findall(r"--[a-z-]+", page))


def test_the_installed_manual_has_what_it_links_to(prefix):
    manual = prefix / "share/doc/vmtally"
    targets = {target for page in manual.glob("*.md")
               for target in re.findall(r"\]\(([^):#]+)[#)]", page.read_text())}
    assert "examples/shop.py" in targets
    assert [target for target in targets if not (manual / target).exists()] == []


@pytest.mark.parametrize("line, expected", [
    ("t", ["top", "trace"]),
    ("trace --st", ["--stack"]),
    ("stat -e rare,py_re", ["rare,py_resume", "rare,py_return"]),
    ("stat -e instr", ["instruction"]),
    ("top -e gc.2.coll", ["gc.2.collected", "gc.2.collections"]),
    ("report --by line,de", ["line,detail"]),
    ("trace -f ", ["json", "text"]),
    ("stat -- dpkg-shlibd", ["dpkg-shlibdeps"]),
])
def test_completion(prefix, line, expected):
    done = run("bash", "-c", """
        . /usr/share/bash-completion/bash_completion
        . "$0/share/bash-completion/completions/vmtally"
        PATH=$0/bin:$PATH COMP_LINE="vmtally $1" COMP_WORDS=(vmtally "${@:2}")
        COMP_POINT=${#COMP_LINE} COMP_CWORD=$(($# - 1))
        _vmtally vmtally
        echo "${COMPREPLY[@]}"
        """, prefix, line, *line.split(" "))
    assert sorted(set(done.stdout.split())) == expected


def test_systemd_accepts_the_unit(prefix, tmp_path):
    unit = (prefix / "lib/systemd/system/vmtally.service").read_text()
    assert '\nExecStart="/opt/tally/bin/vmtally" stat ' in unit
    (tmp_path / "vmtally.service").write_text(unit.replace("/opt/tally", str(prefix)))
    done = run("systemd-analyze", "verify", "--man=no", tmp_path / "vmtally.service")
    assert "vmtally" not in done.stdout + done.stderr
