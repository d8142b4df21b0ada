"""Gives a test to the same pytest-xdist worker in every run, and not to whichever is free."""

from __future__ import annotations

import zlib
from collections.abc import Callable

from xdist.scheduler import LoadScheduling  # type: ignore


def group_of(nodeid: str) -> str:
    """xdist adds "@group" to the id of a test that has one."""
    return nodeid.rpartition("@")[2] if nodeid.rfind("@") > nodeid.rfind("]") else nodeid


# By --dist: what the tests that must share a worker have in common.
UNITS: dict[str, Callable[[str], str]] = {
    "load": str,
    "worksteal": str,
    "loadscope": lambda nodeid: nodeid.partition("[")[0].rpartition("::")[0],
    "loadfile": lambda nodeid: nodeid.partition("::")[0],
    "loadgroup": group_of,
}


class FixedScheduling(LoadScheduling):  # type: ignore
    """Hands out all the tests at once. After a crash, the rest go by load as usual."""

    collection: list[str] | None

    def schedule(self) -> None:
        if self.collection is not None:
            super().schedule()
        elif self._check_nodes_have_same_collection():
            self.hand_out()

    def hand_out(self) -> None:
        self.collection = collection = list(next(iter(self.node2collection.values())))
        self.maxschedchunk = len(collection)
        unit = UNITS[self.config.getvalue("dist")]
        nodes = sorted(self.nodes, key=lambda node: str(node.gateway.id))
        owners = [nodes[zlib.crc32(unit(nodeid).encode(errors="backslashreplace")) % len(nodes)]
                  for nodeid in collection]
        for node in nodes:
            self.pending[:] = [index for index, owner in enumerate(owners) if owner is node]
            self._send_tests(node, len(self.pending))
            node.shutdown()
