"""For programs that tests watch: `from support.guest import pause`."""

import json
import os


def pause(value=None):
    """Hands `value` to the test, then blocks in os.read until the test resumes us."""
    os.write(1, json.dumps(value).encode() + b"\n")
    os.read(0, 1)
