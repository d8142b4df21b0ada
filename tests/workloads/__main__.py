"""usage: python3 -m workloads NAME [SCALE]"""

import sys

import workloads

if len(sys.argv) not in (2, 3) or sys.argv[1] not in workloads.ALL:
    sys.exit(f"{__doc__}\nNAME is one of: {' '.join(workloads.ALL)}")
print(workloads.load(sys.argv[1])(int(sys.argv[2]) if sys.argv[2:] else 1))
