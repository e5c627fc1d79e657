"""The text that the commands about lanes and agents print."""

from __future__ import annotations

import time
from datetime import datetime

from tovio.aliases import Json
from tovio.cli.printing import Cell, Page, counted, short, span, with_the_rest

_TASK_WIDTH, _FILES_SHOWN = 48, 50
_LETTERS = {"added": ("A", "green"), "modified": ("M", "yellow"), "deleted": ("D", "red"), "renamed": ("R", "cyan")}
_LINE_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_MODES = {"100644": "not executable", "100755": "executable", "120000": "symbolic link", "160000": "submodule"}


def status(result: Json) -> str:
    rows = [
        (
            (lane["agent"], "bold"),
            _task(lane),
            _number(lane["ahead"], "green"),
            (f"{lane['behind']} (rewritten)", "yellow") if lane["base_rewritten"] else _number(lane["behind"], ""),
            _number(lane["staged"], "yellow"),
            _number(lane["conflicts"], "red"),
            _expiry(lane),
        )
        for lane in result["lanes"]
    ]
    headings = "AGENT", "TASK", "AHEAD", "BEHIND", "STAGED", "CONFLICTS", "EXPIRES"
    page = Page().table(headings, rows, "There are no agents.")
    if result["unsynced"]:
        unsynced = [
            (row["branch"], "{ahead} ahead of {remote}, {behind} behind".format_map(row)) for row in result["unsynced"]
        ]
        page.gap().line(("Not synced:", "yellow")).table((), unsynced, indent="  ")
    if result["next"]:
        steps = [(step["command"], (f"# {step['why']}", "dim")) for step in result["next"]]
        page.gap().line(("Next:", "bold")).table((), steps, indent="  ")
    return page.text()


def agents(result: Json) -> str:
    rows = [((each["name"], "bold"), _expiry(each), " ".join(each["scope"]), _task(each)) for each in result["agents"]]
    return Page().table(("AGENT", "EXPIRES", "SCOPE", "TASK"), rows, "There are no agents.").text()


def log(result: Json) -> str:
    page = Page()
    for change in result["changes"]:
        subject, _, body = change["message"].partition("\n")
        provenance = change["provenance"] or {}
        author = change["author"].removeprefix("did:tovio:agent/") if provenance else "not by an agent"
        facts = (
            change["change_id"],
            author,
            provenance.get("model"),
            change["timestamp"],
            "carried" * ("originals" in provenance),
        )
        page.gap().line((short(change["git_commit"]), "yellow"), " ", (subject, "bold"))
        page.line("  ", (", ".join(filter(None, facts)), "dim")).prose(body.strip("\n"), "  | ")
        for label, text in ("task", provenance.get("task")), ("why", change["rationale"]):
            first, _, rest = (text or "").partition("\n")
            if text:
                page.line("  ", (f"{label}: ", "dim"), first).prose(rest, "  | ")
        for file in change["files"][:_FILES_SHOWN]:
            page.line("  ", _LETTERS[file["status"]], " ", file["path"])
        if (more := len(change["files"]) - _FILES_SHOWN) > 0:
            page.line(f"  and {counted(more, 'more file')}")
    if result["more"]:
        page.gap().line(f"And {counted(result['more'], 'earlier change')}: raise --limit.")
    return page.text() or Page().line("{lane} has no change that {base} lacks.".format_map(result)).text()


def diff(result: Json) -> str:
    page = Page()
    for files, title in (result["files"], ""), (result["staged"], "Staged, and not yet committed:"):
        if files and title:
            page.gap().line((title, "bold"))
        for file in files:
            if file.get("patch"):
                old = "/dev/null" if file["status"] == "added" else f"a/{file.get('from', file['path'])}"
                new = "/dev/null" if file["status"] == "deleted" else f"b/{file['path']}"
                page.line((f"--- {old}", "bold")).line((f"+++ {new}", "bold"))
                for line in file["patch"].removesuffix("\n").split("\n"):
                    page.line((line.removesuffix("\r"), _LINE_STYLES.get(line[:1], "")))
        _diffstat(page, files, limit=None)
    if not result["files"] and not result["staged"]:
        page.line("{lane} has no change that {base} lacks.".format_map(result))
    return _attention(_conflicts(page, result), result).text()


def verify(result: Json) -> str:
    rows = [(each["lane"], each["base"], str(each["commits"]), str(each["landed"])) for each in result["lanes"]]
    page = Page().table(("LANE", "BASE", "COMMITS", "LANDED"), rows)
    return (
        page.line((f"Verified {counted(len(rows), 'lane')} against trust {short(result['trust'])}.", "green"))
        .remarks(result)
        .text()
    )


def update(result: Json) -> str:
    sentence = {
        "up-to-date": "{lane} is up to date with {base}",
        "fast-forward": "Moved {lane} forward to {base}",
        "merged": "Merged {base} into {lane}",
        "carried": "Carried the work of {lane} onto {base}",
    }[result["outcome"]]
    page = Page().line(sentence.format_map(result), f" ({short(result['git_commit'])}).")
    return _conflicts(page, result).remarks(result).text()


def reset(result: Json) -> str:
    restarted = "Restarted {lane} from {base}".format_map(result)
    return Page().line(restarted, f" ({short(result['git_commit'])}).").remarks(result).text()


def remove(result: Json) -> str:
    page = Page()
    for each in result["removed"]:
        page.line(
            f"Removed {each['lane']}", f", which was at {short(each['git_commit'])}" * bool(each["git_commit"]), "."
        )
    return with_the_rest(page, result, "removed")


def land(result: Json) -> str:
    page = Page()
    for check in result["checks"]:
        page.prose(check["output"], style="dim").line(
            (f"{check['name']} passed in {check['seconds']} s.", "green")
        ).gap()
    if not result["commits"]:
        return page.line("{base} is up to date with {lane}.".format_map(result)).remarks(result).text()
    verb, landed = "Would land" if result.get("dry_run") else "Landed", counted(result["commits"], "commit")
    page.line(
        (f"{verb} {landed} of {result['lane']} on {result['base']}", "bold"),
        f" ({result['outcome']}, {short(result['git_commit'])}).",
    )
    page.table(
        (), [((short(each["git_commit"]), "yellow"), each["subject"]) for each in result["changes"]], indent="  "
    )
    _diffstat(page, result["files"], _FILES_SHOWN)
    if staged := result.get("still_staged"):
        page.line(f"The agent still has {counted(staged, 'edit')} staged.")
    return _attention(page, result).remarks(result).text()


def _diffstat(page: Page, files: list[Json], limit: int | None) -> None:
    rows: list[tuple[Cell, ...]] = []
    for file in files[:limit]:
        name = f"{file['from']} => {file['path']}" if "from" in file else file["path"]
        notes = file.get("omitted"), _MODES.get(file.get("mode", "")), "protected" * ("protected" in file)
        counts = [
            (f"{sign}{file[key]}", style) if file.get(key) else ""
            for sign, key, style in (("+", "insertions", "green"), ("-", "deletions", "red"))
        ]
        rows.append((_LETTERS[file["status"]], name, *counts, (", ".join(filter(None, notes)), "dim")))
    if files:
        gained, lost = (sum(file.get(key, 0) for file in files) for key in ("insertions", "deletions"))
        page.gap().table((), rows, indent="  ")
        page.line(
            f"  {counted(len(files), 'file')} changed, {counted(gained, 'insertion')}, {counted(lost, 'deletion')}"
        )


def _conflicts(page: Page, result: Json) -> Page:
    if result["conflicts"]:
        page.gap().line(("Conflicts, for the agent to resolve and commit:", "red"))
    return page.table((), [(conflict["path"], conflict["kind"]) for conflict in result["conflicts"]], indent="  ")


def _attention(page: Page, result: Json) -> Page:
    for kind, paths in result["attention"].items():
        page.line((f"Look closely: this changes {kind}: ", "yellow"), ", ".join(paths))
    return page


def _task(facts: Json) -> str:
    task = " ".join((facts["task"] or "-").split())
    return task if len(task) <= _TASK_WIDTH else f"{task[: _TASK_WIDTH - 3]}..."


def _number(number: int, style: str) -> Cell:
    return str(number), style if number else "dim"


def _expiry(facts: Json) -> Cell:
    if facts["state"] != "live":
        return facts["state"], "dim" if facts["state"] == "elsewhere" else "red"
    left = datetime.fromisoformat(facts["expires_at"]).timestamp() - time.time()
    return f"in {span(left)}", "yellow" if left < 3600 else ""
