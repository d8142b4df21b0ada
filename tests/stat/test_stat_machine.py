"""stat -a and --cgroup, and feeding Prometheus."""

import json
import signal
import socket
import urllib.request
from pathlib import Path

import pytest
from support.collector import vmtally, wait_until_counting
from support.paths import COLLECTOR, STOCK_PYTHON
from support.process import run, wait_until
from watching import LANES, SET_CLASS, WITH_WORK, exact, refusal, setting_class

pytestmark = pytest.mark.bpf


def times(count, *command):
    return "sh", "-c", f'for i in $(seq {count}); do "$@"; done', "sh", *command


def joining(folder, *command):
    return "sh", "-c", 'echo 0 >"$0/cgroup.procs" && exec "$@"', folder, *command


def test_fifty_short_interpreters_are_exact_from_their_start(python, attach, box):
    """With no site module, a start-up does the same work each time."""
    collector = box(attach, "-a", "--python", python, "-e", "set_class,py_start", "--by", "process")
    box(run, *times(50, *setting_class(python, 7)), env=WITH_WORK)
    result = collector.stop()
    assert (exact(result), result["processes"]) == (350, 50)
    assert len(set(result.rows("event.py_start", "pid").values())) == 1
    assert result.counts["event.py_start"] > 50 * 100


@LANES
def test_running_and_later_processes_are_counted(python, puppet, attach, box, lane):
    early, elsewhere = box(puppet, python), puppet(python)
    early.do("set_class(1000)")
    collector = box(attach, "-a", "-e", "set_class", *lane)
    early.do("set_class(1)")
    box(puppet, python).do("set_class(20)")
    elsewhere.do("set_class(1000)")
    result = collector.stop()
    assert (exact(result), result["processes"]) == (21, 2)


def test_an_interpreter_installed_later_is_picked_up(python, puppet, attach, box):
    collector = box(attach, "-a", "-e", "set_class,py_start")
    target = box(puppet, python)
    wait_until(lambda: target.do("is_instrumented()"), "the interpreter is picked up")
    target.do("set_class(3)")
    result = collector.stop()
    assert (result.counts[SET_CLASS], result["exact"]) == (3, False)


# LeakSanitizer cannot work under strace.
NO_INOTIFY = ("env LSAN_OPTIONS=detect_leaks=0 "
              "strace -Dqo /dev/null -e inject=inotify_add_watch:error=ENOSPC").split()


@pytest.mark.parametrize("under", [(), NO_INOTIFY], ids=["inotify", "inotify-full"])
def test_a_file_rewritten_in_place_is_read_again(python, puppet, attach, box, under):
    collector = box(attach, "-a", "--python", python, "-e", "set_class,py_start", under=under)
    image, descriptors = python.probes.read_bytes(), Path(f"/proc/{collector.pid}/fd")
    attached = len(list(descriptors.iterdir()))
    python.probes.write_bytes(STOCK_PYTHON.read_bytes())
    wait_until(lambda: len(list(descriptors.iterdir())) < attached, "its old probes are closed")
    python.probes.write_bytes(image)
    target = box(puppet, python)
    wait_until(lambda: target.do("is_instrumented()"), "the new contents are picked up")
    target.do("set_class(3)")
    result = collector.stop()
    assert result.counts[SET_CLASS] == 3 and "start was missed" in result["warnings"][0]


def test_an_interpreter_that_is_left_out_keeps_every_interval_inexact(python, puppet, spawn, box):
    image = python.probes.read_bytes()
    python.probes.write_bytes(image.replace(b"vmtally_batch\0flush", b"vmtally_batch\0flash"))
    box(puppet, python)
    collector = box(spawn, COLLECTOR, "stat", "-a", "-I", 10, "-f", "json")
    assert [json.loads(collector.stdout.read())["exact"] for _ in range(3)] == [False] * 3


def test_a_machine_without_python_gives_no_table_of_zeros(box):
    assert "nothing was counted" in refusal(box(vmtally, "stat", "-a", "-d", 0.01, status=1))


@LANES
def test_cgroups_tell_services_apart(new_cgroup, python, puppet, attach, box, lane):
    (web, web_name), (inner, inner_name) = new_cgroup("web"), new_cgroup("web/inner")
    jobs, jobs_name = new_cgroup("jobs")
    server, worker = box(puppet, *joining(web, python)), box(puppet, *joining(jobs, python))
    options = "-e", "set_class", "--by", "cgroup", *lane
    everything = box(attach, "-a", *options)
    narrowed = [box(attach, "--cgroup", path, *options) for path in (web, web_name)]
    server.do("set_class(1)")
    worker.do("set_class(20)")
    box(run, *joining(inner, *setting_class(python, 300)), env=WITH_WORK)
    assert everything.stop().rows(SET_CLASS, "cgroup") == {
        web_name: 1, jobs_name: 20, inner_name: 300}
    for result in (collector.stop() for collector in narrowed):
        assert exact(result) == 301
        assert result.rows(SET_CLASS, "cgroup") == {web_name: 1, inner_name: 300}


def test_an_unknown_cgroup_is_refused():
    assert "no cgroup '/tmp'" in refusal(vmtally("stat", "--cgroup", "/tmp", status=1))


def test_node_exporter_serves_running_totals(python, puppet, spawn, box, tmp_path):
    def served():
        try:
            with opener.open(f"http://127.0.0.1:{port}/metrics") as response:
                lines = response.read().decode().splitlines()
        except OSError:
            return None
        assert "node_textfile_scrape_error 0" in lines
        return [line.split()[-1] for line in lines if "set_class" in line and line[0] != "#"]

    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]
    spawn("prometheus-node-exporter", f"--web.listen-address=127.0.0.1:{port}", "--log.level=error",
          "--collector.disable-defaults", "--collector.textfile",
          f"--collector.textfile.directory={tmp_path}")
    output = tmp_path / "python.prom"
    collector = box(spawn, COLLECTOR, "stat", "-a", "--python", python, "-I", 20,
                    "-f", "prometheus", "-o", output)
    wait_until_counting(collector)
    wait_until(lambda: served() == ["0"], "an idle machine is served")
    box(run, *setting_class(python, 30), env=WITH_WORK)
    wait_until(lambda: served() == ["30"], "an ended process is served")
    box(puppet, python).do("set_class(4)")
    wait_until(lambda: served() == ["34"], "a running process is added")
    collector.signal(signal.SIGTERM)
    collector.wait()
    run("promtool", "check", "metrics", input=output.read_text())
