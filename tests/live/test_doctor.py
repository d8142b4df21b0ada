"""vmtally doctor, on a sound machine and with one thing taken away at a time."""

import re

import pytest
from support.paths import STOCK_PYTHON
from support.process import run

pytestmark = pytest.mark.bpf


def findings(*command, status=0):
    """{subject: (verdict, text, remedy)}. Whatever is wrong must have a remedy."""
    done = run(*command, status=status)
    assert done.stderr == ""
    rows = re.findall(r"^(\w+) +(\S+) +(.*)(?:\n +remedy: (.*))?", done.stdout, re.M)
    for verdict, _, _, remedy in rows:
        assert bool(remedy) == (verdict in ("FAILED", "warning")), done.stdout
    return {subject: (verdict, text, remedy) for verdict, subject, text, remedy in rows}


def failures(found):
    return {subject for subject, (verdict, _, _) in found.items() if verdict == "FAILED"}


def test_a_sound_machine_and_target(collector, python, idle):
    child = idle(python)
    found = findings(collector, "doctor", "-p", child.pid)
    for subject in "kernel", "BTF", "privileges", "lockdown", "programs", "trial", "target":
        assert found[subject][0] == "ok"
    assert str(python.probes) in found["target"][1]

    child.suspend()
    assert "SIGCONT" in findings(collector, "doctor", "-p", child.pid)["target"][2]


@pytest.mark.parametrize("wrapper, subject, remedy", [
    (["setpriv", "--bounding-set=-all"], "privileges", "CAP_BPF and CAP_PERFMON"),
    (["setpriv", "--bounding-set=-all,+bpf"], "privileges", "give it CAP_PERFMON"),
    (["unshare", "--map-root-user"], "privileges", "on the host"),
    (["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /sys/kernel/btf && exec "$@"', "-"],
     "BTF", "CONFIG_DEBUG_INFO_BTF"),
    (["unshare", "--pid", "--fork"], "/proc", "--mount-proc"),
], ids=["no capability", "one capability", "user namespace", "no BTF", "foreign proc"])
def test_one_cause_is_one_failure(collector, wrapper, subject, remedy):
    found = findings(*wrapper, collector, "doctor", status=1)
    assert failures(found) == {subject}
    assert remedy in found[subject][2]
    assert ("vmtally stat -- COMMAND" in found[subject][2]) == (subject != "/proc")
    assert found["trial"][0] == "skipped"


@pytest.mark.parametrize("content, mode", [
    ("none [integrity] confidentiality", "integrity"),
    ("none integrity [confidentiality]", "confidentiality"),
    ("", "not stated"),
])
def test_lockdown_is_named_by_its_file_but_judged_by_trying(collector, content, mode):
    """The kernel's own mode cannot be raised for a test, since it could not be lowered again."""
    found = findings("unshare", "--mount", "sh", "-ec", """
        mount -t tmpfs none /sys/kernel/security
        echo "$1" >/sys/kernel/security/lockdown
        exec "$0" doctor""", collector, content)
    assert found["lockdown"][:2] == ("ok", f"BPF may read kernel memory (mode: {mode})")


def test_targets_that_cannot_be_counted(collector, spawn, idle):
    other, stock = spawn("cat"), idle(STOCK_PYTHON)

    def verdict(pid):
        found = findings(collector, "doctor", "-p", pid, status=1)
        assert failures(found) == {"target"}
        return found["target"][1]

    assert "without vmtally's probes" in verdict(stock.pid)
    assert "is not CPython" in verdict(other.pid)
    other.finish()
    assert "there is no process" in verdict(other.pid)


def test_a_broken_or_missing_interpreter(collector, python):
    (python.path.parents[1] / "lib/python3.13").unlink()
    python.probes.chmod(0o644)
    assert failures(findings(collector, "doctor", status=1)) == {"trial"}
    python.probes.unlink()
    found = findings(collector, "doctor")
    assert (found["interpreter"][0], found["trial"][0]) == ("warning", "skipped")
