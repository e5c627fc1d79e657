"""Which tables may lose data. Undo asks nobody, so an `allowDestructive` that it brings back is withheld."""

import json
import os
from collections.abc import Collection
from typing import Any

from sovrium import disk
from sovrium.disk import VERSION, read_versioned
from sovrium.loading import Config
from sovrium.project import Project


def destructible(config: Config) -> set[str]:
    """The tables that have the flag, in a config that need not be valid."""
    tables = (table for table in config.tables if isinstance(table, dict))
    return {str(table.get("name")) for table in tables if table.get("allowDestructive") is True}


def path(project: Project) -> str:
    return os.path.join(project.data_directory, "withheld")


def withheld(config: Config) -> set[str]:
    """The tables whose flag nobody has agreed to since it came back. If the list is damaged, that is all of them."""
    if not os.path.lexists(path(config.project)):
        return set()
    names = (read_versioned(path(config.project)) or {}).get("tables")
    return {name for name in destructible(config) if not isinstance(names, list) or name in names}


def agreed(config: Config) -> set[str]:
    return set() if config.findings else destructible(config) - withheld(config)


def agreed_tables(config: Config) -> list[Any]:
    """A valid config's tables as a migration may take them."""
    names = withheld(config)
    return [table | {"allowDestructive": False} if table["name"] in names else table for table in config.tables]


def withhold(project: Project, names: Collection[str]) -> None:
    """Replace the list."""
    if names:
        disk.replace(path(project), json.dumps({"version": VERSION, "tables": sorted(names)}).encode())
    elif os.path.lexists(path(project)):
        disk.remove(path(project))
