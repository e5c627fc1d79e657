"""What the four write tools do."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from hashlib import sha256
from typing import Any

from sovrium import disk, transaction
from sovrium.editing import consent
from sovrium.editing.checks import CHECKS, STALE, Write
from sovrium.editing.config_files import ConfigFiles, is_dotted, is_yaml
from sovrium.editing.edit import Edit, FileEdit
from sovrium.editing.history import Copies, History
from sovrium.editing.impact import Impact
from sovrium.editing.summary import summarise
from sovrium.editing.target import NOT_CONFIG, PATH_CHECKS, Target, is_writable, run
from sovrium.errors import NewerFormat, Refusal, explain
from sovrium.loading import Unreadable, decode
from sovrium.runstate import is_upstreams
from sovrium.transaction import Overtaken, Swap
from sovrium.workspace import Workspace


@contextmanager
def _faults_as_refusals() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"The disk refused: {explain(error)}. Nothing is lost. Tell the user, and retry once it is fixed."
        raise Refusal("disk-error", message) from None
    except NewerFormat as error:
        raise Refusal("newer-format", str(error)) from None


@_faults_as_refusals()
def list_files(workspace: Workspace) -> dict[str, Any]:
    config, project = workspace.load(), workspace.project
    known = ConfigFiles(config)

    def listed(name: str, data: bytes) -> dict[str, Any]:
        return {"path": name, "sha256": sha256(data).hexdigest(), "bytes": len(data)}

    def on_disk(names: Sequence[str]) -> Iterator[dict[str, Any]]:
        for name in names:
            if is_writable(project, name) and (data := disk.read(project.path(name))) is not None:
                yield listed(name, data)

    files = [*(listed(file.name, file.data) for file in config.files), *on_disk(known.hidden)]
    loose = on_disk(sorted(known.written - known.included - set(known.hidden)))
    return {"files": files + [file | {"included": False} for file in loose]}


@_faults_as_refusals()
def read_file(workspace: Workspace, path: str) -> dict[str, Any]:
    target = Target(workspace.project, path)
    run(PATH_CHECKS, target)
    known = ConfigFiles(workspace.load(), workspace.included)
    if not os.path.exists(target.path):
        advice = '_config_list_files lists the files; to create this one, write it with expectedSha "".'
        raise Refusal("not-found", f"There is no {target.name} in the project. {advice}")
    if target.name not in known:
        raise Refusal("not-config-file", NOT_CONFIG.format(target.name))
    data = target.data or b""
    # A UTF-8 byte order mark is kept, so that writing the content back gives the same bytes.
    content = data.decode(json.detect_encoding(data).removesuffix("-sig"), "backslashreplace")
    answer: dict[str, Any] = {"path": target.name, "content": content, "sha256": sha256(data).hexdigest()}
    try:
        decode(data)
    except Unreadable:
        answer["notices"] = [r"Bytes that are not UTF-8 are shown as \xNN. Write the characters that they stand for."]
    return answer


@_faults_as_refusals()
def write_files(
    workspace: Workspace,
    entries: Sequence[tuple[str, str | None, str]],
    acknowledged: bool = False,
    dry_run: bool = False,
) -> dict[str, Any]:
    """Each entry is a path, the new content or None to delete the file, and the digest that the caller expects."""
    project, snapshot = workspace.project, None
    # Half a surrogate pair is let through here, and then fails as any bad encoding does.
    files = [
        FileEdit(project, path, None if text is None else text.encode(errors="surrogatepass"), expected)
        for path, text, expected in entries
    ]
    write, history = Write(workspace, files, acknowledged), History(project)
    if dry_run:
        workspace.recover()
    with nullcontext() if dry_run else transaction.locked(project):
        run(CHECKS, write)
        outcome = _outcome(write, write.impact)
        if not dry_run:
            snapshot = history.record(write.before, also={file.name: file.data for file in files})
            changed = {file.name: file.content for file in files if file.content != file.data}
            _commit(write, write.impact, history.mark(snapshot, changed) if changed else [])
    first, *others = (
        {"path": file.name, "sha256": None if file.content is None else sha256(file.content).hexdigest()}
        for file in files
    )
    if dry_run:
        outcome |= {"dryRun": True, "reloadHint": f"Nothing was written. Once it is: {outcome['reloadHint']}"}
    return {**first, **({"also": others} if others else {}), "snapshot": snapshot, **outcome}


@_faults_as_refusals()
def undo(workspace: Workspace, acknowledged: bool = False) -> dict[str, Any]:
    project, history = workspace.project, History(workspace.project)
    with transaction.locked(project):
        step = history.last_write(lambda copies: _restorable(workspace, copies))
        if step is None:
            raise Refusal(
                "nothing-to-undo", "The history has no write that is still in the files, so none can be undone."
            )
        files = [FileEdit(project, name, copy and copy.data) for name, copy in step.copies.items()]
        for file in files:
            file.data = step.found[file.name]  # so that a save since the merge is noticed
        edit = Edit(workspace, files, acknowledged)
        impact = Impact(edit, is_undo=True)
        if is_upstreams(edit.instance) and not acknowledged:
            _refuse_what_upstream_would_drop(edit, impact)
        outcome = _outcome(edit, impact)
        kept = history.keep({file.name: file.data for file in files})
        _commit(
            edit, impact, step.marks, {name: copy and disk.mode_of(copy.path) for name, copy in step.copies.items()}
        )
    notices = [
        f"{name} had been edited since that write. Those edits are still in it."
        if name in step.merged
        else f"{name} had been edited since that write. Those edits could not stay: tell the user they are in `kept`."
        for name in step.copies
        if name in step.edited
    ]
    if not acknowledged and impact.is_sound and (losses := [drop for drop in impact.caused if drop.rows]):
        notices.append(
            f"The files no longer have {', '.join(map(str, losses))}. The data stays. To drop it, the user"
            " has to agree to a write with acknowledgeDataLoss: another undo would take back an earlier write."
        )
    backups = os.path.join(project.data_directory, "backups")
    if impact.adds_columns and os.path.isdir(backups):
        notices.append(f"What this undo adds to the database starts empty. Data that was dropped is in {backups}.")
    outcome["notices"] = notices + outcome["notices"]
    return {"snapshot": step.snapshot, "files": list(step.copies), "kept": kept, **outcome}


def _restorable(workspace: Workspace, copies: Copies) -> Copies:
    """A history may have come with a download, so it gets to change only what a write could."""
    known = ConfigFiles(workspace.load(), workspace.included)
    doubtful = {name for name, copy in copies.items() if name not in known and (is_dotted(name) or not is_yaml(name))}
    if doubtful:
        doubtful -= {
            file.name for file in workspace.load({name: copy and copy.data for name, copy in copies.items()}).files
        }
    return {name: copy for name, copy in copies.items() if name not in doubtful}


def _refuse_what_upstream_would_drop(edit: Edit, impact: Impact) -> None:
    """Upstream's instance follows the files alone: it drops a flagged table's columns, and any table that has gone."""
    losses = [str(drop) for drop in impact.losses if drop.flagged or not drop.column]
    if edit.report.valid and (losses or impact.removes_unseen):
        what = f"would drop {', '.join(losses)}" if losses else f"may drop data. {impact.error}".removesuffix(".")
        advice = "That is the user's decision: ask, and only if they agree, undo with acknowledgeDataLoss: true."
        raise Refusal("data-loss", f"After this undo, the running instance {what}. {advice}")


def _commit(edit: Edit, impact: Impact, marks: list[Swap], modes: Mapping[str, int | None] | None = None) -> None:
    """The files go in one transaction with all that is recorded about them."""
    project = edit.project
    swaps = [Swap(file.path, file.data, file.content, (modes or {}).get(file.name)) for file in edit.files]
    records = [*marks, *edit.config_files.swaps(edit.after, edit.overlay)]
    records += consent.swaps(project, impact.consent) if impact.changes_consent else []
    try:
        transaction.commit(project, swaps + records)
    except Overtaken as overtaken:
        raise Refusal("stale-sha", STALE.format(project.name_of(overtaken.path))) from None


def _outcome(edit: Edit, impact: Impact) -> dict[str, Any]:
    """The part of the answer that a write, a dry run and an undo share."""
    verdict, migration = edit.report.to_json(), impact.to_json()
    return {
        "changes": summarise(edit.before.document, edit.after.document),
        **({"migration": migration} if migration else {}),
        "reloadHint": _reload_hint(edit, impact),
        "notices": verdict["notices"] if edit.touches_app else [],
        **({"findings": verdict["findings"]} if verdict["findings"] else {}),
    }


def _reload_hint(edit: Edit, impact: Impact) -> str:
    """Whether the change will become live, and how a caller can tell."""
    lock, config_hash = edit.instance, edit.after.hash
    if not edit.touches_app:
        return "Nothing includes this file yet. A file joins the app, and is judged, once a $ref names it."
    if not edit.report.valid:
        return "The config still has the `findings` in this answer. No instance takes it until they are fixed."
    if impact.obstacles and not is_upstreams(lock):
        who = "The running instance keeps its present config" if lock else "No instance is running, and none can start"
        return f"{who}, since the database refuses this one. {' '.join(map(str, impact.obstacles))}"
    if lock is None:
        hint = "No instance is running, so the change is only on disk."
        if impact.error:
            return f"{hint} Whether the database takes it is not known. {impact.error}"
        return f"{hint} `sovrium start` will serve it." if impact.plan else hint
    if is_upstreams(lock):  # its hash covers the root file alone
        return (
            "An instance is running. If it is watching, `seq` in _config_status goes up and `lastReload.outcome`"
            " says whether it took the change; otherwise it must be restarted."
        )
    if not lock.get("watch"):
        return f"An instance is running without --watch. Once restarted, it reports configHash {config_hash}."
    return (
        f"An instance is running and watching. It has taken the change when _config_status reports configHash"
        f" {config_hash}; if `state` is rejected, `lastReload.findings` says why."
    )
