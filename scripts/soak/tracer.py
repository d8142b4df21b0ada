"""Attaches to one probe as any tracer does, in a hundredth of the time that a collector takes."""

import ctypes
import os
import platform
import re
import struct
import subprocess
from pathlib import Path

from .common import require

SYS_BPF = {"x86_64": 321, "aarch64": 280}[platform.machine()]
PROG_LOAD, LINK_CREATE, TYPE_KPROBE, UPROBE_MULTI = 5, 28, 2, 48
RETURN_0 = struct.pack("<BBhiBBhi", 0xb7, 0, 0, 0, 0x95, 0, 0, 0)
libc = ctypes.CDLL(None, use_errno=True)


def bpf(command: int, form: str, *fields: int | bytes) -> int:
    """Bytes are passed by their address."""
    kept = [ctypes.create_string_buffer(each) if isinstance(each, bytes) else each
            for each in fields]
    attributes = struct.pack(form, *(ctypes.addressof(each) if isinstance(each, ctypes.Array)
                                     else each for each in kept))
    fd: int = libc.syscall(SYS_BPF, command, attributes, len(attributes))
    require(fd >= 0, f"bpf: {os.strerror(ctypes.get_errno())}; this run needs Linux 6.6")
    return fd


class Tracer:
    def __init__(self, file: Path, probe: str) -> None:
        elf = subprocess.run(["readelf", "-nlW", file], capture_output=True, text=True).stdout
        segments = [(int(offset, 16), int(address, 16))
                    for offset, address in re.findall(r"LOAD +(\w+) (\w+)", elf)]
        (place, semaphore), = re.findall(
            rf"Name: {probe}\s+Location: (\w+), Base: \w+, Semaphore: (\w+)", elf)
        self.file = file
        self.offsets = [
            next(struct.pack("Q", wanted - address + offset)
                 for offset, address in reversed(segments) if address <= wanted)
            for wanted in (int(place, 16), int(semaphore, 16))]
        self.program = bpf(PROG_LOAD, "IIQQ44xI", TYPE_KPROBE, 2, RETURN_0, b"GPL", UPROBE_MULTI)

    def __del__(self) -> None:
        os.close(self.program)

    def attach(self, pid: int) -> int:
        """Returns the link's descriptor."""
        return bpf(LINK_CREATE, "I4xI4xQQQ8xI4xI4x", self.program, UPROBE_MULTI, bytes(self.file),
                   *self.offsets, 1, pid)
