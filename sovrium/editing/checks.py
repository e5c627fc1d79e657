"""What a write is refused for. `CHECKS` is the order; a check gives its objection, or None."""

from collections import Counter
from collections.abc import Callable, Iterator
from hashlib import sha256
from typing import Any

from sovrium import disk
from sovrium.editing import consent, renumbering
from sovrium.editing.target import PATH_CHECKS, Objection
from sovrium.editing.write import Write
from sovrium.findings import HIDDEN, dotted, quoted
from sovrium.loading import Unreadable, parse
from sovrium.redaction import secrets

EMPTY_SHA = sha256().hexdigest()


def stale_sha(write: Write) -> Objection:
    matches = (write.expected_sha or EMPTY_SHA) == sha256(write.data or b"").hexdigest()
    if matches and disk.holds(write.path, write.data):
        return None
    if not disk.holds(write.path, None):
        return (
            f"{write.name} does not match expectedSha: it has changed since you read it. Re-read it with"
            " _config_read_file, make your edit to what it holds now, and send the sha256 that came with it."
        )
    return f'{write.name} does not exist. Re-read the list of files; to create this one, send expectedSha "".'


def invalid_config(write: Write) -> Objection:
    advice = "Nothing was written. Fix the findings and send it again; _config_schema says what belongs at a path."
    if not write.is_included:
        try:
            parse(write.name, write.content)
        except Unreadable as error:
            return f"{write.name} would not parse. {advice}", [error.finding(write.name)]
        if write.data is None:  # a new file changes nothing yet, and may be the first step of a repair
            return None
        if write.after.files and write.after.files[0].name.lower().endswith(".ts"):
            return f"The app is TypeScript and may import {write.name}, so a change to it cannot be checked first.", []
    # What lies behind a $ref that is not followed is not known, so only the faults of loading come before it.
    escapes = any(finding.escapes for finding in write.after.findings)
    findings = [each for each in (write.after if escapes else write.report).findings if not each.escapes]
    return (f"With this {write.name}, the app would not be valid. {advice}", findings) if findings else None


def ref_outside_project(write: Write) -> Objection:
    config = write.after if write.is_included else write.alone()
    findings = [finding for finding in config.findings if finding.escapes]
    if not findings:
        return None
    advice = "A $ref is relative to the file that holds it, and must name a config file in the project."
    return f"{findings[0].message} {advice}", findings


def database_refuses(write: Write) -> Objection:
    tables = write.after.tables
    if write.instance is None or tables == write.before.tables:
        return None
    from sovrium.database import planner
    from sovrium.database.dialect import DatabaseError
    from sovrium.database.location import locate

    advice = "Nothing was written. If DATABASE_URL here is not the running instance's, the user has to set it."
    try:
        location = locate(write.project)
        if location.is_new or write.instance.get("database", location.address) != location.address:
            return f"An instance is running, but its database cannot be read from here to check this change. {advice}"
        with location.read() as database:
            obstacles = planner.plan(database, tables).obstacles
    except DatabaseError as error:
        return f"An instance is running, so a change to its tables has to be checked. {error} {advice}"
    return f"The live database would refuse this change. {' '.join(map(str, obstacles))}" if obstacles else None


def data_loss(write: Write) -> Objection:
    if write.acknowledged or not write.is_included:
        return None
    losses = [
        f"It puts `allowDestructive: true` in force on table {quoted(name)}, so columns can be dropped with their data."
        for name in sorted(consent.destructible(write.after) - consent.agreed(write.before))
    ]
    losses += [
        f"It puts the placeholder {HIDDEN} at {dotted(path)} where a secret stood: edit the text that"
        " _config_read_file gives, not the redacted config."
        for path in _placeholders_for_secrets(write)
    ]
    advice = "That is the user's decision: ask, and only if they agree, send it again with acknowledgeDataLoss: true."
    return f"This write can destroy data. {' '.join(losses)} {advice}" if losses else None


def field_id_implicit(write: Write) -> Objection:
    moves = list(renumbering.find(write.before.tables, write.after.tables))
    if not moves:
        return None
    return (
        "field-id-implicit: an omitted `id` comes from the position in its list, and this edit would move such ids"
        f" and the data behind them. {' '.join(moves)} Give anything new an id that is not in use."
    )


CHECKS: dict[str, Callable[[Write], Objection]] = {
    **PATH_CHECKS,
    "stale-sha": stale_sha,
    "invalid-config": invalid_config,
    "ref-outside-project": ref_outside_project,
    "database-refuses": database_refuses,
    "data-loss": data_loss,
    "field-id-implicit": field_id_implicit,
}


def _placeholders_for_secrets(write: Write) -> list[tuple[str | int, ...]]:
    """Where `***` appears in a write that also loses a secret. Lists shift, so this goes by value, not by position."""
    after = dict(_scalars(write.after.document))
    placeholders = {path: text for path, text in after.items() if isinstance(text, str) and HIDDEN in text}
    if not placeholders:
        return []
    were, are = Counter(value for _, value in _scalars(write.before.document)), Counter(after.values())
    if all(are[secret] >= were[secret] for secret in secrets(write.before.document, write.project.environ).values()):
        return []
    return [path for path, text in placeholders.items() if are[text] > were[text]]


def _scalars(value: Any, path: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    if isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _scalars(inner, (*path, step))
    else:
        yield path, value
