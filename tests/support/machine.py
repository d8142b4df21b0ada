"""A disposable machine: this one's files under a layer in memory, with its own processes,
network and cgroups, a real systemd, and a user who may call sudo."""

import contextlib
import os
import tempfile
from pathlib import Path

from support.paths import TESTS
from support.process import Child, run, wait_until

USER = "reader"
HOME = f"/home/{USER}"
AS_USER = ("setpriv", f"--reuid={USER}", f"--regid={USER}", "--init-groups", "--reset-env",
           "env", "LANG=C.UTF-8")
LENT = "/run/lent"
ROOTS_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"


def own_cgroup():
    hierarchy = run("findmnt", "-nf", "-t", "cgroup2", "-o", "TARGET").stdout.strip()
    return Path(hierarchy + Path("/proc/self/cgroup").read_text().partition("0::")[2].strip())


def remove_cgroup(top):
    wait_until(lambda: "populated 0" in (top / "cgroup.events").read_text(), "the machine is off")
    for folder, _, _ in os.walk(top, topdown=False):
        os.rmdir(folder)


def joining(cgroup):
    return lambda: (cgroup / "cgroup.procs").write_text("0")


class Machine(contextlib.ExitStack):
    """Boots when it is entered. Nothing that happens inside outlives it.

    Machine({"name": path}) lets it read that file or folder as /run/lent/name.
    """

    def __init__(self, lent):
        super().__init__()
        self._lent = [word for name, path in lent.items() for word in (f"{LENT}/{name}", path)]

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            self._boot(stack)
            self.run("useradd", "--create-home", "--user-group", "--shell=/bin/bash", USER)
            self.path("/etc/sudoers.d/user").write_text(f"{USER} ALL=(ALL:ALL) NOPASSWD: ALL\n")
            self.push(stack.pop_all())
        return self

    def _boot(self, stack):
        self._cgroup = Path(tempfile.mkdtemp(prefix="vmtally-test-", dir=own_cgroup()))
        stack.callback(remove_cgroup, self._cgroup)
        self._cgroup.chmod(0o755)
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        keeper = stack.enter_context(Child(
            "setpriv", "--pdeathsig=KILL", "unshare", "--mount", "--pid", "--net", "--uts", "--ipc",
            "--cgroup", "--kill-child", TESTS / "support/boot.sh", folder, *self._lent,
            preexec_fn=joining(self._cgroup)))
        assert keeper.stdout.read() == "booting", keeper.stderr.rest()
        self._init = int(run("pgrep", "--parent", keeper.pid).stdout)
        wait_until(self.path("/run/systemd/private").exists, "systemd listens")
        self.run("systemctl", "is-system-running", "--wait")

    def path(self, inside):
        """One of the machine's files, for this process only: rsync would resolve it outside."""
        return Path(f"/proc/{self._init}/root{inside}")

    def _inside(self, start, command, folder, options):
        return start("nsenter", f"--target={self._init}", "--all", "env", "-i", f"--chdir={folder}",
                     f"PATH={ROOTS_PATH}", *command,
                     preexec_fn=joining(self._cgroup / "init.scope"), **options)

    def run(self, *command, folder="/", **options):
        """As support.process.run, inside and as root. Put AS_USER first to be the user."""
        return self._inside(run, command, folder, options)

    def spawn(self, *command, folder="/", **options):
        """Likewise for a support.process.Child."""
        return self._inside(Child, command, folder, options)
