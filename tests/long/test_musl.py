"""A CPython on musl, as Alpine has, which cannot load the agent."""

import os

from support.collector import vmtally
from support.paths import TARBALL
from support.process import run

# CPython's configure trusts gcc's own platform name, which is glibc's.
COMPILER = '#!/bin/sh\n[ "$1" = --print-multiarch ] || exec musl-gcc "$@"\n'


def test_preload_is_refused_and_programs_run_untouched(script, tmp_path):
    compiler, python = script(COMPILER, "cc"), tmp_path / "prefix/bin/python3"
    compiler.chmod(0o755)
    for command in (("tar", "xf", TARBALL, "--strip-components=1"),
                    ("./configure", f"CC={compiler}", "OPT=-O0", f"--prefix={tmp_path}/prefix",
                     "--disable-test-modules", "--without-ensurepip", "--without-mimalloc",
                     "--with-pkg-config=no"),
                    ("make", f"-j{os.cpu_count()}", "install", "COMPILEALL_OPTS=-h")):
        run(*command, cwd=tmp_path, timeout=3600)
    assert "cannot load vmtally's agent" in vmtally("preload", python, status=1).stderr
    command = python, "-c", "import sys; print(sys.path)"
    alone, counted = run(*command), vmtally("stat", "--", *command, status=125)
    assert (alone.stderr, counted.stdout) == ("", alone.stdout)
    assert all(line.startswith("vmtally: ") for line in counted.stderr.splitlines())
