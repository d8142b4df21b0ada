"""Moves vmtally's folder to the front of sys.path, and gives way to the real `encodings`.

Every Python imports this before `site`. So our sitecustomize runs even if a launcher has put its
own first on PYTHONPATH, and then imports that. A Python that we have no sitecustomize for loses the
folder here. This is not in C, because a failure to load it would be fatal.
"""

import posix
import sys

ours = [folder for folder in sys.path if posix.access((folder or ".") + "/encodings.py", 0)]
sys.path[:] = [folder for folder in sys.path if folder not in ours]

# Python 2 empties a module as soon as nothing refers to it.
this = sys.modules.pop(__name__)
__import__(__name__)

suffixes = sys.modules["_imp"].extension_suffixes() if "_imp" in sys.modules else []
for folder in reversed(ours):
    if any(posix.access(folder + "/sitecustomize" + suffix, 0) for suffix in suffixes):
        sys.path.insert(0, folder)
    else:
        sys.path_importer_cache.pop(folder, None)
