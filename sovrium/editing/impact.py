"""What an edit means for the database: its migration, the drops that it causes, and the consent that it leaves."""

import json
from dataclasses import replace
from functools import cached_property
from typing import Any

from sovrium.database import planner
from sovrium.database.dialect import Database, DatabaseError
from sovrium.database.drops import Consent, Drop, Key
from sovrium.database.location import locate
from sovrium.database.plan import Obstacle, Plan
from sovrium.editing import consent
from sovrium.editing.edit import Edit
from sovrium.editing.outline import Item, flags, is_flagged, named, outline
from sovrium.loading import Config
from sovrium.model.names import sql_name
from sovrium.runstate import is_upstreams
from sovrium.validation import Report


class Impact:
    """One edit's effect on the database, which is read if there is one.

    The database is *at stake* if the edit changes tables, or may agree to a drop that is waiting. Any other edit only
    reports the plan. `plan` is None if the database was not read. If it is at stake, `error` then says why.
    """

    def __init__(self, edit: Edit, *, is_undo: bool = False) -> None:
        self.plan: Plan | None = None
        self.error: str | None = None
        self.recorded: list[Any] | None = None  # the tables as last migrated, if those on disk cannot be read
        self.caused: list[Drop] = []
        self._edit = edit
        self._is_undo = is_undo
        self._unexplained: set[Key] = set()
        self._earlier = consent.read(edit.project)
        # A broken config that shows no tables may have had some.
        self.changes_tables = edit.after.tables != edit.before.tables or (
            not edit.after.tables and edit.touches_app and not edit.report_before.valid
        )
        self._is_at_stake = bool(
            self.changes_tables
            or edit.unreached
            or (edit.acknowledged and edit.touches_app and self._earlier != Consent())
        )
        try:
            self._read()
        except DatabaseError as error:
            self.error = str(error) if self._is_at_stake else None

    def _read(self) -> None:
        location, instance = locate(self._edit.project), self._edit.instance
        if instance and (location.is_new or instance.get("database", location.address) != location.address):
            raise DatabaseError("The instance's database cannot be read from here.")
        if not location.is_new:
            with location.read() as database:
                self._compare(database)

    def _compare(self, database: Database) -> None:
        edit = self._edit
        if self.is_sound:
            plan = planner.plan(database, edit.after.tables, self._earlier)
        else:
            plan = replace(planner.match(database, outline(edit.after.tables)), obstacles=[])
        self.plan = plan
        if not self._is_at_stake:
            return
        if edit.before.findings:
            self.recorded = json.loads(database.record() or "{}").get("tables")
        self.caused = plan.drops
        if edit.unreached:  # it may have removed anything
            self._unexplained = consent.keys_of(self.recorded or [])
        if not plan.drops:
            return
        # A drop is not this edit's if the config asked for it before. Broken tables leave that in doubt.
        if _has_sound_tables(edit.before, edit.report_before):
            earlier = planner.match(database, edit.before.tables).drops
        else:
            self._unexplained |= {drop.key for drop in plan.drops}
            earlier = [] if self.is_sound else planner.match(database, outline(edit.before.tables)).drops
        waiting = {drop.key for drop in earlier}
        self.caused = [drop for drop in plan.drops if drop.key not in waiting]

    @cached_property
    def is_sound(self) -> bool:
        return _has_sound_tables(self._edit.after, self._edit.report)

    @cached_property
    def new_flags(self) -> list[Item]:
        """The tables on which the edit puts `allowDestructive` in force."""
        return [table for table, former in flags(self._edit.before.tables, self._edit.after.tables) if not former]

    @cached_property
    def _keys(self) -> tuple[set[Key], set[Key]]:
        """The tables and columns that leave the config, and those that come into it."""
        if not self.changes_tables:
            return set(), set()
        before, after = consent.keys_of(self._edit.before.tables), consent.keys_of(self._edit.after.tables)
        return before - after, after - before

    @property
    def adds_columns(self) -> bool:
        """Whether the edit brings in a column that the database has no values for."""
        steps = self.plan.steps if self.plan else ()
        new = {(step.table.name, name) for step in steps for name in step.table.columns if name not in step.sources}
        return not new.isdisjoint(self._keys[1])

    @property
    def removes_unseen(self) -> bool:
        """Whether something leaves the config while there is no telling what the database holds of it."""
        return bool(self.error and (self._keys[0] or self._edit.before.findings))

    @cached_property
    def covered(self) -> list[Drop]:
        """The drops that an acknowledgement is for: the edit's own or, if it has none, those that are waiting."""
        if self.caused or self._is_undo or self.plan is None or not self._is_at_stake:
            return self.caused
        flagged = {sql_name(table["name"]) for table in self.new_flags}
        return [drop for drop in self.plan.drops if drop.flagged and (not flagged or drop.owners[-1] in flagged)]

    @cached_property
    def losses(self) -> list[Drop]:
        """The drops of data that need the user's word now. Upstream's instance knows nothing of what is held."""
        if self.plan and self._is_at_stake and is_upstreams(self._edit.instance):
            return [drop for drop in self.plan.drops if drop.rows]
        return [drop for drop in self.covered if drop.rows and (self.caused or self._earlier.lacks_agreement(drop))]

    @cached_property
    def consent(self) -> Consent:
        """The consent that is to be stored with the edit."""
        edit, earlier, (removed, added) = self._edit, self._earlier, self._keys
        agreed = self.covered if edit.acknowledged and self.is_sound else []
        # Nobody was told of data in a column that is empty, so a write agrees to the loss of none that comes later.
        agreed = [drop for drop in agreed if drop.rows or self._is_undo]
        theirs = removed | self._unexplained | {drop.key for drop in self.caused}
        added = added - {drop.key for drop in self.plan.drops} if self.plan else added
        by_tools = {
            sql_name(table["name"])
            for table, former in flags(edit.before.tables, edit.after.tables)
            if former is None or former in earlier.tool_flags
        }
        by_tools |= {sql_name(table["name"]) for config in edit.loose_configs for table in _flagged_in(config)}
        unflagged = {sql_name(table["name"]) for table in named(edit.after.tables) if not is_flagged(table)}
        return Consent(
            granted=earlier.granted - theirs - added | {drop.key for drop in agreed if drop.flagged or self._is_undo},
            held=(earlier.held - added | theirs) - {drop.key for drop in agreed},
            tool_flags=earlier.tool_flags - unflagged | by_tools,
        )

    @property
    def changes_consent(self) -> bool:
        return self.consent != self._earlier

    @cached_property
    def obstacles(self) -> list[Obstacle]:
        """What will stand in the migration's way once the edit is made."""
        if self.plan is None or not self.is_sound:
            return []
        others = [obstacle for obstacle in self.plan.obstacles if not obstacle.drop]
        return others + list(planner.objections(self.plan.drops, self.consent))

    @property
    def refusals(self) -> list[Obstacle]:
        """The obstacles that no acknowledgement removes."""
        return [each for each in self.obstacles if not each.drop or self.consent.lacks_flag(each.drop)]

    def to_json(self) -> dict[str, Any] | None:
        if self.plan is None or not self.is_sound:
            return None
        return replace(self.plan, obstacles=self.obstacles).to_json()


def _flagged_in(loose: Config) -> list[Item]:
    """The flagged tables in a file that nothing includes, and that may be a table, a list of them or a whole app."""
    return list(filter(is_flagged, named([loose.document]) + named(loose.document) + named(loose.tables)))


def _has_sound_tables(config: Config, report: Report) -> bool:
    """Whether the tables are all there and valid, whatever else is wrong. A missing `tables` may be misspelled."""
    if report.valid:
        return True
    is_there = isinstance(config.document, dict) and "tables" in config.document
    return is_there and not any(finding.path[:1] == ("tables",) for finding in report.faults)
