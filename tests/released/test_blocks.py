"""Blocks of other releases: one of layout 1, which is refused, and one from a later release."""

import json
import lzma
import struct
from pathlib import Path

import pytest
from support.paths import BUILD
from support.process import run

FIXTURES = Path(__file__).with_name("fixtures")
MAGIC = b"vmtally\0"
PAGE = 4096
FIRST_SEGMENT = 4 << 20  # the reference of its start
TALLY, TEXT, FUNCTION, SITE, CHECKPOINT, SHARES = 1, 3, 4, 5, 6, 7
NO_WANT = 0xFFFF


@pytest.fixture
def decode(tmp_path):
    def decode_files(declaration, block, *words, **options):
        (tmp_path / "declaration").write_bytes(declaration)
        (tmp_path / "block").write_bytes(block)
        done = run(BUILD / "decode-block", tmp_path / "declaration", tmp_path / "block", *words,
                   **options)
        return json.loads(done.stdout) if done.stdout else done.stderr
    return decode_files


def test_the_first_releases_declaration_is_refused(decode):
    schema = lzma.decompress((FIXTURES / "0.1.0/schema.xz").read_bytes())
    assert "declaration" in decode(schema, bytes(Block()), "all", status=1)


def declared_list(kind, entries):
    return struct.pack("<4I", kind, len(entries), len(entries[0]), 0) + b"".join(entries)


def later_declaration(first_slot=1):
    """200 wants, a group that we have never heard of, longer entries and an unknown list."""
    more = b"unknown!"
    wants = [struct.pack("<36sI", name.encode(), 1) + more
             for name in ["by_line", "regions", *(f"want{number}" for number in range(198))]]
    group = struct.pack("<24s24s3I2H", b"teleport", b"", first_slot, 0, 2, 199, 1) + more
    counters = [struct.pack("<48s48s38sH", name, b"", b"", NO_WANT) + more
                for name in (b"jumps", b"far_ns")]
    header = struct.pack("<8s2I20s4I2H", MAGIC, 2, 64, b"3.99.0", 3, 0, 2**32 - 1, 2**32 - 1,
                         NO_WANT, NO_WANT) + more
    return (header + declared_list(77, [more] * 3) + declared_list(1, wants) +
            declared_list(2, [group]) + declared_list(3, counters))


class Block:
    def __init__(self):
        self.records = b""

    def add(self, kind, form, *fields):
        body = struct.pack("<" + form, *fields)
        body += bytes(-len(body) % 8)
        reference = FIRST_SEGMENT + len(self.records)
        self.records += struct.pack("<2I", kind, 8 + len(body)) + body
        return reference

    def text(self, text):
        return self.add(TEXT, f"{len(text) + 1}s", text.encode())

    def __bytes__(self):
        """The second segment belongs to an unknown part, and cannot be read."""
        segments = struct.pack("<Q2IQ2I", 2 * PAGE, len(self.records), 0, 1 << 40, 64, 9)
        header = struct.pack("<8s2IQ", MAGIC, 2, 3000, 1).ljust(776, b"\0") + segments
        return header.ljust(PAGE, b"\0") + self.records


def test_an_unknown_counter_gets_its_declared_name_and_an_unknown_record_is_skipped(decode):
    block = Block()
    block.add(99, "3Q", 1000, 1000, 1000)
    tally = block.add(TALLY, "4Q", 1000, 7, 5_000_000_000, 1000)
    block.add(99, "Q", 1000)
    function = block.add(FUNCTION, "4IQ", block.text("a.py"), block.text("jump"), 3, 0, 1000)
    block.add(SITE, "6I2Q", tally, 2, function, 4, 0, 0, 4_000_000_000, 1000)
    result = decode(later_declaration(), bytes(block), "all", "line")
    assert (result["exact"], result["warnings"]) == (True, [])
    assert result["counts"] == {"teleport.jumps": 7, "teleport.far_ns": 5_000_000_000}
    assert result["rows"] == [{"key": {"file": "a.py", "function": "jump", "line": 4},
                               "first_line": 3, "counts": {"teleport.far_ns": 4_000_000_000}}]


def test_a_declaration_that_points_past_its_slots_is_refused(decode):
    assert "declaration" in decode(later_declaration(first_slot=2), bytes(Block()), "all", status=1)


@pytest.mark.parametrize("first, second, checkpoint", [
    ((10, 0), None, (100, 200)),
    ((15, 1), None, (100, 200)),
    ((15, 1), None, (105, 200)),
    ((15, 1), (3, 1), (105, 200)),
], ids=["not-begun", "share-added", "checkpoint-moved", "new-share-added"])
def test_a_process_killed_while_it_leaves_a_region_is_exact(decode, first, second, checkpoint):
    """The region had 10 jumps before, and the tally has grown by (5, 3) since it was entered."""
    block = Block()
    tally = block.add(TALLY, "3Q", 0, 105, 203)
    region = block.text("inside")
    opened = block.add(CHECKPOINT, "2I3Q", tally, region, 0, *checkpoint)
    for slot, share in (1, first), (2, second):
        if share:
            block.add(SHARES, "6IQI", opened, region, 1, 0, 0, 0, share[0] << 1 | share[1], slot)
    assert decode(later_declaration(), bytes(block), "all", "region")["rows"] == [
        {"key": {"region": "inside"}, "counts": {"teleport.far_ns": 3, "teleport.jumps": 15}}]
