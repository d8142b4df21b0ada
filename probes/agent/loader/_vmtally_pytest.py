"""Gives pytest the gate's plugin where it is not installed, or plugins are not loaded by default.

It goes through pytest's arguments. A variable would reach children that cannot import the plugin.
"""

import os
import sys

import vmtally

program = sys.orig_argv[-len(sys.argv)] if sys.argv[0] == "-m" else os.path.basename(sys.argv[0])
if (program in ("pytest", "py.test", "pytest-3") and vmtally.regions_are_counted()
        and "VMTALLY_REGION" not in os.environ):
    sys.path.insert(0, os.path.join(os.path.dirname(__file__), "plugin"))
    sys.argv[1:1] = "-p", "pytest_vmtally.auto"
