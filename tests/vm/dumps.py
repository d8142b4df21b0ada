"""Reading pystats dumps, and what it means for ours to equal the pystats build's."""

import re

OUT_OF_SCOPE = re.compile(r"Object (interpreter )?(increfs|decrefs)")
# The pystats build reads the wrong counter for this; test_specialization.py checks ours.
DEOPT = re.compile(r"opcode\[\w+\]\.specialization\.deopt")
# Which lookups hit depends on addresses, so only their total is compared.
TYPE_CACHE = re.compile(r"Object method cache .*")
TYPE_CACHE_LOOKUPS = re.compile(r"Object method cache (dunder )?(hits|misses)")
WITHIN_ONE_PERCENT = re.compile(r"Object .*|GC\[\d\] object visits")


def parse_dump(text):
    """One dump, or the sum of several."""
    counts = {}
    for line in text.splitlines():
        key, _, value = map(str.strip, line.rpartition(":"))
        counts[key] = 1 if key.endswith(".specializable") else counts.get(key, 0) + int(value)
    return counts


def comparable(dump):
    kept = {key: value for key, value in dump.items()
            if not any(kind.fullmatch(key) for kind in (OUT_OF_SCOPE, DEOPT, TYPE_CACHE))}
    lookups = sum(value for key, value in dump.items() if TYPE_CACHE_LOOKUPS.fullmatch(key))
    return kept | {"Object type-cache lookups": lookups}


def assert_same(our_dump, their_dump, first_pairs=1):
    """pystats knows the opcode that came before a region and we do not, so the first pair
    of each eval loop that was already running may be counted under another predecessor."""
    ours, theirs = comparable(our_dump), comparable(their_dump)
    differences = {}
    for key in sorted(ours.keys() | theirs.keys()):
        our, their = ours.get(key, 0), theirs.get(key, 0)
        if abs(our - their) > (their / 100 if WITHIN_ONE_PERCENT.fullmatch(key) else 0):
            differences[key] = our - their
    pairs = [key for key in differences if ".pair_count[" in key]
    moved = [differences[key] for key in pairs]
    if sum(moved) == 0 and sum(map(abs, moved)) <= 2 * first_pairs:
        differences = {key: change for key, change in differences.items() if key not in pairs}
    assert not differences, "\n".join(
        f"{key}: {ours.get(key, 0)}, pystats {theirs.get(key, 0)}" for key in differences)
