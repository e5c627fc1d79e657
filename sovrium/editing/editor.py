"""What the four write tools do."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import Any

from sovrium import disk
from sovrium.editing import consent
from sovrium.editing.checks import CHECKS, stale_sha
from sovrium.editing.history import History, State
from sovrium.editing.target import PATH_CHECKS, Target, run
from sovrium.editing.write import Write
from sovrium.errors import NewerFormat, Refusal, explain
from sovrium.findings import quoted
from sovrium.loading import Unreadable, decode
from sovrium.runstate import is_upstreams, running_instance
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


def list_files(workspace: Workspace) -> dict[str, Any]:
    return {"files": [{"path": f.name, "sha256": f.sha256, "bytes": len(f.data)} for f in workspace.load().files]}


@_faults_as_refusals()
def read_file(workspace: Workspace, path: str) -> dict[str, Any]:
    target = Target(workspace.project, path)
    run(PATH_CHECKS, target)
    if (data := target.data) is None:
        advice = '_config_list_files lists the files; to create this one, write it with expectedSha "".'
        raise Refusal("not-found", f"There is no {target.name} in the project. {advice}")
    # A UTF-8 byte order mark is kept, so that writing the content back gives the same bytes.
    content = data.decode(json.detect_encoding(data).removesuffix("-sig"), "backslashreplace")
    answer: dict[str, Any] = {"path": target.name, "content": content, "sha256": sha256(data).hexdigest()}
    try:
        decode(data)
    except Unreadable:
        answer["notices"] = [r"Bytes that are not UTF-8 are shown as \xNN. Write the characters that they stand for."]
    return answer


@_faults_as_refusals()
def write_file(workspace: Workspace, path: str, content: str, expected_sha: str, acknowledged: bool) -> dict[str, Any]:
    write, history = Write(workspace, path, content, expected_sha, acknowledged), History(workspace.project)
    with history.lock():
        run(CHECKS, write)
        if write.is_included:
            hint, notices = reload_hint(write.instance, write.after.hash), write.report.notices
        else:
            hint, notices = "Nothing includes this file yet. It joins the app, and is judged, once a $ref names it.", []
        snapshot = history.record(write.before, also={write.name: write.data})
        run({"stale-sha": stale_sha}, write)  # a person's editor takes no lock, and the checks may have taken a while
        disk.replace(write.path, write.content)
        if write.is_included:  # any flag that it leaves has passed the `data-loss` check
            consent.withhold(workspace.project, ())
    digest = sha256(write.content).hexdigest()
    return {"path": write.name, "sha256": digest, "snapshot": snapshot, "reloadHint": hint, "notices": notices}


@_faults_as_refusals()
def undo(workspace: Workspace) -> dict[str, Any]:
    history, notices = History(workspace.project), []

    def withhold_revived_flags(changes: State) -> None:
        now, restored = workspace.load(), workspace.load(changes)
        if revived := consent.destructible(restored) - consent.agreed(now):
            flags = f"`allowDestructive: true` comes back on table {', '.join(map(quoted, sorted(revived)))}"
            if is_upstreams(running_instance(workspace.project)):
                advice = "Make the change with _config_write_file, which lets the user decide."
                raise Refusal("data-loss", f"With this undo {flags}, and the instance would act on it. {advice}")
            notices.append(f"{flags}. It drops nothing until the user agrees to a write with acknowledgeDataLoss.")
        # Until the last file is back, the flags that are on disk now may still be there.
        consent.withhold(workspace.project, revived | consent.withheld(now))

    with history.lock():
        undone = history.undo(withhold_revived_flags)
    if undone is None:
        raise Refusal("nothing-to-undo", "No snapshot differs from the files on disk: there is nothing to go back to.")
    return undone._asdict() | {"notices": notices}


def reload_hint(lock: dict[str, Any] | None, config_hash: str) -> str:
    """How a caller can tell whether a change on disk has become live."""
    if lock is None:
        return "No instance is running, so the change is only on disk. `sovrium start` will serve it."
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
