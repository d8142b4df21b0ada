"""Moves vmtally's folder to the front of sys.path, and gives way to the real `encodings`.

Every Python imports this before `site`. So our sitecustomize runs even if a launcher has put its
own first on PYTHONPATH, and then imports that. A Python that we have no sitecustomize for loses the
folder here. This is not in C, because a failure to load it would be fatal.
"""

import posix
import sys


def identity(folder, name):
    # type: (str, str) -> object
    """By stat(), like an import. access() would ask for the real user, not the effective one."""
    try:
        return posix.stat((folder or ".") + "/" + name)[1:3]
    except Exception:
        return None


# Another copy of this file looks after its own folder.
here = __file__.rpartition("/")[0]
this_file = identity(here, "encodings.py") or ()
ours = [folder for folder in sys.path
        if folder == here or identity(folder, "encodings.py") == this_file]
sys.path[:] = [folder for folder in sys.path if folder not in ours]

# Python 2 empties a module as soon as nothing refers to it.
this = sys.modules.pop(__name__)
__import__(__name__)

suffixes = sys.modules["_imp"].extension_suffixes() if "_imp" in sys.modules else []
for folder in reversed(ours):
    if any(identity(folder, "sitecustomize" + suffix) for suffix in suffixes):
        sys.path.insert(0, folder)
    else:
        sys.path_importer_cache.pop(folder, None)
