"""vmtally list."""

import re

import pytest
from support.collector import vmtally
from support.paths import STOCK_PYTHON
from support.process import run, run_json


def table(text, title):
    """The rows of one table, as {first column: the rest}."""
    lines = text.split(f"\n{title}\n")[1].split("\n\n")[0].splitlines()[1:]
    rows = (re.fullmatch(r"  (\S+)  +(.*)", line) for line in lines)
    return {row[1]: row[2] for row in rows if row}


def names(selection, *target):
    return vmtally("list", "-e", selection, *target).stdout.split()


def test_every_set_has_a_cost_and_selects_something():
    sets = table(vmtally("list").stdout, "Sets")
    assert {"events", "exceptions", "rare", "vm", "all"} < set(sets)
    for name, rest in sets.items():
        assert re.search(r"  (next to nothing|low|high|very high)", rest)
        assert names(name)


def test_it_names_the_sets_that_all_leaves_out():
    text = vmtally("list").stdout
    everything = set(names("all"))
    left_out = [name for name in table(text, "Sets") if everything.isdisjoint(names(name))]
    named = re.search(r"all and \* leave out .*: (.*)\.", text)[1]
    assert re.split(", | and ", named) == left_out


def test_events_and_specialized_forms_are_those_of_stock():
    events, families = run_json(STOCK_PYTHON, "-c", """if True:
        import json, opcode, sys
        print(json.dumps([list(vars(sys.monitoring.events)), opcode._specializations]))""")
    events.remove("NO_EVENTS")
    assert sorted(names("events,instruction")) == sorted(f"event.{e.lower()}" for e in events)
    assert set(names("miss.*")) == {f"miss.{form}" for forms in families.values() for form in forms}
    assert table(vmtally("list").stdout, "Specialization families") == {
        family: str(len(forms)) for family, forms in families.items()}


def test_the_table_of_counters_covers_each_counter_and_no_other():
    patterns = [re.sub("[A-Z]+", "[^.]+", name)
                for name in table(vmtally("list").stdout, "Counters")]
    counters = names("all,time,waits,tasks,memory")
    assert not [name for name in counters if not re.fullmatch("|".join(patterns), name)]
    text = "\n".join(counters)
    assert not [pattern for pattern in patterns if not re.search(f"^{pattern}$", text, re.M)]


def test_probes_are_those_that_readelf_finds(shared_python, idle):
    notes = re.findall(r"Provider: (\w+)\s+Name: (\w+)",
                       run("readelf", "-n", shared_python.probes).stdout)
    public = {":".join(note) for note in notes if note[0] != "vmtally_batch"}
    child = idle(shared_python)
    for target in [shared_python], ["-p", child.pid]:
        text = vmtally("list", *target).stdout
        assert f"interpreter: {shared_python.probes}\n" in text
        assert set(table(text, "Probes")) == public and "file lacks" not in text
        assert all(table(text, "Sets")[name].startswith("yes") for name in ("pairs", "all"))
        assert f"has {len(notes) - len(public)} more probes" in text


def test_a_target_is_described_by_its_own_file(python):
    image = python.probes.read_bytes()
    image = image.replace(b"LOAD_ATTR_SLOT" + bytes(30), b"LOAD_ATTR_SPOT" + bytes(30))
    python.probes.write_bytes(image.replace(b"python\0audit\0", b"python\0edict\0"))
    assert names("miss.LOAD_ATTR_S*", python) == ["miss.LOAD_ATTR_SPOT"]
    assert "lacks" in table(vmtally("list", python).stdout, "Probes")["python:audit"]


def test_a_group_that_only_the_file_knows_is_listed(python):
    image = python.probes.read_bytes()
    python.probes.write_bytes(image.replace(b"frame".ljust(48, b"\0"), b"comet".ljust(48, b"\0")))
    listed = table(vmtally("list", python).stdout, "Counters")
    assert sorted(listed.keys() - table(vmtally("list").stdout, "Counters").keys()) == sorted(
        name.replace("frame.", "comet.") for name in names("frames"))


@pytest.mark.parametrize("words, status, message", [
    (["/bin/true"], 1, "is not CPython"),
    (["/no/such/python"], 1, "does not exist"),
    (["-p", "12", "python3"], 2, "more than one target"),
    (["-e", "rares"], 2, "did you mean 'rare'"),
])
def test_refusals(words, status, message):
    done = vmtally("list", *words, status=status)
    assert done.stdout == "" and message in done.stderr and done.stderr.count("\n") == 1


def test_a_bare_name_is_a_file_in_the_current_folder(python):
    text = vmtally("list", python.probes.name, cwd=python.probes.parent).stdout
    assert f"interpreter: {python.probes}\n" in text
