"""Finds the commands in the manual.

Write a command whole, with sudo if it needs that. The kind of its fenced block says what happens:

  none, sh   It is run. If it starts with "$ ", the lines without that are sample output.
  console    The same, and each line of output must really appear.
  ini        What the user types into the editor that the command before it opens.
  the rest   Not run.

Code in a sentence or a table is run if it starts with one of PROGRAMS and is more than a name such
as `vmtally stat`. So leave the program out of a fragment: `stat --by line`.

1234 and PID stand for a running service, and BINARY for its interpreter. A command that watches
that service gets Ctrl-C once it has done some work. The file of a -o must belong to the user.

Each page has its own copy of the checkout, with the files of docs/examples/ and samples/. Put a
program that a command names there, and have prepare.sh make any other file. List a command that
cannot run in NOT_HERE, in test_commands.py.
"""

import re
import subprocess
from dataclasses import dataclass, field

from support.paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), ROOT / "docs/vmtally.1.scd"]

SHELL = "", "sh", "console"
NOT_SHELL = "text", "json", "ini", "python", "promql", "c", "yaml"
CODE = re.compile(r"^ *```(?P<kind>\w*)\n(?P<block>.*?)^ *```$|`(?P<span>[^`]+)`", re.M | re.S)
PROGRAMS = (r"sudo|cd|make|vmtally|vmtally-python3|python3|\$PYTHON|pip|mypy|bpftrace|apt|systemctl"
            r"|journalctl|pyperformance|\w+-bpfcc|(\./|scripts/|build/)\S+")
INLINE_COMMAND = re.compile(rf"(?!vmtally \w+$)([A-Z_]+=\S+ )*({PROGRAMS}) ")


@dataclass
class Command:
    text: str
    shown: list[str] = field(default_factory=list)  # the output that the page has below it


@dataclass
class Block:
    """A fenced block, or one command in running text, whose kind is "inline"."""

    place: str
    kind: str
    text: str

    @property
    def commands(self):
        if self.kind in NOT_SHELL:
            return []
        prompts = self.text.startswith("$ ")
        commands = []
        for line in self.text.splitlines():
            if commands and not is_complete(commands[-1].text):
                commands[-1].text += "\n" + line
            elif prompts and not line.startswith("$ "):
                commands[-1].shown.append(line)
            elif line.strip():
                commands.append(Command(line.removeprefix("$ ")))
        return commands


def is_complete(command):
    """Whether a shell would run this without waiting for another line."""
    if command.endswith("\\"):
        return False
    return subprocess.run(["bash", "-nc", command], capture_output=True).returncode == 0


def blocks(page):
    text = page.read_text()
    for found in CODE.finditer(text):
        line = text.count("\n", 0, found.start()) + 1
        place = f"{page.name}:{line}"
        if found["span"] is None:
            assert found["kind"] in SHELL + NOT_SHELL, f"{place}: unknown kind of block"
            yield Block(place, found["kind"], found["block"])
        elif INLINE_COMMAND.match(span := " ".join(found["span"].split())):
            yield Block(place, "inline", span.replace("\\|", "|"))
