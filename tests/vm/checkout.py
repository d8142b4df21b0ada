"""A git checkout of CPython, as one of its developers has it."""

from support.paths import ROOT, TARBALL
from support.process import run


class Checkout:
    def __init__(self, folder, *members):
        """With `members`, it has only the files and folders that match those globs."""
        self.folder = folder
        run("tar", "-xf", TARBALL, "-C", folder, "--strip-components=1", "--wildcards",
            "--no-wildcards-match-slash", *(f"*/{member}" for member in members))
        self.git("init")
        self.git("add", "--force", ".")

    def git(self, *words):
        return run("git", *words, cwd=self.folder).stdout

    def changes(self):
        """The files that differ from the tarball's, or that it lacks."""
        return self.git("ls-files", "--modified", "--others").splitlines()

    def edit(self, name, old, new):
        path = self.folder / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))

    def patch(self, *options, **checks):
        return run(ROOT / "scripts/build/patch-cpython.sh", *options, self.folder, **checks)
