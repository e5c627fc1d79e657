"""`tovio log` and `tovio diff`: a lane's own work, for a human to review."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence

from mcpcore.enforcement import Prohibition
from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git import diff3
from tovio.git.content import as_text, as_utf8, is_binary
from tovio.git.objects import Entry
from tovio.git.tree import changed_by, differences, lies_in, printable
from tovio.gitfilter.patterns import could_match
from tovio.human.human import Human
from tovio.human.lanes import find_work
from tovio.lanes.lane import Lane
from tovio.lanes.rationale import rationale_for_human
from tovio.lanes.work import Work
from tovio.trust.sealing import is_sealed

MAX_DIFF_BYTES = 2**23
# Files that run code, or steer a tool, on the machines of those who pull them.
_TO_LOOK_AT = {
    "hooks": "**/.husky/** .githooks/** .pre-commit-config.yaml lefthook.* .lefthook.* .lefthook/** **/.envrc",
    "workflows": ".github/workflows/** .github/actions/** .gitlab-ci.yml .gitlab/ci/** .circleci/** .buildkite/** "
    ".forgejo/workflows/** .gitea/workflows/** .travis.yml azure-pipelines.yml bitbucket-pipelines.yml **/Jenkinsfile",
    "client settings": "**/.mcp.json **/.claude/** **/CLAUDE.md **/AGENTS.md **/GEMINI.md **/.cursor/** .cursorrules "
    ".codex/** .gemini/** .windsurf/** .github/copilot-instructions.md .vscode/** .idea/** .zed/** .devcontainer/**",
    "git's settings": "**/.gitattributes .gitmodules .lfsconfig",
}


def log(human: Human, name: str, limit: int, base: str | None) -> Json:
    """The lane's own changes, newest first. A merge is listed without the files that it took from the base."""
    work, keyring, changes = find_work(human, name, base), human.keyring, []
    for change in map(work.change, work.remaining[::-1][:limit]):
        touched = changed_by(human.repo, change.commit.oid) if len(change.commit.parents) < 2 else ()
        files = [{"path": printable(path), "status": _status(old, new)} for path, old, new in touched]
        changes.append(change.summary | {"rationale": rationale_for_human(change, keyring), "files": files})
    return {"lane": work.lane, "base": work.base, "changes": changes, "more": len(work.remaining) - len(changes)}


def diff(human: Human, name: str, base: str | None, with_patches: bool) -> Json:
    """What the lane has committed since it left its base, and apart from that, what it has staged."""
    from tovio.lanes.carry import fork_tree
    from tovio.lanes.merge import Merger

    work = find_work(human, name, base)
    view = Lane(human.repo, work.lane, work.base).view(human.trust)
    files = compare(human, fork_tree(work, Merger(human.repo, work.trust, human.keyring)), work.tip, with_patches)
    staged = [
        _file(human, view.read, path, view.committed.file(path), edit.new, with_patches)
        for path, edit in sorted(view.edits.items())
    ]
    result = {"lane": work.lane, "base": work.base, "files": files, "staged": staged}
    return result | {"conflicts": open_conflicts(work, work.tip)} | attention(human, files + staged)


def open_conflicts(work: Work, commit: str | None) -> list[Json]:
    conflicts = work.change(commit).conflicts_on(work.lane).values() if commit else ()
    return [{"path": printable(conflict.path), "kind": conflict.kind} for conflict in conflicts]


def compare(human: Human, tree: str | None, commit: str | None, with_patches: bool = False) -> list[Json]:
    """Each file in which a commit differs from a tree, with the lines that it gains and loses."""
    repo = human.repo
    changed = {path: (old, new) for path, old, new in differences(repo, tree, repo.tree_of(commit))}
    may_rename = any(not new for _, new in changed.values()) and any(not old for old, _ in changed.values())
    renames = repo.renames(tree, commit) if tree and commit and may_rename else {}
    sources, files = {new: old for old, new in renames.items()}, []
    for path, (old, new) in changed.items():
        if source := sources.get(path):
            renamed = {"status": "renamed", "from": printable(source)}
            files.append(_file(human, repo.read, path, changed[source][0], new, with_patches) | renamed)
        elif path not in renames:
            files.append(_file(human, repo.read, path, old, new, with_patches))
    return files


def attention(human: Human, files: Sequence[Json]) -> Json:
    """Points out the files that deserve a second look, by kind."""
    paths = [path for file in files for path in (file["path"], file.get("from")) if path]
    kinds = {kind: Prohibition(could_match(globs.split(), paths)) for kind, globs in _TO_LOOK_AT.items()}
    found = {kind: list(filter(globs.matches, paths)) for kind, globs in kinds.items()}
    for folder in _hook_folders(human) if paths else ():
        found["hooks"] += [path for path in paths if lies_in(path, folder) and path not in found["hooks"]]
    return {"attention": {kind: paths for kind, paths in found.items() if paths}}


def _hook_folders(human: Human) -> Iterator[str]:
    """The folders of the work tree that `core.hooksPath` names."""
    for folder in human.repo.git.run("config", "--type=path", "--get-all", "core.hooksPath", no=(1,)).splitlines():
        if folder != os.devnull and (place := os.path.join(human.repo.root, folder)).startswith(human.repo.root):
            yield os.path.relpath(place, human.repo.root).replace(os.sep, "/")


def _status(old: Entry | None, new: Entry | None) -> str:
    return "added" if not old else "modified" if new else "deleted"


def _file(
    human: Human, read: Callable[[str], bytes], path: str, old: Entry | None, new: Entry | None, with_patch: bool
) -> Json:
    file: Json = {"path": printable(path), "status": _status(old, new)}
    if new and (new.mode != old.mode if old else new.mode != "100644"):
        file["mode"] = new.mode
    texts = [
        b"" if not side else side.oid.encode() if side.kind == "submodule" else read(side.oid) for side in (old, new)
    ]
    if any(map(is_sealed, texts)):
        keyring, file["protected"] = human.keyring, True
        try:
            texts = [bytes(keyring.open(text)) for text in texts]
        except TovioError:
            return file | {"omitted": "sealed"}
        finally:
            keyring.wipe()
    texts = [as_utf8(text) for text in texts]
    if any(map(is_binary, texts)) or max(map(len, texts)) > MAX_DIFF_BYTES:
        return file | {"omitted": "binary" if any(map(is_binary, texts)) else "too large"}
    patch = diff3.unified(*map(diff3.split, texts))
    file |= {"insertions": patch.count(b"\n+"), "deletions": patch.count(b"\n-")}
    return file | ({"patch": as_text(patch)} if with_patch else {})
