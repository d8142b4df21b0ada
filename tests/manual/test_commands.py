"""Every command in the manual, typed as it is written by a user who is not root.

That happens in a disposable machine: namespaces, a layer in memory over the root file system, and
systemd. So /usr, /etc and /var must be on that file system, and no package may be installed
meanwhile.
"""

import re

import pytest

from manual import pages
from manual.reader import CHECKOUT, Reader, check_out, new_machine
from support.collector import vmtally
from support.machine import AS_USER, LENT, USER
from support.paths import ROOT, TARBALL
from support.process import run, wait_until

# What cannot run here: its pattern, why, and the make target that does run it.
NOT_HERE = [
    (r"^make (test|lint|unit-test|pytest)\b", "these tests, or slower ones", "itself"),
    (r"^(sudo )?make (PGO=1 )?(bench|fuzz|soak)\b|-m scripts\.bench", "takes minutes", "itself"),
    (r"^make tables$", "changes the checkout", "itself"),
    (r"/path/to/Python-", "builds CPython", "all"),
    (r"^make REFCOUNTS=1$", "builds CPython", "test-refcounts"),
    (r"python3 -m test\b", "CPython's whole suite", "test-cpython"),
    (r"install pyperf\b|bm_|diff base\.json", "Debian has no pyperf", "test-conda"),
    (r"\bpyperformance ", "downloads its benchmarks' dependencies", None),
    (r"-bpfcc ", "needs the kernel's headers", None),
]


def runs_here(command):
    return not any(re.search(pattern, command) for pattern, _, _ in NOT_HERE)


def commands(page):
    return [command.text for block in pages.blocks(page) for command in block.commands]


COMMANDS = {page: commands(page) for page in pages.PAGES}
INSTALLING = ROOT / "docs/install.md"
USING = [page for page in pages.PAGES if page != INSTALLING and any(map(runs_here, COMMANDS[page]))]


@pytest.fixture(scope="module")
def installed():
    with new_machine() as machine:
        check_out(machine)
        machine.run(*AS_USER, "./prepare.sh", folder=CHECKOUT)
        yield machine


@pytest.mark.bpf
@pytest.mark.parametrize("page", USING, ids=lambda page: page.name)
def test_page(page, installed, cleanup):
    reader = Reader(installed, cleanup, page.name)
    if any("Tools/scripts/" in command for command in COMMANDS[page]):
        installed.run("tar", "-xf", f"{LENT}/build/{TARBALL.name}", "--strip-components=1",
                      "--wildcards", "*/Tools/scripts", "*/Python/specialize.c",
                      "*/Include/cpython", folder=reader.folder)
    reader.follow(page, runs_here)


@pytest.mark.bpf
def test_installing(cleanup):
    """The page leaves the service counting, with its output in a folder that is not root's."""
    machine = cleanup.enter_context(new_machine())
    check_out(machine)
    machine.run("install", "-d", "-o", USER, "/srv/metrics")
    Reader(machine, cleanup, INSTALLING.name).follow(INSTALLING, runs_here)

    def log():
        return machine.run("journalctl", "-o", "cat", f"_PID={pid}", "-q").stdout

    pid = machine.run("systemctl", "show", "-P", "MainPID", "vmtally").stdout.strip()
    assert "/srv/metrics/vmtally.prom" in machine.path(f"/proc/{pid}/cmdline").read_text()
    # It has tried to write there by the time that it counts.
    assert wait_until(log, "the service speaks").startswith("vmtally: counting")


def test_what_cannot_run_here_is_in_the_manual_and_has_its_target():
    everything = [command for found in COMMANDS.values() for command in found]
    targets = set(re.findall(r"^  make (\S+)", run("make", "-C", ROOT, "help").stdout, re.M))
    for pattern, _, target in NOT_HERE:
        assert any(re.search(pattern, command) for command in everything), pattern
        assert target in {*targets, "itself", None}
    named = {found[1] for command in everything
             if (found := re.search(r"\bmake (?:\w+=\S+ )*([a-z][\w.-]*)(?: |$)", command))}
    assert "test" in named and named <= targets


def test_the_man_page_has_only_real_options():
    page = (ROOT / "docs/vmtally.1.scd").read_text()
    synopses = re.findall(r"^\*vmtally (\w+)\*(.*)", page, re.M)
    assert synopses
    for command, synopsis in synopses:
        usage = vmtally(command, "--help").stdout
        options = r"(?<![\w-])--?[a-z][a-z-]*"
        assert set(re.findall(options, synopsis)) <= set(re.findall(options, usage))
