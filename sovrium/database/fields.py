"""What one field of a config asks of its table: a column, and rules on it."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, get_args

from sovrium.database.shapes import Check, Column, Index, Kind
from sovrium.model.fields import FIELD_TYPES
from sovrium.model.names import sql_name

Field = Mapping[str, Any]

# By what the model says that a type stores. Anything else that it stores is text.
_KINDS: dict[str | None, Kind] = {**{kind: kind for kind in get_args(Kind)}, "decimal": "numeric"}
_COMPUTED = ("formula", "computed", None)
_KIND_SWITCHES: dict[str, Kind] = {"includeTime": "datetime", "storeMetadata": "json"}
_STAMPED = {"created-at", "updated-at"}
_ALWAYS_REQUIRED = {*_STAMPED, "created-by", "autonumber"}
_IMPLIED_BOUNDS = {"rating": {"min": 1}, "progress": {"min": 0, "max": 100}}
# (field type, or None for any; key): the form of the check that holds a value to that key
_LIMITS = {
    (None, "min"): "min",
    (None, "max"): "max",
    (None, "precision"): "precision",
    ("rich-text", "maxLength"): "max_length",
    ("array", "maxItems"): "max_items",
    ("multiple-attachments", "maxFiles"): "max_items",
}


def has_column(field: Field) -> bool:
    return _stores(field) not in _COMPUTED and field.get("relationType") not in ("one-to-many", "many-to-many")


def column_of(field: Field, key_kinds: Mapping[str, Kind]) -> Column:
    """`key_kinds` gives the kind of each table's id, which a relationship takes on."""
    type_, default = field["type"], field.get("default")
    kind = next((kind for key, kind in _KIND_SWITCHES.items() if field.get(key)), _KINDS.get(_stores(field), "text"))
    return Column(
        name=field["name"],
        kind=key_kinds.get(field["relatedTable"], "integer") if type_ == "relationship" else kind,
        required=field.get("required", False) or type_ in _ALWAYS_REQUIRED,
        default=None if isinstance(default, float) and not math.isfinite(default) else default,
        stamped=type_ in _STAMPED,
        counts_from=int(field.get("startFrom", 1)) if type_ == "autonumber" else None,
        points_to=sql_name(field["relatedTable"]) if type_ == "relationship" else None,
    )


def rules_of(field: Field, table: str) -> Iterator[Check | Index]:
    name, type_ = field["name"], field["type"]

    def check(form: str, *values: object) -> Check:
        return Check(f"check_{name}_{form}", (name,), form, values)

    limits = {**_IMPLIED_BOUNDS.get(type_, {}), **field}
    for (only, key), form in _LIMITS.items():
        if only in (None, type_) and abs(limits.get(key, math.inf)) < math.inf:
            yield check(form, limits[key])
    if "options" in field:
        options = (option if isinstance(option, str) else option["value"] for option in field["options"])
        yield check("choices" if type_ == "multi-select" else "enum", *options)
    if type_ == "color":
        yield check("format")
    if _stores(field) == "line" and not field.get("storeMetadata"):
        yield check("width")

    if field.get("unique") or type_ == "autonumber":
        yield Index(f"{table}_{name}_key", (name,), unique=True)
    elif type_ == "relationship":
        yield Index(f"idx_{table}_{name}_fk", (name,))
    elif field.get("indexed"):
        yield Index(f"idx_{table}_{name}", (name,))


def _stores(field: Field) -> str | None:
    """A database that a later upstream migrated may have types on record that the model lacks."""
    return FIELD_TYPES[field["type"]].stores if field["type"] in FIELD_TYPES else "text"
