"""The catalogue of errors, and the one envelope in which tools and commands give them."""

from __future__ import annotations

import re

USAGE, FAILED, DENIED = 2, 1, 13

# name: (code, exit code, title, cause). The cause is filled in from the error's context.
# fmt: off
CATALOGUE = {
    "no-token": ("TVO-MCP-001", DENIED, "No capability token",
        "Pass --token or set TOVIO_TOKEN. The server never acts as a human; `tovio agent new` makes a token."),
    "no-bearer": ("TVO-MCP-002", USAGE, "No bearer secret",
        "Listening on {bind}, beyond this machine, needs a shared secret in TOVIO_MCP_BEARER."),
    "bad-arguments": ("TVO-MCP-003", USAGE, "Bad arguments", "{problem}"),
    "bad-cursor": ("TVO-MCP-004", USAGE, "The cursor is not valid",
        "It is not a `next_cursor` of this call, or what it paged through has changed. Call again without it."),
    "too-large": ("TVO-MCP-005", FAILED, "Past a limit", "{what} is past the limit of {limit}."),

    "out-of-scope": ("TVO-TOKEN-001", DENIED, "Path is outside the agent token's scope",
        "`{path}` is not in the token's scope. `effective_scope` lists what is."),
    "expired": ("TVO-TOKEN-002", DENIED, "Agent token has expired",
        "The token, or one that it derives from, has expired. Ask for a renewal or a new one, and reconnect."),
    "revoked": ("TVO-TOKEN-003", DENIED, "Agent token has been revoked",
        "The token, or one that it derives from, has been revoked. Ask for a new one, and reconnect."),
    "operation": ("TVO-TOKEN-004", DENIED, "Agent token does not permit this operation",
        "Operation `{op}` is not in the token's allowed_ops, is denied, or a required capability flag is unset "
        "(§7 step 3)."),
    "invalid-token": ("TVO-TOKEN-005", DENIED, "Agent token is not valid", "The token {problem}."),
    "not-narrower": ("TVO-TOKEN-006", DENIED, "Sub-token is not narrower than its parent",
        "It would be wider than the session's token in: {wider}."),

    "no-key": ("TVO-PERM-001", DENIED, "The policy's key is not available",
        "This content is protected by the policy `{policy}`, whose key is withheld for lack of {missing}."),
    "other-policy": ("TVO-PERM-002", DENIED, "A move may not cross a policy's edge",
        "`{source}` and `{destination}` are not under the same policy."),
    "seal-broken": ("TVO-PERM-003", FAILED, "Sealed content is damaged",
        "It was changed after it was sealed, or was sealed for another repository."),
    "policies-overlap": ("TVO-PERM-004", FAILED, "Policies may not overlap",
        "A path could fall under both `{policy}` and `{other}`."),
    "audit-broken": ("TVO-PERM-005", FAILED, "The audit log has been tampered with", "Entry {entry} {problem}."),
    "still-protected": ("TVO-PERM-006", FAILED, "Policies are in force",
        "Without the filter, files under {policies} would be committed in clear. If they may be, run "
        "`tovio policy remove` first."),
    "no-hook": ("TVO-PERM-007", FAILED, "No hook runs the check",
        "Git would store a protected file unchecked. {remedy}"),
    "unknown-policy": ("TVO-PERM-008", FAILED, "The policy is not known here",
        ".gitattributes says that `{path}` is protected. Run `tovio sync`. If its policy was dropped, add it again, "
        "or delete its lines there."),
    "not-obliterated": ("TVO-PERM-009", FAILED, "Obliterated objects are still stored",
        "The change is off its lanes and cannot land, but git can still read {objects}. {remedy}"),

    "bad-path": ("TVO-PATH-001", USAGE, "The path cannot be used", "{problem}"),
    "path-not-found": ("TVO-PATH-002", FAILED, "No such file", "`{path}` {problem}."),
    "path-taken": ("TVO-PATH-003", FAILED, "The name is taken", "`{path}` {problem}."),
    "not-a-file": ("TVO-PATH-004", FAILED, "Not an ordinary file", "`{path}` is a {kind}."),
    "edit-no-match": ("TVO-PATH-005", FAILED, "The text to replace was not found",
        "`old_text` does not occur in `{path}`. Read it again, and copy the text exactly."),
    "edit-ambiguous": ("TVO-PATH-006", FAILED, "The text to replace is ambiguous",
        "`old_text` occurs {matches} times in `{path}`. Give more of what surrounds it, or set `replace_all`."),
    "symbol-not-found": ("TVO-PATH-007", FAILED, "No such symbol",
        "`{moniker}` is not defined in a readable file. `search_symbols` finds monikers."),
    "git-directory": ("TVO-PATH-008", DENIED, "The path is protected",
        "`{path}` has a name that some file system takes for `.git`."),
    "ignored": ("TVO-PATH-009", FAILED, "The path is ignored",
        "`{path}` is ignored by git, so `git add` would refuse it too. Leave it out, or change `.gitignore` first."),
    "other-filter": ("TVO-PATH-010", FAILED, "The path needs another tool's filter",
        "Git stores `{path}` through the filter `{filter}`, which is never run for an agent. A human must change it."),
    "encoding": ("TVO-PATH-011", FAILED, "The edit could corrupt the file", "`{path}` {problem}."),
    "in-submodule": ("TVO-PATH-012", FAILED, "The path is in a submodule",
        "`{submodule}` is a submodule. Its files are in another repository, which needs a token of its own."),
    "glob-no-match": ("TVO-PATH-013", FAILED, "The glob matches nothing",
        "No file that you may read matches `{glob}`. Only `*`, `**`, `?` and `{{a,b}}` are special, and case counts."),
    "protected-attributes": ("TVO-PATH-014", DENIED, "A protected path's attributes may not change",
        "This `{path}` would change the attributes of {whose}. {remedy}"),

    "nothing-staged": ("TVO-LANE-001", FAILED, "Nothing is staged", "There is no edit to commit."),
    "lane-moved": ("TVO-LANE-002", FAILED, "The branch has moved",
        "`{branch}` was moved by someone else at the same moment. Nothing was lost: try again."),
    "stale-edit": ("TVO-LANE-003", FAILED, "The lane has changed under a staged edit",
        "These changed on the lane after they were staged: {paths}. Discard those edits and make them again."),
    "staged-in-the-way": ("TVO-LANE-004", FAILED, "Staged edits are in the way",
        "This would change paths that are staged on `{lane}`: {paths}. Have the agent commit or discard them."),
    "checked-out": ("TVO-LANE-005", FAILED, "The branch is checked out",
        "`{lane}` is checked out or being rebased in a work tree, so it is not moved. Nothing was lost. A human can "
        "finish the rebase, or switch away from the lane and look at it with `tovio checkout`."),
    "conflicts": ("TVO-LANE-006", FAILED, "There are conflicts", "`{lane}` has conflicts in {paths}. {remedy}"),
    "unverified": ("TVO-LANE-007", DENIED, "Verification failed", "{problems}"),
    "would-lose": ("TVO-LANE-008", FAILED, "Work would be lost",
        "`{lane}` has changes that `{base}` lacks, in {paths}. Land or merge them first."),
    "still-reached": ("TVO-LANE-009", FAILED, "The change is not on lanes alone",
        "It is also reached by {refs}. Only what has not left the lanes can be obliterated."),
    "not-found": ("TVO-LANE-010", FAILED, "Not found", "There is no {what} `{name}`. {remedy}"),
    "exists": ("TVO-LANE-011", FAILED, "It exists already", "There is already a {what} `{name}`."),
    "broken-lane": ("TVO-LANE-012", FAILED, "The lane is broken",
        "`{lane}` names a commit that git has lost. A human can put the branch back from its reflog or a remote, or "
        "restart it with `tovio agent reset --force`."),
    "stale-write": ("TVO-LANE-013", FAILED, "The file is stale",
        "Someone else's change to {paths} would be lost: you have not seen it. {remedy}"),
    "unseen-base-edits": ("TVO-LANE-014", FAILED, "The base's edits would be lost",
        "The base changed `{path}` outside the conflict's regions too, where this would undo it. If the conflict "
        "is still open, call `resolve_conflict`. Then read the file again, and make your change."),

    "no-check": ("TVO-CHECK-001", FAILED, "No such check",
        "There is no check `{name}`. This clone has: {checks}. A human adds one with `tovio check add`."),
    "no-sandbox": ("TVO-CHECK-002", FAILED, "The check cannot be confined",
        "A check never runs unconfined, and its sandbox cannot start: {problem}. On Linux, install bubblewrap and "
        "allow it user namespaces; elsewhere, add the check with --sandbox."),
    "bad-mount": ("TVO-CHECK-003", FAILED, "The path cannot be mounted", "`{mount}` {problem}."),
    "check-failed": ("TVO-CHECK-004", FAILED, "The check failed", "`{name}` {ending}."),

    "not-initialised": ("TVO-TRUST-001", FAILED, "TOVIO is not set up here", "Run `tovio init` in this repository."),
    "trust-rewound": ("TVO-TRUST-002", DENIED, "The trust branch has been rewound or replaced",
        "It no longer descends from the tip last accepted. Put it back with "
        "`git update-ref refs/heads/tovio/trust {pinned}`."),
    "trust-forged": ("TVO-TRUST-003", DENIED, "The trust branch is not valid", "Its commit {commit} {problem}."),
    "not-a-human": ("TVO-TRUST-004", DENIED, "You are not one of this repository's humans",
        "Give what `tovio human show` prints to someone who is, for `tovio human add`; then both run `tovio sync`."),
    "trust-clash": ("TVO-TRUST-005", FAILED, "Trust changes clash",
        "Both this clone and the remote changed {what}. `tovio sync --drop-clashes` gives up this clone's changes "
        "to humans and policies, so that you can make them again."),

    "git": ("TVO-STORE-001", FAILED, "git failed", "git {command}: {problem}"),
    "storage": ("TVO-STORE-002", FAILED, "A file cannot be read or written", "{problem}"),
    "newer-format": ("TVO-STORE-003", FAILED, "Written by another version of TOVIO",
        "The format `{found}` is not the `{known}` that this version reads. Upgrade mcpcore."),
    "missing-extra": ("TVO-STORE-004", FAILED, "A package is missing",
        "TOVIO needs `{module}`: pip install 'mcpcore[tovio]'"),
}
# fmt: on


class TovioError(Exception):
    """An entry of the catalogue, with the facts of this occurrence."""

    def __init__(self, reason: str, /, **context: object) -> None:
        self.reason = reason
        self.context = context
        self.code, self.exit_code, self.title, cause = CATALOGUE[reason]
        words = cause.format_map({"remedy": ""} | {name: _in_words(fact) for name, fact in context.items()}).rstrip(" ")
        super().__init__("\n".join(map(escape_controls, words.split("\n"))))

    @property
    def envelope(self) -> dict[str, object]:
        return {
            "code": self.code,
            "title": self.title,
            "cause": str(self),
            "context": self.context,
            "exit_code": self.exit_code,
        }


def escape_controls(line: str) -> str:
    """One line of text that cannot drive a terminal. Agents write messages, tasks, names and files."""
    if line.isprintable():  # which spares most commands the compiling of the pattern
        return line
    return re.sub(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]", lambda found: ascii(found[0])[1:-1], line)


def _in_words(fact: object) -> object:
    if not isinstance(fact, list):
        return fact
    return ", ".join(map(str, fact[:10])) + (f" and {len(fact) - 10} more" if len(fact) > 10 else "")


def require_format(found: object, known: str) -> None:
    """Refuse, by name, a version of a stored format other than the one that is known."""
    if found != known:
        raise TovioError("newer-format", found=str(found)[:80], known=known)


def from_system(error: OSError | RecursionError) -> TovioError:
    """A failure that any call can meet, in the catalogue's terms. Only the walks of trees are recursive."""
    if isinstance(error, OSError):
        return TovioError("storage", problem=str(error))
    return TovioError("too-large", what="The nesting of directories", limit="about 400")
