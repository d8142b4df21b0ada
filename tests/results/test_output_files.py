"""Output files: whole or not at all, and only where their user may write."""

import json
import os
import resource
import shutil
import socket
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest
from markup import Packed
from samples import VERSION1, made_up, refusal, report

from support.collector import vmtally
from support.paths import COLLECTOR
from support.privileges import NOBODY, SUDO
from support.process import Child, run

STRANGER = 54322

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act for other users")


@pytest.fixture
def shared():
    """A folder that, like /tmp, everyone can reach and write."""
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o1777)
    yield folder
    shutil.rmtree(folder)


def write(path, **options):
    return vmtally("report", VERSION1, "-f", "json", "-o", path, **options)


def test_a_file_is_replaced_whole_and_keeps_its_mode(save, tmp_path):
    path = save(b"old", "out")
    path.chmod(0o640)
    with path.open("rb") as reader:
        write(path)
        assert reader.read() == b"old"
    assert json.loads(path.read_bytes()) == report(VERSION1)
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert os.listdir(tmp_path) == ["out"]


def test_a_refused_input_leaves_the_old_output(save):
    path = save(b"old", "out")
    refusal("report", save(b"{"), "-o", path)
    assert path.read_bytes() == b"old"


@pytest.mark.parametrize("name, cause", [
    ("absent/out", "No such file"), (".", "Is a directory"), ("new/", "No such file"),
    ("loop", "symbolic links"), ("x" * 300, "too long")])
def test_an_unwritable_path_is_refused_before_any_work(name, cause, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    message = refusal("report", tmp_path / "no-such-input", "-o", f"{tmp_path}/{name}")
    assert "cannot write" in message and cause in message


def test_our_own_symlinks_are_followed(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "folder").symlink_to(tmp_path / "real")
    (tmp_path / "latest").symlink_to("folder/../real/out")
    write(tmp_path / "latest")
    assert (tmp_path / "latest").is_symlink()
    assert json.loads((tmp_path / "real/out").read_bytes()) == report(VERSION1)


@needs_root
@pytest.mark.parametrize("link_to, output", [
    ("private/kept", "planted"), ("private/new", "planted"), ("private", "planted/kept"),
    ("private/kept", "ours")])
def test_another_users_symlink_is_never_followed(link_to, output, shared):
    (shared / "private").mkdir()
    (shared / "private/kept").write_text("untouched")
    (shared / "ours").symlink_to("planted")
    (shared / "planted").symlink_to(shared / link_to)
    os.lchown(shared / "planted", STRANGER, STRANGER)

    message = refusal("report", VERSION1, "-o", shared / output)
    assert "'planted' is another user's symlink" in message
    assert {path.name: path.read_text() for path in (shared / "private").iterdir()} == {
        "kept": "untouched"}


@needs_root
def test_another_users_fifo_is_refused(shared):
    os.mkfifo(shared / "out")
    os.chown(shared / "out", STRANGER, STRANGER)
    assert "another user's" in refusal("report", VERSION1, "-o", shared / "out")


@needs_root
def test_under_sudo_the_user_owns_the_file_and_needs_the_right(shared):
    command = *SUDO, COLLECTOR, "report", VERSION1, "-o"
    run(*command, shared / "out")
    assert ((shared / "out").stat().st_uid, (shared / "out").stat().st_gid) == (NOBODY, NOBODY)

    (shared / "roots").mkdir()
    (shared / "roots").chmod(0o775)
    for name, mode in (("read-only", 0o644), ("sticky", 0o666)):
        (shared / name).touch()
        (shared / name).chmod(mode)
    for name in ("roots/out", "read-only", "sticky"):
        assert "who ran sudo" in run(*command, shared / name, status=1).stderr


@needs_root
def test_under_sudo_a_page_shows_only_source_that_the_user_may_read(shared, save):
    source = shared / "app.py"
    source.write_text("private = 1\n")
    key = {"file": str(source), "function": "f", "line": 1}
    result = save(made_up({"event.line": 1}, [(key, {"event.line": 1})]))
    for mode, shown in ((0o644, True), (0o640, False)):
        source.chmod(mode)
        page = run(*SUDO, COLLECTOR, "report", result, "-f", "html").stdout
        assert ("private = 1" in Packed(page).text) == shown


@needs_root
@pytest.mark.parametrize("name", ["-", "/dev/stdout", "/dev/fd/1"])
def test_under_sudo_a_stream_of_roots_is_written(name):
    done = run(*SUDO, COLLECTOR, "report", VERSION1, "-f", "json", "-o", name)
    assert json.loads(done.stdout) == report(VERSION1)


def test_streams_and_devices_are_written_in_place(tmp_path):
    expected = report(VERSION1)
    for name in ("-", "/dev/stdout", "/dev/fd/1"):
        assert json.loads(write(name).stdout) == expected
    assert json.loads(write("/dev/stderr").stderr) == expected
    assert write("/dev/null").stdout == "" and stat.S_ISCHR(os.stat("/dev/null").st_mode)

    os.mkfifo(tmp_path / "fifo")
    with Child("cat", tmp_path / "fifo") as reader:
        write(tmp_path / "fifo")
        assert json.loads(reader.finish()) == expected

    ours, theirs = socket.socketpair()
    with ours, theirs:
        write(f"/dev/fd/{theirs.fileno()}", pass_fds=[theirs.fileno()])
        assert json.loads(ours.recv(1 << 16)) == expected


def test_when_the_disk_fills_the_result_goes_to_stderr(save, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    path = save(b"old", "out")
    for done in (write(path, status=1, preexec_fn=limit_file_size), write("/dev/full", status=1)):
        message, _, rest = done.stderr.partition("\n")
        assert "cannot write" in message and json.loads(rest) == report(VERSION1)
    assert path.read_bytes() == b"old" and os.listdir(tmp_path) == ["out"]


def test_a_reader_that_has_gone_is_no_error():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([COLLECTOR, "report", VERSION1], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")
