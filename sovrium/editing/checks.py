"""What a write is refused for. `CHECKS` is the order; a check gives its complaint, or None."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from hashlib import sha256
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from mcpcore.enforcement import fold
from sovrium.editing import renumbering
from sovrium.editing.config_files import is_dotted, is_yaml, parse_error
from sovrium.editing.edit import Edit
from sovrium.editing.impact import Impact
from sovrium.editing.outline import is_flagged, named
from sovrium.editing.target import NOT_CONFIG, PATH_CHECKS, Complaint, Target
from sovrium.findings import HIDDEN, dotted, quoted
from sovrium.loading.tree import members
from sovrium.redaction import secrets
from sovrium.validation import MAX_FINDINGS, in_order

if TYPE_CHECKING:
    from sovrium.findings import Path

EMPTY_SHA = sha256().hexdigest()
STALE = (
    "{} does not match expectedSha: it has changed since you read it. Re-read it with"
    " _config_read_file, make your edit to what it holds now, and send the sha256 that came with it."
)
_FIX = "Nothing was written. Fix the findings and send it again; _config_schema says what belongs at a path."


class Write(Edit):
    """An edit that a caller asks for, and that so has to pass the checks."""

    @cached_property
    def impact(self) -> Impact:
        return Impact(self)


def _of_each_file(check: Callable[[Target], str | None]) -> Callable[[Write], Complaint]:
    return lambda write: next(filter(None, map(check, write.files)), None)


def not_config_file(write: Write) -> Complaint:
    if complaint := _of_each_file(PATH_CHECKS["not-config-file"])(write):
        return complaint
    for file in write.files:
        if file.data is not None and file.name not in write.config_files:
            return NOT_CONFIG.format(file.name)
        if file.data is None and file.content is not None and file.path not in write.before.missing:
            if is_dotted(file.name):
                return f"{file.name} would not be a config file: no part of a new file's path may start with a dot."
            if not is_yaml(file.name) and file.name not in write.included and not write.unparsable:
                return (
                    f"{file.name} would not be a config file: a new .json file has to be included by the same write."
                    " Add its $ref through `also`, or write a .yaml file."
                )
    for config in (write.after, *write.loose_configs):
        for included in config.files:
            if included.name not in write.config_files and write.project.respell(included.name) not in write.overlay:
                return f"This write adds a $ref to {included.name}. {NOT_CONFIG.format(included.name)}"
    return None


def duplicate_path(write: Write) -> Complaint:
    uses = Counter(fold(file.name) for file in write.files)
    folders = {str(parent) for name in uses for parent in PurePosixPath(name).parents}
    name = next((file.name for file in write.files if uses[fold(file.name)] > 1 or fold(file.name) in folders), None)
    return name and f"{name} is named twice in this write. Give each file once, with its final content."


def stale_sha(write: Write) -> Complaint:
    for file in write.files:
        matches = (file.expected_sha or EMPTY_SHA) == sha256(file.data or b"").hexdigest()
        if file.data is None and (file.content is None or not matches):
            return f'{file.name} does not exist. Re-read the list of files; to create this one, send expectedSha "".'
        if not matches:
            return STALE.format(file.name)
    return None


def invalid_config(write: Write) -> Complaint:
    if write.unparsable:
        return f"{', '.join(each.file for each in write.unparsable)} would not parse. {_FIX}", write.unparsable
    if complaint := _cannot_be_judged(write):
        return complaint
    # What lies behind a $ref that is not followed is not known, so only the faults of loading come before it.
    findings = [finding for finding in write.added_findings if not finding.escapes]
    if len(findings) < len(write.added_findings):
        findings = [finding for finding in findings if finding in write.faults_of_loading]
    if not findings:
        return None
    names = ", ".join(write.overlay)
    verdict = "would not be valid" if write.report_before.valid else "would have these findings, which it has not now"
    others = ", ".join(
        dict.fromkeys(each.file for each in findings[:MAX_FINDINGS] if each.file and each.file not in write.overlay)
    )
    hint = f" Findings lie in {others} too: change several files in one write with `also`." if others else ""
    return f"With this {names}, the app {verdict}. {_FIX}{hint}", in_order(write.after, findings)


def _cannot_be_judged(write: Write) -> Complaint:
    """A file may belong to the app although loading does not reach it."""
    is_typescript = any(root.name.lower().endswith(".ts") for root in write.after.files[:1])
    for file in write.files:
        if is_typescript and (file.data is not None or file.path in write.before.missing):
            return f"The app is TypeScript and may import {file.name}, so a change to it cannot be checked first.", []
        if file.name in write.unreached and (file.content is None or not parse_error(file.name, file.data or b"")):
            message = f"{file.name} is included by a file that does not parse, so a change to it cannot be checked."
            return f"{message} Repair that file first, or in the same write with `also`.", write.after.findings
    return None


def ref_outside_project(write: Write) -> Complaint:
    findings = [*write.added_findings, *(finding for config in write.loose_configs for finding in config.findings)]
    if not (findings := [finding for finding in findings if finding.escapes]):
        return None
    advice = "A $ref is relative to the file that holds it, and must name a config file in the project."
    return f"{findings[0].message} {advice}", findings


def database_refuses(write: Write) -> Complaint:
    impact = write.impact
    if write.instance is None or not impact.changes_tables:
        return None
    if impact.error:
        advice = "Nothing was written. If DATABASE_URL here is not the running instance's, the user has to set it."
        return f"An instance is running, so a change to its tables has to be checked. {impact.error} {advice}"
    refusals = " ".join(map(str, impact.refusals))
    return f"The live database would refuse this change. {refusals}" if refusals else None


def data_loss(write: Write) -> Complaint:
    if write.acknowledged:
        return None
    impact = write.impact
    # A flag in a config that did not load has been in force nowhere.
    comes_to_life = write.before.findings and not write.after.findings
    flagged = filter(is_flagged, named(write.after.tables)) if comes_to_life else impact.new_flags
    losses = [
        f"It puts `allowDestructive: true` in force on table {quoted(table['name'])}, so columns can be dropped"
        " with their data."
        for table in flagged
    ]
    if impact.losses:
        drops = ", ".join(map(str, impact.losses))
        losses.append(
            f"It drops {drops}."
            if impact.caused
            else f"It leaves out {drops}, which an earlier edit removed: put that back, or drop it."
        )
        if not all(drop.flagged for drop in impact.losses):
            losses.append("To rename, keep the `id`. To drop, the table needs `allowDestructive: true` as well.")
    if impact.removes_unseen:
        losses.append(f"It may drop a table or a column, and what these hold is not known. {impact.error}")
    losses += [
        f"It puts the placeholder {HIDDEN} at {dotted(path)} where a secret stood: edit the text that"
        " _config_read_file gives, not the redacted config."
        for path in _placeholders_for_secrets(write)
    ]
    advice = "That is the user's decision: ask, and only if they agree, send it again with acknowledgeDataLoss: true."
    return f"This write can destroy data. {' '.join(losses)} {advice}" if losses else None


def field_id_implicit(write: Write) -> Complaint:
    if not write.impact.changes_tables:
        return None
    moves = list(renumbering.find(write.before.tables, write.after.tables))
    moves = moves or list(renumbering.find(write.impact.recorded or [], write.after.tables))
    if not moves:
        return None
    return (
        "field-id-implicit: an omitted `id` comes from the position in its list, and this edit would move such ids"
        f" and the data behind them. {' '.join(moves)} Give anything new an id that is not in use."
    )


CHECKS: dict[str, Callable[[Write], Complaint]] = {
    "outside-project": _of_each_file(PATH_CHECKS["outside-project"]),
    "protected-location": _of_each_file(PATH_CHECKS["protected-location"]),
    "duplicate-path": duplicate_path,
    "not-config-file": not_config_file,
    "stale-sha": stale_sha,
    "invalid-config": invalid_config,
    "ref-outside-project": ref_outside_project,
    "database-refuses": database_refuses,
    "data-loss": data_loss,
    "field-id-implicit": field_id_implicit,
}


def _placeholders_for_secrets(write: Write) -> "list[Path]":
    """Where `***` appears in a write that also loses a secret. Lists shift, so this goes by value, not by position."""
    after = list(_keys_and_scalars(write.after.document))
    placeholders = [(path, text) for path, text in after if isinstance(text, str) and HIDDEN in text]
    if not placeholders:
        return []
    were, are = (Counter(text for _, text in side) for side in (_keys_and_scalars(write.before.document), after))
    if all(are[secret] >= were[secret] for secret in secrets(write.before.document, write.project.environ).values()):
        return []
    return [path for path, text in placeholders if are[text] > were[text]]


def _keys_and_scalars(value: object, path: "Path" = ()) -> "Iterator[tuple[Path, object]]":
    if not isinstance(value, dict | list):
        yield path, value
    for step, member in members(value):
        if isinstance(step, str):
            yield (*path, step), step
        yield from _keys_and_scalars(member, (*path, step))
