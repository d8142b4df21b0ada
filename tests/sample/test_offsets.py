"""What the sampler knows of each version agrees with that version's headers and modules."""

from sample.sampling import PROGRAMS, compile_against
from support.paths import ROOT
from support.process import run

OPCODES = """
import dis, sys
def units(name):
    name = name.removeprefix("INSTRUMENTED_")
    if sys.version_info >= (3, 13) or name in ("LINE", "INSTRUCTION", "CACHE"):
        return 0
    return 1 + dis._inline_cache_entries[dis._all_opmap[dis.deoptmap.get(name, name)]]
for number, name in enumerate(dis._all_opname[:256]):
    if not name.startswith("<"):
        print(number, name, units(name))
"""


def test_offsets_and_opcodes(plain, tmp_path):
    sources = [ROOT / "collector" / name
               for name in ("sample/offsets.c", "sample/opcodes.c", "base/text.c",
                            "base/memory.c")]
    compile_against(plain, "-D_GNU_SOURCE", *(f"-I{ROOT / name}" for name in
                                              ("collector", "bpf", "include")),
                    "-o", tmp_path / "tables", PROGRAMS / "tables.c", *sources)
    assert run(tmp_path / "tables").stdout == run(plain, "-c", OPCODES).stdout
