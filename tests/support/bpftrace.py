"""Running bpftrace. Its stderr is not checked: without tracefs it prints harmless errors."""

import json
import signal

from support.process import Child, run

COMMAND = ("bpftrace", "-f", "json", "-B", "line")

# bpftrace announces its probes before it attaches them, but prints a timer's line only afterwards.
# It looks for a SIGINT only if that interrupts its wait, or when it next handles an event, so one
# that lands just after the line would be lost. clear() is an event that prints nothing.
TIMER = """interval:ms:20 {
    if (!@ready) { @ready = 1; printf("ready\\n"); }
    @tick = 1; clear(@tick);
}"""


def settings(strlen):
    """Strings live on the 512-byte BPF stack, so a probe that reads several needs them short."""
    return {"BPFTRACE_STRLEN": strlen, "BPFTRACE_MAX_STRLEN": strlen}


class Output:
    """`maps` has each map under its name, such as "@"; `lines` has what printf printed."""

    def __init__(self, text):
        self.maps = {}
        self.lines = []
        for line in text.split("\n"):
            if not line.startswith('{"type"'):
                continue
            message = json.loads(line, strict=False)
            if message["type"] == "printf":
                self.lines.append(message["data"].removesuffix("\n"))
            elif message["type"] in ("map", "hist", "stats"):
                self.maps.update(message["data"])


def trace_command(program, *command, env=None, strlen=128):
    """Runs `bpftrace -c COMMAND`. bpftrace splits COMMAND at blanks, so name a script file."""
    words = " ".join(map(str, command))
    done = run(*COMMAND, "-e", program, "-c", words, env=settings(strlen) | (env or {}))
    return Output(done.stdout)


class Tracer(Child):
    """`bpftrace -p PID`, attached by the time that this returns."""

    def __init__(self, program, pid, strlen=128):
        super().__init__(*COMMAND, "-p", pid, "-e", f"{program}\n{TIMER}", env=settings(strlen))
        try:
            found = any('"ready\\n"' in line for line in iter(self.stdout.read, None))
            assert found, f"bpftrace did not attach:\n{self.stderr.rest()}"
        except BaseException:
            self.close()
            raise

    def stop(self):
        """Only the maps are sure to be whole: bpftrace drops the lines that wait at a signal."""
        self.signal(signal.SIGINT)
        self.finish()
        output = Output("\n".join(self.stdout.seen))
        output.lines.remove("ready")
        for name in "@ready", "@tick":
            output.maps.pop(name, None)
        return output
