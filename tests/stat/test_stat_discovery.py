"""Interpreters that the collector does not know: each is found, or the result is inexact.

The collector is suspended while a program runs, to make it as brief as can be.
"""

import os
import shutil
import signal

import pytest
from support import paths
from support.collector import wait_until_counting
from support.process import run, wait_until
from watching import SET_CLASS, WITH_WORK, exact, setting_class, suspended, warned

pytestmark = pytest.mark.bpf

# The standard library, for an executable that has been copied away from it.
AT_HOME = WITH_WORK | {"PYTHONHOME": paths.PROBED_INSTALL}


def pick_up(target):
    wait_until(lambda: target.do("is_instrumented()"), "the interpreter is picked up")
    return target


def as_seen_in(box, path):
    return f"/proc/{box.pid}/root{path}"


@pytest.fixture
def watch(box, attach, puppet, new_python):
    """watch() starts -a in the box, where a known interpreter idles so that there is a result."""
    box(puppet, new_python())
    return lambda *words: box(attach, "-a", "-e", "set_class,py_start", *words)


@pytest.fixture
def mount(box, tmp_path):
    """mount(name, ...) mounts something in the box, and gives its folder."""
    def mount(name, *words):
        (tmp_path / name).mkdir(exist_ok=True)
        box(run, "mount", *words, tmp_path / name)
        return tmp_path / name
    return mount


@pytest.fixture
def disk(mount, tmp_path):
    """disk(kind) mounts a new file system of that kind."""
    def make(kind):
        image = tmp_path / "image"
        run("truncate", "-s", "256M", image)
        run(f"mkfs.{kind}", "-q", image)
        folder = mount("disk", "-t", kind, "-o", "loop", image)
        image.unlink()
        return folder
    return make


@pytest.fixture
def overlay(mount, box, python):
    """overlay(name) mounts one more overlay of the same layer, and gives the interpreter there."""
    layers = mount("layers", "-t", "tmpfs", "none")
    box(run, "mkdir", layers / "lower")
    box(run, "cp", python.probes, layers / "lower/app")

    def make(name):
        upper, work = layers / f"{name}-upper", layers / f"{name}-work"
        box(run, "mkdir", upper, work)
        return mount(name, "-t", "overlay", "none", "-o",
                     f"lowerdir={layers}/lower,upperdir={upper},workdir={work}") / "app"
    return make


@pytest.mark.parametrize("gone", [False, True], ids=["there", "gone"])
def test_a_brief_run_is_noticed_however_it_is_loaded(unknown_command, watch, box, gone):
    probes, command = unknown_command
    collector = watch()
    with suspended(collector):
        box(run, *command, "-S", "-c", "")
        if gone:
            probes.unlink()
    assert warned(collector.stop(), probes, "not be reached" if gone else "start was missed")


def test_a_brief_run_in_a_container_that_has_gone_is_noticed(python, watch, box, tmp_path):
    """Outside, its path holds a program that is no interpreter."""
    app = shutil.copy("/bin/true", tmp_path / "app")
    collector = watch()
    with suspended(collector):
        box(run, "unshare", "--mount", "sh", "-c",
            'mount -t tmpfs none "$0" && cp "$1" "$0/app" && "$0/app" -V', tmp_path, python)
    assert warned(collector.stop(), app, "not be reached")


def test_a_small_program_that_has_gone_is_no_matter(watch, box, tmp_path):
    collector = watch()
    with suspended(collector):
        box(run, shutil.copy("/bin/sh", tmp_path), "-c", 'rm "$0"')
    assert exact(collector.stop()) == 0


def test_a_deleted_interpreter_is_reached_through_its_process(python, watch, box, puppet):
    collector = watch()
    with suspended(collector):
        target = box(puppet, python)
        python.probes.unlink()
    pick_up(target).do("set_class(3)")
    assert collector.stop().counts[SET_CLASS] == 3


def test_one_process_that_goes_on_to_another_interpreter(python, new_python, puppet, attach):
    target, other = puppet(python), new_python()
    collector = attach("-p", target.pid)
    with suspended(collector):
        target.order(f"os.execl({str(other)!r}, 'python', '-V')")
        target.wait()
    assert warned(collector.result(), other.probes, "start was missed")


def test_trace_warns_too(python, box, spawn):
    collector = box(spawn, paths.COLLECTOR, "trace", "-a", "-e", "set_class")
    wait_until_counting(collector)
    with suspended(collector):
        box(run, python, "-V")
        python.probes.unlink()
    collector.signal(signal.SIGINT)
    assert f"{python.probes} may be an interpreter" in collector.stderr.rest()


def test_news_that_did_not_fit_makes_the_result_inexact(watch, box, tmp_path):
    """Each of 320 programs takes 3.5 KB of a buffer of 1 MB to name."""
    folder = tmp_path.joinpath(*["x" * 250] * 14)
    folder.mkdir(parents=True)
    for number in range(320):
        shutil.copy("/bin/true", folder / str(number))
    collector = watch()
    with suspended(collector):
        box(run, "sh", "-c", 'for program in "$0"/*; do "$program"; done', folder)
    assert warned(collector.stop(), "fell behind the programs")


def test_btrfs_snapshots_are_different_files(python, disk, watch, box, puppet):
    top = disk("btrfs")
    box(run, "btrfs", "subvolume", "create", top / "a")
    box(run, "cp", python.probes, top / "a/app")
    box(run, "btrfs", "subvolume", "snapshot", top / "a", top / "b")
    assert len({os.stat(as_seen_in(box, top / name / "app")).st_ino for name in "ab"}) == 1
    collector = watch("--python", top / "a/app")
    with suspended(collector):
        for name in "ab":
            box(run, top / name / "app", "-V")
    assert warned(collector.stop(), top / "b/app", "start was missed")

    collector = watch()
    with suspended(collector):
        targets = [box(puppet, top / name / "app", env=AT_HOME) for name in "ab"]
    for target, times in zip(targets, (1, 1000)):
        pick_up(target).do(f"set_class({times})")
    assert collector.stop().counts[SET_CLASS] == 1001


def test_a_reused_inode_is_a_different_file(python, disk, watch, box, puppet):
    """It has the path, the size and the time of the program before it, too."""
    app = disk("ext4") / "app"
    collector = watch()
    inodes = set()
    for program in "/bin/true", python.probes:
        box(run, "cp", "--remove-destination", program, app)
        os.truncate(as_seen_in(box, app), python.probes.stat().st_size)
        os.utime(as_seen_in(box, app), (0, 0))
        inodes.add(os.stat(as_seen_in(box, app)).st_ino)
        with suspended(collector):
            box(run, app, "-V")
    assert len(inodes) == 1
    pick_up(box(puppet, app, env=AT_HOME)).do("set_class(3)")
    assert collector.stop().counts[SET_CLASS] == 3


def test_overlays_of_one_layer_show_one_file(overlay, watch, box):
    collector = watch("--python", overlay("first"))
    box(run, *setting_class(overlay("second"), 7), env=AT_HOME)
    assert exact(collector.stop()) == 7


def test_a_brief_run_in_an_overlay_is_found_by_its_path(overlay, watch, box):
    app, collector = overlay("only"), watch()
    with suspended(collector):
        box(run, app, "-V")
    assert warned(collector.stop(), app, "start was missed")


def test_a_file_that_is_copied_up_is_a_different_file(overlay, watch, box, puppet):
    app = overlay("only")
    collector = watch("--python", app)
    before = box(puppet, overlay("other"), env=AT_HOME)
    box(run, "sh", "-c", 'echo >>"$0"', app)
    pick_up(box(puppet, app, env=AT_HOME)).do("set_class(1)")
    assert before.do("set_class(20) or is_instrumented()")
    result = collector.stop()
    assert result.counts[SET_CLASS] == 21 and warned(result, app, "start was missed")


def test_a_process_on_a_file_from_before_a_copy_up_is_reported(overlay, watch, box, puppet):
    app = overlay("only")
    box(puppet, app, env=AT_HOME)
    box(run, "chmod", "700", app)
    assert warned(watch().stop(), app, "do not reach it")


def test_a_library_that_is_written_to_while_it_runs(shared_python, puppet, attach):
    target = puppet(shared_python)
    collector = attach("-p", target.pid)
    with suspended(collector), shared_python.probes.open("ab") as library:
        library.write(b"signature")
    assert warned(collector.stop(), shared_python.probes, "start was missed")


def test_an_idle_file_is_let_go_and_may_come_back(python, mount, watch, box, puppet):
    def start(name):
        folder = mount(name, "-t", "tmpfs", "none")
        box(run, "cp", python.probes, folder / "app")
        return pick_up(box(puppet, folder / "app", env=AT_HOME)), folder

    collector = watch()
    staying, _ = start("staying")
    leaving, folder = start("leaving")
    leaving.do("set_class(1)")
    leaving.finish()
    kept = mount("kept", "--bind", folder)
    wait_until(lambda: box(run, "umount", folder, status=None).returncode == 0, "it is unmounted")
    assert staying.do("set_class(20) or is_instrumented()")
    pick_up(box(puppet, kept / "app", env=AT_HOME)).do("set_class(300)")
    result = collector.stop()
    assert result.counts[SET_CLASS] == 321 and warned(result, kept / "app", "start was missed")
    assert str(folder / "app") in [found["path"] for found in result["interpreters"]]


def test_more_files_come_and_go_than_are_held_at_once(python, disk, watch, box, puppet):
    top, collector = disk("btrfs"), watch()
    box(run, "strip", "-o", top / "app", python.probes)
    apps = [top / f"app-{number}" for number in range(270)]
    for first in range(0, len(apps), 30):
        batch = apps[first:first + 30]
        box(run, "sh", "-c", 'for app; do cp --reflink "$0" "$app"; done', top / "app", *batch)
        for target in [box(puppet, app, "-S", env=AT_HOME) for app in batch]:
            pick_up(target).do("set_class(2)")
            target.finish()
    result = collector.stop()
    assert result.counts[SET_CLASS] == 2 * 270
    assert {found["path"] for found in result["interpreters"]} > set(map(str, apps))
