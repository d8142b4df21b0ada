"""Python is found however its process came to be."""

import re
import shutil

import pytest

from sample.sampling import BURN, CPU, RATE, is_near, sample
from support import stock
from support.collector import stat
from support.paths import TESTS
from support.process import run

pytestmark = pytest.mark.bpf

WAITS = BURN + """
from support.guest import pause
pause()
burn(0.1)
pause()
"""


def linker_of(python):
    return re.search(r"interpreter: (.*)]", run("readelf", "-l", python).stdout)[1]


def test_workers_forked_behind_the_back_of_cpython(plain, script):
    """As uWSGI does by default. The worker's thread gets the stack of one that stayed behind."""
    program = script(BURN + """
import ctypes, os, threading
def stay(): asleep.set(), time.sleep(1000)
asleep = threading.Event()
threading.Thread(target=stay, daemon=True).start()
asleep.wait(), time.sleep(0.05)
if not ctypes.PyDLL(None).fork():
    burn(0.1)
    thread = threading.Thread(target=burn, args=[0.1])
    thread.start(), thread.join()
    os._exit(0)
os.wait()
""")
    times = sample("thread,function", "--", plain, program).rows(CPU, "function", "tid")
    burnt = [time for (function, _), time in times.items() if function == "burn"]
    assert len(burnt) == 2 and all(is_near(time, 10**8) for time in burnt)


@pytest.mark.parametrize("version", ["3.12", "3.15"])
def test_a_command_started_through_the_dynamic_linker(plain, script):
    program = script(BURN + "burn(0.1)")
    result = sample("script,function", "--", linker_of(plain), "--inhibit-cache", "--library-path",
                    "/no/python", plain, program)
    assert is_near(result.rows(CPU, "script", "function")[str(program), "burn"], 10**8)


@pytest.mark.parametrize("kind", ["python", "shared_python", "stock"])
def test_counts_and_time_of_one_that_is_running(kind, request, script, spawn, attach):
    python = stock.find("3.14") if kind == "stock" else request.getfixturevalue(kind)
    target = spawn(linker_of(python), python, script(WAITS))
    target.paused()
    collector = attach("-e", "time,py_start", "--rate", RATE, "--by", "function", "-p", target.pid)
    target.step()
    result = collector.stop()
    assert is_near(result.rows(CPU, "function")["burn"], 10**8)
    assert result.rows("event.py_start", "function")["burn"] == 1


def test_a_library_with_another_name(shared_python, script, tmp_path_factory):
    folder = tmp_path_factory.mktemp("host")
    run("cc", "-o", folder / "host", TESTS / "stat/programs/host.c", "-ldl")
    library = shutil.copy(shared_python.probes, folder / "plugin.so")
    result = sample("function", "--", folder / "host", library, shared_python, "-S",
                    script(BURN + "burn(0.2)"))
    assert is_near(result.rows(CPU, "function")["burn"], 2 * 10**8)


def test_a_script_that_has_left_its_folder_is_not_put_into_another(python, script, spawn, attach):
    program = script("import os; os.chdir('/usr')" + WAITS)
    target = spawn(python, program.name, cwd=program.parent)
    target.paused()
    collector = attach("-e", "time", "--by", "script", "-p", target.pid)
    target.step()
    assert collector.stop().rows(CPU, "script").keys() == {program.name}


def test_regions_cannot_be_seen_without_the_agent(spawn):
    child = spawn(stock.find("3.13").path, "-c", "print(flush=True)\nwhile True: pass")
    child.stdout.read()
    result = stat("-e", "time", "--by", "region", "-p", child.pid, "-d", 0.5)
    assert not result["exact"] and not result["rows"]
    assert [text for text in result["warnings"] if text.startswith("no region can be seen")]
