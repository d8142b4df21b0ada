"""Whether this process may load and attach BPF programs, and running a command through sudo."""

import os
import re
from pathlib import Path

CAP_SYS_ADMIN = 21

NOBODY = 65534
# Put before a command: the user nobody runs it through sudo, by a rule that no other process sees.
SUDO = ("unshare", "--mount", "sh", "-ec", f"""
    mount -t tmpfs -o mode=755 rules /etc/sudoers.d
    printf 'Defaults !fqdn\\nnobody ALL=(ALL) NOPASSWD: ALL\\n' >/etc/sudoers.d/nobody
    exec setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups sudo "$@"
    """, "sh")
# Put before a command: it has no capability, but can still reach the files of whoever runs tests.
UNPRIVILEGED = ("setpriv", "--bounding-set=-all", "--inh-caps=-all") if os.geteuid() == 0 else ()


def why_no_bpf():
    """The reason that BPF tests cannot run here, or None."""
    status = Path("/proc/self/status").read_text()
    capabilities = int(re.search(r"CapEff:\s*(\w+)", status)[1], 16)
    if not capabilities >> CAP_SYS_ADMIN & 1:
        return "loading BPF programs needs CAP_SYS_ADMIN; run the tests as root"
    if Path("/proc/self/uid_map").read_text().split() != ["0", "0", "4294967295"]:
        return "BPF programs cannot be loaded from a user namespace; run the tests as real root"
    return None
