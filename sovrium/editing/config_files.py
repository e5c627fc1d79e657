"""Which of a project's YAML and JSON files are config, and so may be read and written. `package.json` is not."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from sovrium import disk
from sovrium.editing.history import History
from sovrium.loading import MAX_FILE_BYTES, SUFFIXES, Config, Unreadable, parse
from sovrium.transaction import Swap, state_swap

_FILE = "config-files"
_TARGET = re.compile(r"""(?i)\$ref["']?[ \t]*+:\s{0,200}+["']?([^"'\n,{}]{1,1000}?\.(?:ya?ml|json))\b""")


class ConfigFiles:
    """The files that a config includes or has included, and those that the tools created. All go by their names."""

    def __init__(self, config: Config, seen: Iterable[str] = ()) -> None:
        """`seen` are the files that this process has known the config to include."""
        self._config, self._project = config, config.project
        self.included = {file.name for file in config.files + config.imports}
        stored = disk.read_versioned(os.path.join(self._project.data_directory, _FILE))
        self._stored = _names(stored, "known"), _names(stored, "written")
        self.written = self._stored[1] if stored else History(self._project).created_files()
        self._known = self._stored[0] | self.written | self.included | set(seen)

    def __contains__(self, name: str) -> bool:
        return name in self._known or self._project.path(name) in self._project.root_candidates or name in self.hidden

    @cached_property
    def unparsed(self) -> set[str]:
        """The included files that do not parse."""
        suspects = {finding.file for finding in self._config.findings}
        files = (file for file in self._config.files if file.name in suspects and file.name.lower().endswith(SUFFIXES))
        return {file.name for file in files if parse_error(file.name, file.data)}

    @cached_property
    def hidden(self) -> list[str]:
        """The files that only those which do not parse include, as far as their text shows."""
        pending, met = sorted(self.unparsed), set(self.included)
        for name in pending:
            for found in self._references(name):
                if found not in met:
                    met.add(found)
                    pending.append(found)
        return pending[len(self.unparsed) :]

    def _references(self, name: str) -> Iterator[str]:
        project, data = self._project, disk.read(self._project.path(name)) or b""
        text = re.sub(r"(?m)(?:^|\s)#.*", "", data.decode(json.detect_encoding(data), "replace"))
        for reference in filter(str.isprintable, _TARGET.findall(text)):
            path = os.path.realpath(os.path.join(os.path.dirname(project.path(name)), reference.replace("\\", "/")))
            found = project.name_of(path)
            if (
                found
                and not project.protection(found)
                and os.path.isfile(path)
                and os.path.getsize(path) <= MAX_FILE_BYTES
            ):
                yield found

    def swaps(self, after: Config, written: Mapping[str, bytes | None]) -> list[Swap]:
        """The change that records which files are config after an edit. A file that is gone is forgotten."""

        def remaining(names: set[str]) -> set[str]:
            return {
                n for n in names if (written[n] is not None if n in written else os.path.isfile(self._project.path(n)))
            }

        included = {file.name for file in after.files}
        known = included | remaining((self._known | set(self.hidden) | written.keys()) - included)
        by_tools = remaining(self.written | written.keys())
        if (known, by_tools) == self._stored:
            return []
        return [state_swap(self._project, _FILE, disk.versioned(known=sorted(known), written=sorted(by_tools)))]


def parse_error(name: str, data: bytes) -> Unreadable | None:
    try:
        parse(name, data)
    except Unreadable as error:
        return error
    return None


def is_dotted(name: str) -> bool:
    """Whether a file is one of those that tools keep their settings in, such as `.github/workflows/ci.yml`."""
    return any(part.startswith(".") for part in name.split("/"))


def is_yaml(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml"))


def _names(stored: Mapping[str, object] | None, key: str) -> set[str]:
    listed = (stored or {}).get(key)
    return (
        {name for name in listed if isinstance(name, str) and "\0" not in name} if isinstance(listed, list) else set()
    )
