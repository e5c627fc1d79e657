"""What a migration would drop, and whether anyone has agreed to that."""

from dataclasses import dataclass

from sovrium.database.sql import quote

Key = tuple[str, str]  # a table and a column by their SQL names; the column is empty for the whole table
EVERY_TABLE = "*"


def rows_text(rows: int) -> str:
    return f"{rows} row{'s' * (rows != 1)}"


@dataclass(frozen=True)
class Drop:
    """A live column or table that the config no longer has."""

    table: str  # as the database calls it now
    column: str
    rows: int  # that hold a value
    flagged: bool  # `allowDestructive` covers it
    owners: tuple[str, ...]  # the table whose flag counts, by its old name and then its new one

    @property
    def key(self) -> Key:
        return self.table, self.column

    def __str__(self) -> str:
        what = f"column {quote(self.table)}.{quote(self.column)}" if self.column else f"table {quote(self.table)}"
        return f"{what} ({rows_text(self.rows)})"


@dataclass(frozen=True)
class Consent:
    """Who stands behind the drops that a config asks for. By default a person wrote all of it, so its flags count."""

    granted: frozenset[Key] = frozenset()  # the user agreed to these very drops
    held: frozenset[Key] = frozenset()  # a tool removed these from the config, so no flag counts for them
    tool_flags: frozenset[str] = frozenset()  # tables whose flag a tool wrote

    def lacks_flag(self, drop: Drop) -> bool:
        """An empty table may go without one, but even an empty column may not."""
        return drop.key not in self.granted and not drop.flagged and bool(drop.column or drop.rows)

    def lacks_agreement(self, drop: Drop) -> bool:
        if drop.key in self.granted or not drop.rows:
            return False
        return drop.key in self.held or not self.tool_flags.isdisjoint((EVERY_TABLE, *drop.owners))

    def objection(self, drop: Drop) -> str | None:
        rows = rows_text(drop.rows)
        loss = f"dropping it would delete the values of {rows}." if drop.column else f"removing it would delete {rows}."
        if self.lacks_flag(drop):
            return f"{loss} {_how_to_flag(drop)}" + f" {_HOW_TO_AGREE}" * self.lacks_agreement(drop)
        if self.lacks_agreement(drop):
            return f"{loss} The `allowDestructive` in the file is no consent to this drop. {_HOW_TO_AGREE}"
        return None


_HOW_TO_AGREE = (
    "The user has to agree to it, by a write with acknowledgeDataLoss or by `sovrium migrate --acknowledge-data-loss`."
)


def _how_to_flag(drop: Drop) -> str:
    if drop.column:
        return "To rename a field, keep its `id`. To drop it, set `allowDestructive: true` on the table."
    if drop.owners[0] != drop.table:
        return f"Put the many-to-many field back, or set `allowDestructive: true` on {quote(drop.owners[-1])}."
    return (
        "To rename it, keep its `id` and write it out. To delete the rows, first set"
        " `allowDestructive: true` on the table and let that be applied, then remove the table."
    )
