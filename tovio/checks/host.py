"""The parts of this machine that a check is shown: the system's folders, its mounts, and its programs' installations.

An installation is a folder such as a virtual environment, or one version under pyenv, uv or nvm.
"""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise

from tovio.checks.check import Check
from tovio.git.repository import Repository
from tovio.trust.identity import identity_path

_SYSTEM = "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"
# The rest of /etc can hold passwords, which a check that root runs could read.
_HARMLESS_IN_ETC = re.compile(
    r"alternatives|ld\.so\.cache|ld-musl.*|passwd|group|nsswitch\.conf|hosts|localtime|os-release|mime\.types"
    r"|protocols|services|fonts|java-.*|python3.*"
)
_MAX_LINKS = 40  # as for Linux


def is_inside(path: str, folder: str) -> bool:
    """Whether an absolute path is the folder or lies below it."""
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def private_folders(repo: Repository, check: Check) -> dict[str, str]:
    """The folders of which a check sees nothing, each with its name: git's, and those with a human's keys."""
    keys = dict.fromkeys([check.tovio_home, os.path.dirname(identity_path())], "TOVIO_HOME")
    return {os.path.realpath(folder): name for folder, name in ({repo.common_directory: "`.git`"} | keys).items()}


class Host:
    """What one check sees. Only real paths are shown, and each symbolic link on the way to one is made again."""

    def __init__(self, repo: Repository, check: Check) -> None:
        self.root, self.home = repo.root, os.path.expanduser("~")
        self.links: dict[str, str] = {}
        self.read_only: set[str] = set()
        self.unmounted: list[str] = []  # programs that lie in the work tree, outside every mount
        self._search_path, self._followed = check.search_path, set[str]()
        self._work_trees = {repo.root, *repo.work_tree_folders()}
        self.hidden = {self._resolve(self.home), *self._work_trees, *private_folders(repo, check)}
        self.mounts = {self._resolve(os.path.join(repo.root, mount)) for mount in check.mounts}
        etc = (f"/etc/{name}" for name in os.listdir("/etc") if _HARMLESS_IN_ETC.fullmatch(name))
        self.read_only |= {self._resolve(path) for path in (*_SYSTEM, *etc, "/etc/ssl/certs") if os.path.exists(path)}
        self._system = set(self.read_only)
        # Any word may be a program, as in `sh -c 'ruff check && pytest'`. The agent's arguments are never looked at.
        for word in [check.command[0], *_names_in(check.command)]:
            self._follow_word(word)
        for mount in self.mounts:
            self._follow_interpreter_of(mount)

    @property
    def installations(self) -> list[str]:
        """What is shown read-only, apart from the system's folders."""
        outermost = (path for path in self.read_only if sum(is_inside(path, other) for other in self.read_only) == 1)
        return sorted(set(outermost) - self._system)

    def _follow_word(self, word: str) -> None:
        if program := os.path.join(self.root, word) if "/" in word else shutil.which(word, path=self._search_path):
            self._follow(os.path.join(self.root, program))

    def _follow(self, program: str) -> None:
        """Show a program's installation, then that of what it links to, and of its interpreter."""
        program = os.path.join(self._resolve(os.path.dirname(program)), os.path.basename(program))
        if program in self._followed or not os.path.isfile(program) or not os.access(program, os.X_OK):
            return
        self._followed.add(program)
        is_mounted = any(is_inside(program, mount) for mount in self.mounts)
        if not is_mounted and any(is_inside(program, folder) for folder in self._work_trees):
            # An agent may have written it, so it can choose among the programs on the PATH, but name no folder.
            self.unmounted.append(program)
            for name in _names_in(_interpreter(program)):
                self._follow_word(name)
            return
        if not is_mounted and (folder := self._installation(program)):
            self.read_only.add(folder)
            self._follow_interpreter_of(folder)
        if os.path.islink(program):
            self.links[program] = os.readlink(program)
            self._follow(os.path.join(os.path.dirname(program), self.links[program]))
        else:
            self.read_only |= set() if is_mounted else {program}
            for word in _interpreter(program):
                self._follow_word(word)

    def _installation(self, program: str) -> str | None:
        """A folder that holds the home or the repository is no installation, whatever it looks like."""
        prefix = installation_of(program)
        if prefix == os.path.realpath(os.path.join(self.home, ".local")):
            return os.path.realpath(os.path.join(prefix, "lib"))  # beside it, other programs keep their data
        return None if not prefix or any(is_inside(folder, prefix) for folder in self.hidden) else prefix

    def _follow_interpreter_of(self, folder: str) -> None:
        if os.path.basename(folder) == "node_modules":
            self._follow_word("node")
        with suppress(OSError), open(os.path.join(folder, "pyvenv.cfg"), errors="surrogateescape") as file:
            for home in re.findall(r"(?m)^home *= *(.+)", file.read()):
                self._follow(os.path.join(home, "python3"))
            self._follow(os.path.join(folder, "bin", "python"))

    def _resolve(self, path: str, depth: int = 0) -> str:
        """As `os.path.realpath`, but it notes the links."""
        real = "/"
        for name in path.split("/"):
            real = os.path.normpath(os.path.join(real, name))
            if depth < _MAX_LINKS and os.path.islink(real):
                self.links[real] = os.readlink(real)
                real = self._resolve(os.path.join(os.path.dirname(real), self.links[real]), depth + 1)
        return real


def installation_of(program: str) -> str | None:
    """The folder above a program's `bin`, if it also holds libraries."""
    prefix, folder = os.path.split(os.path.dirname(program))
    has_libraries = any(os.path.isdir(os.path.join(prefix, name)) for name in ("lib", "libexec"))
    return prefix if folder in ("bin", "sbin", "shims") and has_libraries else None


def _interpreter(program: str) -> list[str]:
    """The words of a script's `#!` line."""
    with suppress(OSError), open(program, "rb") as file:
        if file.read(2) == b"#!":
            return os.fsdecode(file.readline(1000)).split()
    return []


def _names_in(words: Iterable[str]) -> Iterator[str]:
    """What could be the name of a program on the PATH. In `python -m pytest`, the last word is only a module's."""
    names = [name for word in words for name in re.findall(r"[\w.+/-]+", word)]
    for before, name in pairwise(["", *names]):
        if "/" not in name and name[0] != "-" and before != "-m":
            yield name
