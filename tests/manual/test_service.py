"""The Debian package under real dpkg, and its unit, as shipped, under a real systemd."""

import gzip
import os
import re
from pathlib import Path

import pytest

from support import paths
from support.collector import vmtally
from support.machine import AS_USER, HOME, LENT, USER, Machine
from support.process import run, wait_until

pytestmark = pytest.mark.bpf

PACKAGE = f"{LENT}/vmtally.deb"
OUTPUT = "/var/lib/prometheus/node-exporter/vmtally.prom"
ENABLED = "/etc/systemd/system/multi-user.target.wants/vmtally.service"
PROGRAM = "class A: pass\nfor _ in range(321): A().__class__ = A"


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """An emulated machine is given one, since packing takes long there."""
    if given := os.environ.get("VMTALLY_PACKAGE"):
        return Path(given).resolve()
    folder = tmp_path_factory.mktemp("package")
    build = os.path.relpath(paths.BUILD, paths.ROOT)
    run("make", "-C", paths.ROOT, f"BUILD={build}", "-o", f"{build}/python/bin/python3",
        "-o", f"{build}/vmtally", "deb", "PGO=0", f"DEB_FOLDER={folder}", env={"MAKEFLAGS": ""})
    [made] = folder.iterdir()
    return made


class Service:
    """The installed unit. Only its interval is changed, so that tests need not wait."""

    def __init__(self, machine):
        self.machine = machine
        settings = machine.path("/etc/systemd/system/vmtally.service.d")
        settings.mkdir()
        (settings / "quick.conf").write_text("[Service]\nEnvironment=INTERVAL_MS=200\n")
        self.sudo("dpkg", "--install", PACKAGE)

    def sudo(self, *command):
        return self.machine.run(*AS_USER, "sudo", *command).stdout

    def show(self, name):
        return self.machine.run("systemctl", "show", "-P", name, "vmtally").stdout.strip()

    def messages(self):
        self.machine.run("journalctl", "--sync")
        return self.machine.run("journalctl", "-o", "cat", "-t", "vmtally", "-q").stdout

    def metrics(self, holding):
        """Waits until the file has a line that matches, and returns all of it."""
        def read():
            assert self.show("SubState") == "running", self.messages()
            text = self.machine.run(*AS_USER, "cat", OUTPUT, status=None).stdout
            return re.search(holding, text, re.M) and text
        return wait_until(read, f"{OUTPUT} has {holding}")

    def start(self):
        self.sudo("systemctl", "enable", "--now", "vmtally")
        self.metrics("^vmtally_exact")


@pytest.fixture
def service(package):
    with Machine({"vmtally.deb": package}) as machine:
        yield Service(machine)


def set_class(cgroup):
    return rf'^vmtally_rare_events_total{{(?=.*"{cgroup}")(?=.*"set_class").*}} 321$'


def test_the_unit_counts_other_users_interpreters(service, cleanup):
    machine = service.machine
    private = f"{HOME}/private/python3"
    machine.run(*AS_USER, "install", "-Dm700", "/usr/bin/vmtally-python3", private)
    machine.run("install", "-d", "-o", "daemon", os.path.dirname(OUTPUT))
    running = cleanup.enter_context(machine.spawn(
        *AS_USER, private, "-c", f"import os; os.write(1, b'\\n'); os.read(0, 1)\n{PROGRAM}"))
    assert running.stdout.read() == ""

    service.start()
    running.finish()
    machine.run("systemd-run", "--unit=shop", f"--uid={USER}", "sh", "-c",
                'vmtally-python3 -c "$0"; sleep infinity', PROGRAM)
    service.metrics(set_class("/init.scope"))
    assert "\nvmtally_exact 1\n" in service.metrics(set_class("/system.slice/shop.service"))
    assert re.fullmatch(r"vmtally: counting .*\n", service.messages())

    unknown = f"{HOME}/unknown/python3"
    machine.run(*AS_USER, "install", "-D", private, unknown)
    machine.run(*AS_USER, unknown, "-c", "pass")
    service.metrics("^vmtally_exact 0$")
    wait_until(lambda: unknown in service.messages(), "the journal names the new interpreter")


def test_the_package_restarts_and_stops_the_service(service):
    machine = service.machine
    assert (service.show("ActiveState"), service.show("UnitFileState")) == ("inactive", "disabled")
    service.start()

    before = service.show("MainPID")
    service.sudo("dpkg", "--install", PACKAGE)
    service.metrics("^vmtally_exact 1$")
    after = service.show("MainPID")
    assert after != before
    assert machine.run("readlink", f"/proc/{after}/exe").stdout == "/usr/bin/vmtally\n"

    service.sudo("dpkg", "--remove", "vmtally")
    assert service.show("LoadState") == "not-found" and not machine.path(f"/proc/{after}").exists()
    assert not machine.path(OUTPUT).exists() and not machine.path("/usr/lib/vmtally").exists()
    assert machine.path(ENABLED).is_symlink()
    service.sudo("dpkg", "--purge", "vmtally")
    assert not machine.path(ENABLED).is_symlink()


def test_an_upgrade_leaves_a_stopped_service_stopped(service):
    service.sudo("systemctl", "enable", "vmtally")
    service.sudo("dpkg", "--install", PACKAGE)
    assert (service.show("ActiveState"), service.show("UnitFileState")) == ("inactive", "enabled")


def test_what_the_package_declares(package, tmp_path):
    depends = run("dpkg-deb", "--field", package, "Depends").stdout
    for library in "libbpf", "libncursesw", "libssl", "libsqlite3", "libffi":
        assert library in depends
    assert "libtk" not in depends

    name = "./usr/share/doc/vmtally/changelog.gz"
    run("sh", "-c", 'dpkg-deb --fsys-tarfile "$0" | tar -x "$1"', package, name, cwd=tmp_path)
    changelog = gzip.decompress((tmp_path / name).read_bytes()).decode()
    parsed = run("dpkg-parsechangelog", "-l-", "-SVersion", input=changelog)
    assert (parsed.stdout.split(), parsed.stderr) == (vmtally("--version").stdout.split()[1:], "")
