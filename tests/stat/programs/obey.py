"""Evaluates each line of its input, and pauses with the value. See watching.Puppet."""

import json
import os
import signal
import sys

import work

names = vars(work) | {"signal": signal, "sys": sys}
value = None
while True:
    os.write(1, json.dumps(value).encode() + b"\n")
    line = os.read(0, 4096)
    if not line:
        break
    value = eval(line, names)
