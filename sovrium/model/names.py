"""The names that the database and the engine keep for themselves."""

import re

SYSTEM_COLUMNS = ("id", "created_at", "updated_at", "deleted_at")
AUTHOR_COLUMNS = ("created_by", "updated_by", "deleted_by")
BUILT_IN_ROLES = ("admin", "member", "viewer")
ENGINE_PREFIXES = ("auth_", "system_")

_RESERVED = """
    add all alter and any as between case cast check column commit constraint create cross current_date current_time
    current_timestamp current_user database default delete distinct drop else end except exists false foreign from
    full grant group having ilike in index inner insert intersect is join key left like limit not null offset on or
    order outer primary references revoke right rollback schema select session_user some table then transaction true
    truncate union unique update user view when where
"""
RESERVED_WORDS = frozenset(_RESERVED.split())


def sql_name(table_name: str) -> str:
    """What a table is called in the database."""
    return re.sub(r"[^a-z0-9]+", "_", table_name.lower()).strip("_")
