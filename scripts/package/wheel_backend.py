"""Builds the wheel: as a PEP 517 backend for pip, and as a script for `make wheel`.

usage: wheel_backend.py STAGE FOLDER
"""

from __future__ import annotations

import base64
import hashlib
import io
import os
import re
import shutil
import subprocess
import sys
import tarfile
import time
import zipfile
from pathlib import Path

import wheel_licences

ROOT = Path(__file__).resolve().parents[2]
GLIBC = re.compile(r"(libc|libm|libdl|libpthread|librt|ld-linux[\w-]*)\.so\.\d")
MACHINES = {62: "x86_64", 183: "aarch64"}  # by e_machine
ZIP_EPOCH = 315532800

Files = dict[str, bytes]


def defined(name: str, path: str) -> str:
    [value] = re.findall(rf'#define {name} +"?([\d.]+)', (ROOT / path).read_text())
    return str(value)


VERSION = defined("VERSION", "collector/main.c")
MINORS = range(int(defined("VMT_OLDEST_MINOR", "include/vmtally/versions.h")),
               int(defined("VMT_AGENT_NEWEST", "include/vmtally/wakeup.h")) + 1)
NAME = f"vmtally-{VERSION}"


def metadata(licences: list[str]) -> bytes:
    return "\n".join([
        "Metadata-Version: 2.4",
        "Name: vmtally",
        f"Version: {VERSION}",
        "Summary: Count what CPython does, exactly; a performance gate for pytest suites",
        f"Requires-Python: >=3.{MINORS.start},<3.{MINORS.stop}",
        "Classifier: Framework :: Pytest",
        "Classifier: Typing :: Typed",
        *(f"License-File: {name}" for name in licences),
        "Description-Content-Type: text/markdown",
        "",
        (ROOT / "README.md").read_text("utf-8"),
    ]).encode()


def dynamic_sections(*binaries: Path) -> str:
    return subprocess.check_output(["readelf", "--wide", "--dynamic", "--version-info", *binaries],
                                   text=True, env={**os.environ, "LC_ALL": "C"})


def platform_tag(collector: Path, agent: list[Path]) -> str:
    """Read from the files themselves, so that the wheel claims no more than is true (PEP 600)."""
    machine = MACHINES[int.from_bytes(collector.read_bytes()[18:20], "little")]
    if "(NEEDED)" not in dynamic_sections(collector):
        return f"musllinux_1_1_{machine}"  # where the agent is refused, with the reason
    listing = dynamic_sections(collector, *agent)
    for library in re.findall(r"\(NEEDED\).*\[(.*)\]", listing):
        if not GLIBC.fullmatch(library):
            sys.exit(f"vmtally: the wheel would need {library}, which is not a part of glibc")
    listing = listing.replace("GLIBC_ABI_DT_RELR", "GLIBC_2.36")
    glibc = max(map(int, re.findall(r"Name: GLIBC_2\.(\d+)", listing)))
    return f"manylinux_2_{glibc}_{machine}"


def contents(stage: Path) -> Files:
    """Scripts go to PREFIX/bin and data to PREFIX, so the collector finds its agent as usual."""
    sources = {
        "vmtally/__init__.py": ROOT / "scripts/package/wheel_module.py",
        "vmtally/__init__.pyi": ROOT / "probes/python/vmtally.pyi",
        **{f"pytest_vmtally/{path.name}": path
           for path in sorted(ROOT.glob("scripts/pytest_vmtally/*.py"))},
        f"{NAME}.data/scripts/vmtally": stage / "vmtally",
        **{f"{NAME}.data/data/lib/vmtally/{path.relative_to(stage)}": path
           for path in sorted(stage.glob("agent/**/*")) if path.is_file()},
    }
    return {"vmtally/py.typed": b"", **{name: path.read_bytes() for name, path in sources.items()}}


def description(stage: Path, tags: list[str]) -> Files:
    licences = {"LICENSE": (ROOT / "LICENSE").read_bytes(),
                **wheel_licences.of_link(stage / "linked.txt")}
    wheel = ["Wheel-Version: 1.0", "Generator: vmtally", "Root-Is-Purelib: false",
             *(f"Tag: {tag}" for tag in tags)]
    files = {
        **{f"licenses/{name}": text for name, text in licences.items()},
        "METADATA": metadata(list(licences)),
        "WHEEL": "".join(f"{line}\n" for line in wheel).encode(),
        "entry_points.txt": b"[pytest11]\nvmtally = pytest_vmtally\n",
    }
    return {f"{NAME}.dist-info/{name}": text for name, text in files.items()}


def with_record(files: Files) -> Files:
    record = f"{NAME}.dist-info/RECORD"
    lines = []
    for name, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        lines.append(f"{name},sha256={digest},{len(data)}\n")
    return {**files, record: "".join([*lines, f"{record},,\n"]).encode()}


def pack(stage: Path, folder: Path) -> Path:
    platform = platform_tag(stage / "vmtally", list(stage.glob("agent/*.so")))
    # The ABI is "none" because the same files serve each of these, with the GIL or without.
    pythons = [f"cp3{minor}" for minor in MINORS]
    files = with_record({**contents(stage),
                         **description(stage, [f"{each}-none-{platform}" for each in pythons])})
    date = time.gmtime(max(int(os.environ.get("SOURCE_DATE_EPOCH", 0)), ZIP_EPOCH))[:6]
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as wheel:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name, date)
            entry.external_attr = (0o100755 if data.startswith(b"\x7fELF") else 0o100644) << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
    path = folder / f"{NAME}-{'.'.join(pythons)}-none-{platform}.whl"
    folder.mkdir(parents=True, exist_ok=True)
    path.write_bytes(archive.getvalue())
    return path


def build_wheel(wheel_directory: str, config_settings: object = None,
                metadata_directory: object = None) -> str:
    make = ["make", "-C", str(ROOT), f"-j{len(os.sched_getaffinity(0))}", "BUILD=build",
            "wheel-stage"]
    if not shutil.which("make") or subprocess.call(make):
        packages = (ROOT / "scripts/build/packages.txt").read_text().partition("[wheel]\n")[2]
        sys.exit("vmtally could not be compiled. On Debian, this installs what that takes:\n"
                 "  sudo apt install " + " ".join(packages.partition("\n\n")[0].split()))
    return pack(ROOT / "build/wheel", Path(wheel_directory)).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    def is_source(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        return None if entry.name.endswith("/__pycache__") else entry

    path = Path(sdist_directory, f"{NAME}.tar.gz")
    with tarfile.open(path, "w:gz") as archive:
        for name in ("LICENSE", "Makefile", "README.md", "pyproject.toml", "bpf", "collector",
                     "docs", "include", "probes", "scripts", "tests"):
            archive.add(ROOT / name, f"{NAME}/{name}", filter=is_source)
        text = metadata(["LICENSE"])
        entry = tarfile.TarInfo(f"{NAME}/PKG-INFO")
        entry.size = len(text)
        archive.addfile(entry, io.BytesIO(text))
    return path.name


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    print(f"  WHEEL    {pack(Path(sys.argv[1]), Path(sys.argv[2]))}")
