"""Reads a CPython source tree and prints what vmtally must know about it.

usage: generate_tables.py tables|opcodes TREE

`tables` is cpython_tables.h, which probes/common/builtin.c puts into the declaration. `opcodes`
is cpython_opcodes.h, which tells the eval loop which of its statistics the tables already imply.
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

FAILURE_KINDS = 36
# Kinds below this mean the same in every family.
COMMON_KINDS = 9
# Families whose SPEC_FAIL_ macros do not carry the family's own name.
KIND_PREFIXES = {
    "LOAD_ATTR": "ATTR",
    "STORE_ATTR": "ATTR",
    "LOAD_SUPER_ATTR": "SUPER",
    "BINARY_SUBSCR": "SUBSCR",
    "STORE_SUBSCR": "SUBSCR",
    "FOR_ITER": "ITER",
    "SEND": "ITER",
}
FAMILIES_WITH_MISS_REASONS = {"LOAD_ATTR", "STORE_ATTR"}
# Its only way to fail after its guards is to run out of memory.
ALWAYS_INLINES = {"CALL_ALLOC_AND_ENTER_INIT"}


@dataclass
class Opcode:
    name: str
    number: int
    family: str | None
    handler: str

    @property
    def after_guards(self) -> str:
        """The part of a specialized form that runs whenever it does not miss."""
        return self.handler.rpartition("DEOPT_IF(")[2] if "DEOPT_IF(" in self.handler else ""

    @property
    def hits(self) -> int:
        """0 also if a hit can be followed by a miss: the VM must count those itself."""
        hits = self.after_guards.count(", hit);")
        return hits if hits == self.handler.count(", hit);") else 0

    @property
    def inlined_py_calls(self) -> int:
        certain = self.after_guards
        if self.name not in ALWAYS_INLINES:
            certain = certain.partition("goto error")[0]
        return len(re.findall(r"\(inlined_py_calls\)|DISPATCH_INLINED\(\w", certain))

    @property
    def frames_pushed(self) -> int:
        return len(re.findall(r"_PyFrame_Push\w*Unchecked\(", self.after_guards))


def read_opcodes(tree: Path) -> list[Opcode]:
    ids = (tree / "Include/opcode_ids.h").read_text()
    cases = (tree / "Python/generated_cases.c.h").read_text()
    metadata = (tree / "Include/internal/pycore_opcode_metadata.h").read_text()

    numbers = {name: int(n) for name, n in re.findall(r"#define (\w+) +(\d+)", ids)}
    handlers = dict(re.findall(r"TARGET\((\w+)\) \{(.*?)\n {8}\}\n", cases, re.DOTALL))
    table = metadata.partition("_PyOpcode_Deopt[256] = {")[2].partition("}")[0]
    generic = dict(re.findall(r"\[(\w+)\] = (\w+),", table))
    families = {family for form, family in generic.items() if form != family}
    return [
        Opcode(name, numbers[name], family if family in families else None, handlers.get(name, ""))
        for name, family in generic.items()
    ]


def failure_kinds(specializer: str, family: str) -> list[str]:
    prefix = KIND_PREFIXES.get(family, family) + "_"
    names = [f"kind_{kind}" for kind in range(FAILURE_KINDS)]
    for name, kind in re.findall(r"#define SPEC_FAIL_(\w+) +(\d+)", specializer):
        if int(kind) >= FAILURE_KINDS:
            sys.exit(f"SPEC_FAIL_{name} is {kind}, but only {FAILURE_KINDS} kinds fit: raise"
                     " FAILURE_KINDS in generate_tables.py and VMT_FAILURE_KINDS in counts.h")
        if int(kind) < COMMON_KINDS or name.startswith(prefix):
            names[int(kind)] = name.removeprefix(prefix).lower()
    return names


def families_of(opcodes: list[Opcode]) -> list[Opcode]:
    return [opcode for opcode in opcodes if opcode.family == opcode.name]


def define(macro: str, terms: list[str], separator: str) -> None:
    print(f"#define {macro} \\\n    " + f"{separator} \\\n    ".join(terms) + "\n")


def print_tables(tree: Path, opcodes: list[Opcode]) -> None:
    specializer = (tree / "Python/specialize.c").read_text()
    version = re.findall(r'PY_VERSION +"(.*)"', (tree / "Include/patchlevel.h").read_text())[0]
    families = families_of(opcodes)
    index = {family.name: str(i) for i, family in enumerate(families)}

    print(f'#define VMT_PYTHON_VERSION "{version}"')
    print("#define VMT_SERVES(want) 1")
    print("#define VMT_DECLARED_OPCODES VMT_OPCODES")
    print(f"#define VMT_DECLARED_FAMILIES {len(families)}\n")
    define("VMT_OPCODE_ROWS", [
        f'[{op.number}] = {{"{op.name}", {index.get(op.family or "", "VMT_NO_FAMILY")},'
        f" {op.hits}, {op.inlined_py_calls}, {op.frames_pushed}}}" for op in opcodes], ",")
    define("VMT_FAMILY_ROWS(X)", [
        f"X({i}, {family.number}, {int('_Py_Specialize_' in family.handler)},"
        f" {int(family.name in FAMILIES_WITH_MISS_REASONS)})"
        for i, family in enumerate(families)], "")
    define("VMT_FAILURE_KIND_ROWS", [
        ", ".join(f'{{"{kind}"}}' for kind in failure_kinds(specializer, family.name))
        for family in families], ",")


def print_opcodes(opcodes: list[Opcode]) -> None:
    def test(macro: str, members: list[Opcode]) -> None:
        define(f"{macro}(op)", ["(0", *(f"(op) == {op.name}" for op in members), "0)"], " ||")

    define("VMT_EACH_OPCODE(X)", [f"X({op.name})" for op in opcodes if op.handler], "")
    test("VMT_HITS_IMPLIED", [op for op in opcodes if op.hits])
    test("VMT_INLINING_IMPLIED", [op for op in opcodes if op.inlined_py_calls])


def main() -> None:
    if len(sys.argv) != 3 or sys.argv[1] not in ("tables", "opcodes"):
        sys.exit(__doc__)
    tree = Path(sys.argv[2])
    print("/* Generated by generate_tables.py. */")
    if sys.argv[1] == "tables":
        print_tables(tree, read_opcodes(tree))
    else:
        print_opcodes(read_opcodes(tree))


if __name__ == "__main__":
    main()
