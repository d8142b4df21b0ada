"""For a Python that cannot take vmtally's agent: step aside for the program's own sitecustomize."""

import os
import sys

folder = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
sys.path_importer_cache.pop(folder, None)

# Python 2 empties a module as soon as nothing refers to it.
this = sys.modules.pop(__name__)
__import__(__name__)
