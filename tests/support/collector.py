"""Running the collector."""

import json
import signal
import tempfile
from pathlib import Path

from support.paths import COLLECTOR
from support.process import Child, run


def vmtally(*arguments, under=(), **options):
    """Runs any vmtally command; the other options are those of support.process.run."""
    return run(*under, COLLECTOR, *arguments, **options)


class Result(dict):
    """A JSON result. `stdout` and `stderr` hold what was printed while it was counted."""

    def __init__(self, path, stdout="", stderr=""):
        super().__init__(json.loads(Path(path).read_bytes()))
        self.stdout = stdout
        self.stderr = stderr

    @property
    def counts(self):
        return self["counts"]

    def formatted(self, form, *view):
        """This result as `vmtally report -f FORM` prints it."""
        with tempfile.NamedTemporaryFile("w", suffix=".json") as saved:
            json.dump(self, saved)
            saved.flush()
            return vmtally("report", saved.name, "-f", form, *view).stdout

    def rows(self, counter, *keys):
        """Sums one counter's rows by some of their keys: {key, or tuple of keys: count}."""
        sums = {}
        for row in self["rows"]:
            if count := row["counts"].get(counter):
                values = tuple(row["key"].get(key) for key in keys)
                index = values[0] if len(keys) == 1 else values
                sums[index] = sums.get(index, 0) + count
        return sums


def stat(*arguments, **options):
    """Runs `vmtally stat ARGUMENTS` to its end, as in stat("-e", "rare", "--", python, script)."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "result.json")
        done = vmtally("stat", "-o", output, *arguments, **options)
        return Result(output, done.stdout, done.stderr)


def wait_until_counting(collector):
    """Waits until a Child that runs vmtally says that its probes are in place."""
    for line in iter(collector.stderr.read, None):
        if line.startswith("vmtally: counting"):
            return
    raise AssertionError(f"the collector never started counting: {collector.stderr.seen}")


class Attached(Child):
    """`vmtally stat ARGUMENTS` with -p or -a, counting by the time that this returns."""

    def __init__(self, *arguments, under=(), **options):
        self._folder = tempfile.TemporaryDirectory()
        self.output = Path(self._folder.name, "result.json")
        super().__init__(*under, COLLECTOR, "stat", "-o", self.output, *arguments, **options)
        try:
            wait_until_counting(self)
        except BaseException:
            self.close()
            raise

    def result(self):
        """Waits for the collector to end by itself."""
        stdout = self.finish()
        self.stderr.rest()
        return Result(self.output, stdout, "\n".join(self.stderr.seen))

    def stop(self, number=signal.SIGINT):
        self.signal(number)
        return self.result()

    def close(self):
        super().close()
        self._folder.cleanup()
