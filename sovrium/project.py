"""Where a project's files are, and which of them no tool may touch."""

from __future__ import annotations

import os
from functools import cache

from mcpcore.enforcement import Denied, fold, normalize

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from mcpcore.enforcement import Prohibition

CONFIG_FILES = ("app.yaml", "app.yml", "app.ts")
DATA_DIRECTORY = ".sovrium"
NOT_RUN = (
    "A TypeScript config is code, and `sovrium mcp` runs it only in a project that was named on purpose. "
    "Pass --project <dir> or set SOVRIUM_PROJECT_DIR."
)

_PROTECTED = {
    "**/.env*": ".env",
    "**/.git": ".git/",
    "**/.claude": ".claude/",
    # Clients read these two for commands to run, and the credentials to run them with.
    "**/.cursor": ".cursor/",
    "**/.mcp.json": ".mcp.json",
    ".sovrium-template.json": "the template marker .sovrium-template.json",
    DATA_DIRECTORY: f"the data directory {DATA_DIRECTORY}/",
}


class Project:
    """A directory, and the environment that says where its config and run state are. Its paths are absolute.

    A file's *name* is its path from the directory, with `/` between the parts.
    """

    def __init__(self, directory: str | os.PathLike[str] | None = None, environ: Mapping[str, str] = os.environ):
        chosen = directory or environ.get("SOVRIUM_PROJECT_DIR")
        self.environ = environ
        self.explicit = bool(chosen)
        self.may_run_code = True  # whether a TypeScript root is evaluated
        # Clients start a server without a shell, so nothing has expanded `~` yet.
        self._as_given = os.path.abspath(os.path.expanduser(chosen or os.curdir))
        self.directory = os.path.realpath(self._as_given)
        self.named_config = self._setting("SOVRIUM_CONFIG_FILE")
        self.data_directory = self._setting("SOVRIUM_DATA_DIR") or self.path(DATA_DIRECTORY)
        self.lock_directory = self._setting("SOVRIUM_LOCK_DIR") or self.data_directory
        self.journal = os.path.join(self.data_directory, "journal")  # there only while files are being changed
        # The last two matter where the directory that holds them holds the project too.
        run_state = [
            (self.data_directory, "the data directory {}/"),
            (self.lock_directory, "the lock directory {}/"),
            (os.path.join(self.data_directory, "history"), "the history in {}/"),
            (os.path.join(self.lock_directory, "status.json"), "the status file {}"),
        ]
        self._run_state = [
            (fold(name) + "/", label.format(name))
            for path, label in run_state
            if (name := self.name_of(os.path.realpath(path)))
        ]

    def _setting(self, variable: str) -> str | None:
        value = self.environ.get(variable)
        return os.path.normpath(os.path.join(self.directory, os.path.expanduser(value))) if value else None

    @property
    def root_candidates(self) -> list[str]:
        """The paths at which the root config file is looked for, in order."""
        return [self.named_config] if self.named_config else [self.path(name) for name in CONFIG_FILES]

    def config_file(self, overlay: Mapping[str, bytes | None] | None = None) -> str | None:
        """The path of the root config file, if there is one. `overlay` has files to come, and None for those to go."""
        for path in self.root_candidates:
            if overlay and (name := self.name_of(path) or "") in overlay:
                if overlay[name] is not None:
                    return path
            elif os.path.exists(path):
                return path
        return None

    def path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.directory, name))

    def confine(self, path: str) -> str:
        """The name of the file that a caller's path means. Follows no link, and raises `Denied` if it leads out."""
        return self.respell(normalize(path, self.directory, self._as_given))

    def name_of(self, path: str) -> str | None:
        """The name of an absolute path, or None if it is not in the project."""
        try:
            return normalize(path, self.directory)
        except Denied:
            return None

    def respell(self, name: str) -> str:
        """The name as the disk spells it, where that differs in Unicode form, or in case on a disk that ignores it."""
        parts: list[str] = []
        for part in name.split("/"):
            parts.append(_as_on_disk(os.path.join(self.directory, *parts), part))
        return "/".join(parts)

    def protection(self, name: str) -> str | None:
        """The protected location that holds a name, in words, if any does."""
        # Each protected name starts with a dot, unless it is a Windows short name or in a look-alike spelling. Most
        # configs have no such name, and are spared compiling the globs.
        is_ordinary = name.isascii() and "~" not in name and "/." not in "/" + name.replace("\\", "/")
        if not is_ordinary and (glob := _prohibition().match(name)):
            return _PROTECTED[glob]
        folded = fold(name) + "/"
        return next((label for location, label in self._run_state if folded.startswith(location)), None)


@cache
def _prohibition() -> Prohibition:
    from mcpcore.enforcement import Prohibition

    return Prohibition(_PROTECTED)


def _as_on_disk(directory: str, name: str) -> str:
    # Listing a large directory for each of its files is slow, and an ASCII name can differ only in its case.
    if name.isascii() and not os.path.lexists(os.path.join(directory, name.swapcase())):
        return name
    try:
        entries = os.listdir(directory)
    except OSError:
        return name
    if name in entries:
        return name
    key = fold if os.path.lexists(os.path.join(directory, name)) else _composed
    return next((entry for entry in entries if key(entry) == key(name)), name)


def _composed(text: str) -> str:
    import unicodedata

    return unicodedata.normalize("NFC", text)
