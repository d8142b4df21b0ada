"""The licences of the libraries inside the wheel's collector, from the packages that had them."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

HEADER_LIBRARIES = [Path("/usr/include/uthash.h")]
# Their licences ask for no notice in a program that links them.
TOOLCHAIN = re.compile(r"lib(vmtally|gcc\w*|c_nonshared|pthread|dl|rt|supc\+\+)\.a")

NOTICE = """\
vmtally is under the MIT licence in LICENSE. Its program `vmtally` also holds these libraries,
unchanged. Each has its licence in the file named after its source package.

{}

`apt-get source PACKAGE=VERSION` fetches a library's source. libelf and libdw are used under the GNU
Lesser General Public License, version 3 or later, and glibc, if it is listed, under version 2.1 or
later. To use builds of your own, install their archives, and run `make wheel` in vmtally's
source.
"""


def query(*words: str) -> str:
    done = subprocess.run(["dpkg-query", *words], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"vmtally: cannot tell which licence {words[-1]} has: {done.stderr.strip()}")
    return done.stdout


def of_link(trace: Path) -> dict[str, bytes]:
    """Texts by file name. `trace` holds what the linker printed for --trace."""
    if not shutil.which("dpkg-query"):
        sys.exit("vmtally: the wheel takes its libraries' licences from dpkg; build it on Debian")
    archives = {Path(name).resolve() for name in re.findall(r"/[^\s()]+\.a\b", trace.read_text())}
    texts, lines = {}, []
    for library in sorted(archives) + HEADER_LIBRARIES:
        if TOOLCHAIN.fullmatch(library.name):
            continue
        package = query("--search", str(library)).partition(": ")[0]
        source, version = query("--show", "-f", "${source:Package} ${source:Version}",
                                package).split()
        lines.append(f"  {library.name:<16}{source}={version}")
        text = Path("/usr/share/doc", package.partition(":")[0], "copyright").read_bytes()
        texts[f"{source}.txt"] = text
        # Debian's files only point to the long licences.
        for name in re.findall(rb"/usr/share/common-licenses/([\w.-]*\w)", text):
            common = Path("/usr/share/common-licenses", name.decode())
            texts[f"{common.name}.txt"] = common.read_bytes()
    return {"NOTICE": NOTICE.format("\n".join(lines)).encode(), **texts}
