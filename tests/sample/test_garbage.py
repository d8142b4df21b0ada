"""Frames that are garbage are counted as lost. They give no row, and stop nothing."""

import pytest

from sample.sampling import BURN, CPU, PERIOD, PROGRAMS, compile_against, is_near, sample

pytestmark = pytest.mark.bpf
ROUNDS = 2500

PROGRAM = BURN + f"""
import ctypes, sys
def sound(): pass
def damaged(): pass
def show(function, seed, rounds):
    ctypes.PyDLL(sys.argv[1]).show_frames(
        ctypes.py_object(function.__code__), ctypes.c_long(seed), ctypes.c_long(rounds),
        sys.argv[2] == "stack")
show(sound, 0, 200)
start = time.thread_time_ns()
show(damaged, int(sys.argv[3]), {ROUNDS})
print(time.thread_time_ns() - start)
burn(0.02)
"""


def test_garbage(plain, version, script, tmp_path):
    library, program = tmp_path / "garbage.so", script(PROGRAM)
    compile_against(plain, "-shared", "-fPIC", "-o", library, PROGRAMS / "garbage.c")
    for key in "stack", "line":
        seed = int.from_bytes(f"{version}{key}".encode(), "little") % 2**31
        result = sample(f"{key},detail", "--", plain, program, library, key, seed)
        frames = result["frames"] if key == "stack" else [row["key"] for row in result["rows"]]
        places = {(frame["file"], frame["function"]) for frame in frames if "file" in frame}

        ours = {function for file, function in places if file == str(program)}
        assert {"sound", "burn"} <= ours <= {"<module>", "sound", "show", "burn"}
        for file, function in places:
            assert file.endswith(".py") or file.startswith(("<frozen ", "<string>")), file
            assert all(part.strip("<>").isidentifier() for part in function.split(".")), function
        assert is_near(result["lost_samples"] * PERIOD, int(result.stdout))
        assert result["samples"] * PERIOD == result.counts[CPU]
