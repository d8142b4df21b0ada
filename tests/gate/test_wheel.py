"""The wheel, and the Debian package that has no interpreter."""

import json
import os
import re
import shutil
import zipfile

import pytest

from support import stock, wheel
from support.paths import BUILD, ROOT
from support.process import run

pytestmark = pytest.mark.bpf  # for root, who alone can become another user


def make(target, variable, folder, *options):
    run("make", "-C", ROOT, f"BUILD={BUILD.relative_to(ROOT)}", target, f"{variable}={folder}",
        *options, timeout=900)
    [made] = folder.iterdir()
    return made


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return make("wheel", "WHEEL_FOLDER", tmp_path_factory.mktemp("wheel"))


@pytest.mark.parametrize("version", stock.VERSIONS)
def test_a_user_installs_it_and_counts(built, version, public_folder):
    python = stock.find(version)
    shutil.copy(built, public_folder)
    assert wheel.install_and_count(python, public_folder, built.name) == {"job": 500}
    # Nothing is started in other processes, and the module works with no collector.
    done = wheel.as_a_user(python, public_folder, """venv/bin/python -c 'if True:
        print("vmtally" in open("/proc/self/maps").read())
        import vmtally
        vmtally.start("py_start"); (lambda: 0)(); print(vmtally.counts()["event.py_start"])
        print(vmtally.WSGIMiddleware(max)(2, 3))'""")
    assert done.stdout.split() == ["False", "1", "3"]


@pytest.mark.parametrize("version", ["3.9", "3.11"])
def test_it_installs_and_samples_where_the_agent_does_not_fit(built, version, tmp_path):
    python = stock.find(version)
    run(python, "-m", "pip", "install", "--no-index", "--prefix", tmp_path, built)
    site = {"PYTHONPATH": tmp_path / f"lib/python{version}/site-packages"}
    run(tmp_path / "bin/vmtally", "explain", "-o", tmp_path / "result.json", "--", python, "-c",
        "def spin(): sum(range(30_000_000))\nspin()")
    result = json.loads((tmp_path / "result.json").read_text())
    assert "spin" in [finding["function"] for finding in result["findings"]]
    assert "event.raise" in result["unavailable"] and "3.12 to 3.15" in result["warnings"][0]
    assert "needs CPython 3.12" in run(python, "-c", "import vmtally", env=site, status=1).stderr


def test_the_wheel_for_musl_needs_no_library(tmp_path):
    made = make("wheel", "WHEEL_FOLDER", tmp_path / "made", "MUSL=1")
    python, program = stock.find("3.11"), tmp_path / "site/bin/vmtally"
    run(python, "-m", "pip", "install", "--no-index", "--only-binary", ":all:", "--platform",
        f"musllinux_1_1_{os.uname().machine}", "--target", tmp_path / "site", made)
    assert "no dynamic section" in run("readelf", "--dynamic", program).stdout
    assert "builtin_sum" in run(program, "stat", "-e", "time", "--native", "-f", "folded", "--",
                                python, "-c", "sum(range(10_000_000))").stderr


SLOW = """
import hashlib, time
def repeat(work, seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: work()
def add(ones=[1] * 500_000): sum(ones)
def digest(data=bytes(1 << 20)): hashlib.md5(data)
def order(words=[str(n)[::-1] for n in range(20_000)]): sorted(words)
def nap(): time.sleep(0.5)
nap()
for _ in range(20):
    repeat(add, 0.05), repeat(digest, 0.03), repeat(order, 0.02)
"""


@pytest.mark.parametrize("version", ["3.9", "3.14"])
def test_a_user_gets_the_findings_that_root_gets(built, version, public_folder):
    python = stock.find(version)
    shutil.copy(built, public_folder)
    (public_folder / "slow.py").write_text(SLOW)
    wheel.as_a_user(python, public_folder, f"""
        python/bin/python3 -m pip install --quiet --no-index --prefix . {built.name}
        bin/vmtally explain --rate 999 -o user.json -- python/bin/python3 slow.py""")
    run("bin/vmtally", "explain", "--rate", 999, "-o", "root.json", "--", python, "slow.py",
        cwd=public_folder)

    def main_findings(name):
        return {(each["kind"], each["function"], each["line"]): each
                for each in json.loads((public_folder / name).read_text())["findings"]
                if each["seconds"] > 0.2 and each["function"] in ("add", "digest", "order", "nap")}
    expected, found = main_findings("root.json"), main_findings("user.json")
    assert len(expected) == 4 and found.keys() == expected.keys()
    # On a busy machine about 1,000 polls find it running, so this is five standard deviations.
    for place in (place for place in found if found[place]["basis"] == "cpu"):
        assert found[place]["share"] == pytest.approx(expected[place]["share"], abs=0.08)


def test_it_needs_only_the_c_library_that_its_tag_names(built, tmp_path):
    zipfile.ZipFile(built).extractall(tmp_path)
    binaries = [path for path in tmp_path.rglob("*")
                if path.is_file() and path.read_bytes().startswith(b"\x7fELF")]
    listing = run("objdump", "-p", *binaries).stdout
    assert {name for name in re.findall(r"NEEDED +(\S+)", listing)
            if not name.startswith("ld-linux")} == {"libc.so.6", "libm.so.6"}
    newest = max(map(int, re.findall(r"GLIBC_2\.(\d+)", listing)))
    assert f"-manylinux_2_{newest}_" in built.name
    # Debian 12's build must also serve the systems whose Python is 3.9 or 3.10.
    assert newest <= 34 or os.confstr("CS_GNU_LIBC_VERSION") != "glibc 2.36"


def test_it_has_types_the_plugin_and_the_licences(built):
    names = {name.partition("info/")[2] or name for name in zipfile.ZipFile(built).namelist()}
    assert names >= {"vmtally/__init__.pyi", "vmtally/py.typed", "pytest_vmtally/__init__.py",
                     "entry_points.txt", "licenses/LICENSE", "licenses/LGPL-3.txt"}
    assert names >= {f"licenses/{name}.txt" for name in ("libbpf", "elfutils", "ncurses", "zlib")}
    assert not [name for name in names if "/" not in name and name.endswith((".pth", ".start"))]


def test_the_package_without_an_interpreter_counts_for_a_user(public_folder, tmp_path):
    run("dpkg-deb", "-x", make("deb-agent", "DEB_FOLDER", tmp_path), public_folder / "root")
    assert not (public_folder / "root/usr/lib/vmtally/python").exists()
    wheel.as_a_user(stock.find("3.13"), public_folder, """
        root/usr/bin/vmtally stat -e py_start --by region,function -o result.json \\
            -- python/bin/python3 program.py""")
    assert wheel.ticks_by_region(public_folder / "result.json") == {"job": 500}


def test_the_kept_opcode_tables_are_those_of_the_default_release():
    def rows(text):
        return [line for line in text.splitlines() if "VMT_PYTHON_VERSION" not in line]
    made = run(ROOT / "scripts/build/builtin-tables.sh", BUILD / "Python.tar.xz").stdout
    assert rows(made) == rows((ROOT / "scripts/build/cpython_tables.txt").read_text())
