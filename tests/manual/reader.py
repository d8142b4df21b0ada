"""Someone who has built the project, and types what a page of the manual says."""

import re
import shlex

from manual import pages
from manual.shell import CTRL_C, PROMPT, Shell
from support import paths
from support.machine import AS_USER, HOME, LENT, USER, Machine
from support.process import wait_until

CHECKOUT = f"{HOME}/vmtally"
BUILT = "vmtally", "python", "agent", "reference/stock", paths.TARBALL.name
INSTALLED_PYTHON = "/usr/local/bin/vmtally-python3"

QUESTION = r"\[Y/n\] $"
# A command that watches running processes says one of these, and goes on until it is stopped.
WATCHES = r"\s(-p|-a|--cgroup)\b"
WATCHING = r"vmtally: counting|PER SECOND|Attaching \d+ probe"


def new_machine():
    built = *BUILT, *(path.name for path in paths.BUILD.glob("*.choice"))
    return Machine({"source": paths.ROOT,
                    **{f"build/{name}": paths.BUILD / name for name in built}})


def check_out(machine):
    """Gives the user the sources, the samples and what has been built, with nothing to remake."""
    copy = "rsync", "-rlpt", "--chmod=go=rX"
    machine.run(*copy, "--exclude=/.git", "--exclude=/build", "./", "docs/examples/",
                "tests/manual/samples/", CHECKOUT, folder=f"{LENT}/source")
    machine.run("find", CHECKOUT, "-exec", "touch", "--date=2000-01-01", "{}", "+")
    machine.run(*copy, "--exclude=lib/python3.*/test/", f"{LENT}/build", HOME)
    machine.run("ln", "-s", f"{HOME}/build", CHECKOUT)
    machine.run("chown", "-R", f"{USER}:", HOME)
    # Debian's wheels stand in for the package index.
    machine.path("/etc/pip.conf").write_text(
        "[global]\nno-index = yes\nfind-links = /usr/share/python-wheels\n")


class Reader:
    """Works in a copy of the checkout, beside a Python service that is already running."""

    def __init__(self, machine, cleanup, name):
        self.machine = machine
        self.folder = f"{HOME}/{name}"
        self.shell = Shell(machine, cleanup)
        self.shell.run(f"cp -a {CHECKOUT} {self.folder}; PYTHON={INSTALLED_PYTHON}")
        self.shell.run("export PGO=0")  # or `make deb` would build an interpreter
        self.service = cleanup.enter_context(machine.spawn(
            *AS_USER, "build/python/bin/python3", "app.py", "--serve", folder=self.folder))
        self.placeholders = dict.fromkeys(("1234", "PID"), self.service.stdout.read())
        self.placeholders["BINARY"] = INSTALLED_PYTHON

    def follow(self, page, wanted):
        """Types those of a page's commands that `wanted` accepts, in their order."""
        blocks = list(pages.blocks(page))
        for block, following in zip(blocks, [*blocks[1:], None]):
            if following and following.kind == "ini":
                self.prepare_editor(following.text)
            self.shell.run(f"cd {self.folder}")
            for command in block.commands:
                if wanted(command.text):
                    print(f"{block.place}: {command.text}")
                    self.check(command, block.kind, self.type(command.text))

    def prepare_editor(self, text):
        editor = self.machine.path("/usr/local/bin/editor")
        editor.write_text(f'#!/bin/bash\nprintf %s {shlex.quote(text)} >"${{!#}}"\n')
        editor.chmod(0o755)

    def type(self, text):
        """Returns the command's exit status."""
        self.shell.enter(re.sub(r"(?<= )\w+(?= |$)",
                                lambda word: self.placeholders.get(word[0], word[0]), text))
        waits = [QUESTION, *[WATCHING] * bool(re.search(WATCHES, text.partition(" -- ")[0]))]
        seen = self.shell.wait_for("|".join([PROMPT, *waits]))[0]
        if re.match(QUESTION, seen):
            self.shell.press("y\n")
        elif re.match(WATCHING, seen):
            self.serve_and_stop(seen)
        status = int(self.shell.wait_for(PROMPT)[1])
        print(self.shell.screen[-2000:])
        return status

    def serve_and_stop(self, announcement):
        if announcement.startswith("Attaching"):
            self.wait_for_bpftrace()
        self.service.resume()
        assert self.service.stdout.read() == "served"
        if announcement.startswith("Attaching"):
            self.wait_for_bpftrace()
        self.shell.press(CTRL_C)

    def wait_for_bpftrace(self):
        """It announces probes before it attaches them, and sees Ctrl-C only while it waits."""
        def waits():
            places = self.machine.run("ps", "-e", "-o", "comm,wchan:30").stdout
            return re.search(r"^(bpftrace|\S+\.bt) .*(ep_poll|epoll)", places, re.M)
        wait_until(waits, "bpftrace waits for events")

    def check(self, command, kind, status):
        screen = self.shell.screen
        fails_its_gate = any(line.startswith("Worse by more") for line in command.shown)
        assert status == (3 if fails_its_gate else 0)
        assert not re.search(r"^(vmtally: )?warning: ", screen, re.M)
        if kind == "console":
            assert set(command.shown) <= set(screen.splitlines())
        elif re.search(r"\bbpftrace\b", command.text):
            assert re.search(r"^@", screen, re.M)
        if output := re.search(r"\bvmtally .*?-o (\S+)", command.text):
            owner = "root" if "-u SUDO_UID" in command.text else USER
            self.shell.run(f"[[ -s {output[1]} && $(stat -c %U {output[1]}) == {owner} ]]")
