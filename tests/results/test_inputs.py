"""Inputs as people save them, and inputs that must be refused."""

import gzip
import json
import os
import random

import pytest
from samples import VERSION1, function, made_up, refusal, report

from support.collector import vmtally

RESAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "blank lines": lambda text: ("\n \n" + text.replace("\n", "\n\n")).encode(),
    "trailing blanks": lambda text: text.replace("\n", " \t\n").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
}

REFORMATTED = {
    "sorted": lambda text: json.dumps(json.loads(text), sort_keys=True, indent="\t"),
    "compact": lambda text: json.dumps(json.loads(text), separators=(",", ":")),
    "floats": lambda text: json.dumps(json.loads(text, parse_int=float)),
    "exponents": lambda text: text.replace("1500000", "1.5E+6"),
    "other time": lambda text: text.replace("T03:04:05Z", " 04:04:05.250+01:00"),
    "escaped slashes": lambda text: text.replace("/", "\\/"),
    "new members": lambda text: text.replace('"key"', '"new": [{"a": null}], "key"').replace(
        '"host"', '"later": {"counts": -1.5, "b": [true, false]}, "host"'),
}


@pytest.mark.parametrize("way", RESAVED)
def test_resaved_files_read_the_same(way, save, dumps):
    for path in (VERSION1, dumps / "shapes.txt"):
        assert report(save(RESAVED[way](path.read_text("utf-8")))) == report(path)


@pytest.mark.parametrize("way", REFORMATTED)
def test_reformatted_json_reads_the_same(way, save):
    assert report(save(REFORMATTED[way](VERSION1.read_text("utf-8")).encode())) == report(VERSION1)


def test_files_that_follow_each_other_add_up(save, dumps):
    for path in (VERSION1, dumps / "shapes.txt"):
        assert report(save(2 * path.read_bytes())) == report(path, save(path.read_bytes()))


def test_a_file_cut_anywhere_is_refused_as_truncated(save, dumps):
    chance = random.Random(0)
    for whole in (VERSION1.read_bytes().rstrip(), (dumps / "shapes.txt").read_bytes().rstrip()):
        line_end = whole.rindex(b"\n") + 1
        for size in [len(whole) - 1, line_end, *chance.sample(range(8, len(whole)), 40)]:
            path = save(whole[:size])
            message = refusal("report", path)
            assert str(path) in message and "truncated" in message, (size, message)


def with_counts(text):
    return b'{"format": "vmtally", "version": 1, "counts": {%b}}' % text


@pytest.mark.parametrize("content, cause", [
    (b"", "empty"),
    (b" \r\n", "empty"),
    (b"name,count\nx,1\n", "not a vmtally result"),
    (b"\x7fELF\0\0", "not a vmtally result"),
    (b"[1, 2]", "not a vmtally result"),
    (b'{"version": "1.0", "benchmarks": []}', "not a vmtally result"),
    (gzip.compress(b"{}"), "gzip"),
    (b'{"counts": [], "format": "vmtally", "version": 3}', "version 3 is newer"),
    (b'{"format": "vmtally", "counts": {}}', "version"),
    (b'{"format": "vmtally", "version": 1}', 'lacks its "counts"'),
    (with_counts(b"") + b"\noops", ":2: other text"),
    (with_counts(b'"a": -1'), "whole number"),
    (with_counts(b'"a": 1.5'), "whole number"),
    (with_counts(b'"a": "1"'), "expected a number"),
    (with_counts(b'"a": 18446744073709551616'), "64 bits"),
    (with_counts(b'"a": 1, "a": 1'), "twice"),
    (with_counts(b'"a": 1,'), "expected a string"),
    (with_counts(b'"%b": 1' % (b"a" * 128)), "1 to 127 bytes"),
    (with_counts(b'"%b": 1' % (b"\xff" * 100)), "not UTF-8"),
    (made_up({"a": 1}, [(function("f"), {"a": 2})]), "rows of a add up to more"),
    (made_up({}, started="yesterday"), "'yesterday'"),
    (made_up({}, seconds=-1), "negative"),
    (made_up({}, host="x" * (2**20 + 1)), "limit of 1 MiB"),
    (made_up({}, command=["x"] * 65537), "65,536"),
    (b'{"a":' + b"[" * 100_000, "limit of 32 levels"),
    (b"opcode[100].execution_count : 5\n", "opcodes by number"),
    (b"opcode[NOP].execution_count : many\nx: 1\n", ":1: expected 'key: count'"),
    (b"opcode[NOP].execution_count : 99999999999999999999\n", "64 bits"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_bad_input_is_refused_by_name_and_cause(content, cause, save):
    path = save(content)
    message = refusal("report", VERSION1, path)
    assert str(path) in message and cause in message


def test_a_comparison_is_not_a_result(save):
    comparison = vmtally("diff", VERSION1, VERSION1, "-f", "json").stdout
    assert "a comparison" in refusal("report", save(comparison.encode()))


def test_an_input_past_the_size_limit_is_refused(save):
    path = save(b"{")
    os.truncate(path, 257 << 20)
    assert "limit of 256 MiB" in refusal("report", path)


def test_troubled_folders_are_refused(tmp_path):
    assert "No such file" in refusal("report", tmp_path / "absent")
    assert "holds no results" in refusal("report", tmp_path)
    os.mkfifo(tmp_path / "pipe")
    assert "not a regular file" in refusal("report", tmp_path)
    (tmp_path / "loop").symlink_to(".")
    assert "limit of 16" in refusal("report", tmp_path)


def test_odd_names_keep_separate_rows_in_valid_json(save):
    long = "d/" * 200
    names = ["é", "e\u0301", "名", "\U0001f40d", "\udc80", "\udc81", "a\0b", "a\0c",
             long + "one.py", long + "two.py", "RAW1", "RAW2"]
    rows = [(function("f", file=name), {"event.call": 1}) for name in names]
    content = json.dumps(made_up({"event.call": len(names)}, rows)).encode()
    path = save(content.replace(b"RAW1", b"\xe9").replace(b"RAW2", b"\xc0\xaf"))

    output = vmtally("report", path, "-f", "json").stdout.encode("utf-8")
    assert {row["key"]["file"] for row in json.loads(output)["rows"]} == {
        *names[:4], "\\udc80", "\\udc81", "a\\x00b", "a\\x00c", *names[8:10], "\\xe9", "\\xc0\\xaf"}
