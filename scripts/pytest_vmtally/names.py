"""The names of regions. collector/compare/runs.h says how `vmtally diff` reads them."""

from __future__ import annotations

import re
import zlib
from collections import Counter

import pytest

ASIDE = "vmtally: "  # diff compares no region whose name starts so
FIXTURES = " (fixtures)"
NAME_LIMIT = 400  # bytes; a region's name is cut at about 500

# As object.__repr__(), functions and mocks show theirs.
ADDRESS = re.compile(r"(?<= at 0x)[0-9a-f]{8,}|(?<= id=')\d{10,}(?='>)")
NAME = pytest.StashKey[str]()


def digest(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='backslashreplace')):08x}"


def region_name(text: str) -> str:
    text = ADDRESS.sub("...", text).replace("\0", r"\x00")
    whole = text.encode(errors="backslashreplace")
    if len(whole) <= NAME_LIMIT:
        return whole.decode()
    return f"{whole[:NAME_LIMIT].decode(errors='ignore')}...{digest(text)}"


def name_of(node: pytest.Item | pytest.Collector) -> str:
    return node.stash.get(NAME, "") or region_name(node.nodeid)


def tell_apart(item: pytest.Item, seen: Counter[str]) -> None:
    """Numbers the tests whose ids differ only in an address, in the order of their collection."""
    if ADDRESS.search(item.nodeid):
        name = region_name(item.nodeid)
        seen[name] += 1
        item.stash[NAME] = f"{name} #{seen[name]}"
