"""The `consent` file, in which the write tools tell a later migration which drops the user has agreed to."""

import os
from collections.abc import Iterable
from typing import Any

from sovrium import disk
from sovrium.database.drops import EVERY_TABLE, Consent, Key
from sovrium.database.layout import lay_out
from sovrium.editing.outline import flags, outline
from sovrium.model.names import sql_name
from sovrium.project import Project
from sovrium.transaction import Swap, state_swap

_FILE = "consent"
_OLDER_FILE = "withheld"  # the first release listed the flags that an undo had brought back


def path(project: Project) -> str:
    return os.path.join(project.data_directory, _FILE)


def read(project: Project) -> Consent:
    """The stored consent. If it is damaged, every `allowDestructive` is taken for a tool's, and so permits no drop."""
    stored, older = _stored(project, _FILE), _stored(project, _OLDER_FILE)
    try:
        granted, held = (_keys(stored[kind]) if stored is not None else frozenset() for kind in ("granted", "held"))
        names = [
            *(stored["toolFlags"] if stored is not None else ()),
            *(map(sql_name, older["tables"]) if older is not None else ()),
        ]
        return Consent(granted, held, frozenset(map(str, names)))
    except (LookupError, TypeError, ValueError, AttributeError):
        return Consent(tool_flags=frozenset([EVERY_TABLE]))


def _stored(project: Project, name: str) -> dict[str, Any] | None:
    where = os.path.join(project.data_directory, name)
    return disk.read_versioned(where) or {} if os.path.lexists(where) else None


def _keys(listed: Iterable[Any]) -> frozenset[Key]:
    return frozenset((str(table), str(column)) for table, column in listed)


def swaps(project: Project, consent: Consent) -> list[Swap]:
    """The file changes that store the consent."""
    data = disk.versioned(
        granted=sorted(consent.granted), held=sorted(consent.held), toolFlags=sorted(consent.tool_flags)
    )
    older = state_swap(project, _OLDER_FILE, None)
    return [state_swap(project, _FILE, data), *([older] if older.old is not None else [])]


def keys_of(tables: list[Any]) -> set[Key]:
    """The tables and columns that a config has in SQL. It need not be valid."""
    return {(table.name, column) for table in lay_out(outline(tables)) for column in ("", *table.columns)}


def after_migration(consent: Consent, tables: list[Any], renames: dict[str, str]) -> Consent:
    """The consent that a migration leaves.

    Every grant is used up. A drop stays held while the config lacks its column, which another database may still have.
    """
    flagged = {sql_name(table["name"]) for table, _ in flags([], tables)}
    by_tools = (name for name in flagged if not consent.tool_flags.isdisjoint((EVERY_TABLE, name, renames.get(name))))
    return Consent(held=consent.held - keys_of(tables), tool_flags=frozenset(by_tools))
