"""What we know of each version of CPython agrees with that version's own headers."""

from sample.sampling import PROGRAMS, compile_against
from support.paths import ROOT
from support.process import run


def test_the_file_is_what_the_script_writes(plain, minor):
    """A free-threaded build, and an earlier release, must give the same file."""
    written = run(plain, "-B", ROOT / "probes/tools/generate_version.py").stdout
    assert (ROOT / f"probes/versions/3.{minor}.c").read_text() == written


def test_what_every_version_has_alike(plain, tmp_path):
    compile_against(plain, f"-I{ROOT}/bpf", f"-I{ROOT}/include", "-o", tmp_path / "alike",
                    PROGRAMS / "alike.c")
    assert run(tmp_path / "alike").stdout == ""
